"""Tables as a contract declares them, so that its SQL can be written with no database."""

from collections.abc import Sequence

from studio.contract import Column, Contract, Table
from studio.contract import measures as m
from studio.contract.types.column_types import resolve_type
from studio.contract.types.type_names import UNSTATED, SqlType
from studio.engines import engine_named
from studio.engines.base import CONTAINERS
from studio.errors import QueryFailed
from studio.sources import ColumnInfo, Constraints, Job, Session, TableEntry, TableInfo
from studio.sources.source import Row
from studio.sources.sql.dialect import Dialect
from studio.verification.options import Options


class DeclaredSession(Session):
    """Answers for the catalog from the contract, and runs nothing."""

    def __init__(self, contract: Contract, dialect: Dialect, options: Options) -> None:
        super().__init__(Job())
        self.dialect, self._contract, self._options = dialect, contract, options
        self._stored = dialect.engine.stored_name  # since all our names are quoted
        key = dialect.engine.schema_key
        servers = [server for server in contract.servers if str(server.get("type")).startswith(dialect.name)]
        stated = {str(server[key]) for server in servers if server.get(key) and "${" not in str(server[key])}
        self.schema = self._stored(options.schema or (stated.pop() if len(stated) == 1 else ""))

    def describe(self, schema: str, names: Sequence[str]) -> dict[str, TableInfo]:
        return {name: self._table(schema, name) for name in names}

    def _table(self, schema: str, name: str) -> TableInfo:
        original = next((own for own, other in self._options.tables.items() if other == name), name)
        owners = [
            (each, table) for each in (self._contract, *self._options.neighbours) if (table := each.table(original))
        ]
        columns: dict[str, ColumnInfo] = {}
        if owners:
            contract, table = owners[0]
            implied = _implied_types(contract, table)
            for column in table.columns:
                type_ = declared_type(column, contract, self.dialect.name) or implied.get(column.physical_name)
                columns[column.physical_name] = self._column(column.physical_name, type_ or SqlType("text"))
            columns |= {each: self._column(each, type_) for each, type_ in implied.items() if each not in columns}
            name = table.physical_name if original == name else name
        else:
            columns = self._parent_columns(name)
        return TableInfo(TableEntry(self._stored(schema), self._stored(name)), tuple(columns.values()))

    def _parent_columns(self, parent: str) -> dict[str, ColumnInfo]:
        """A parent that only the database has is taken to have the types of the keys that point to it."""
        columns = {}
        for rule in self._contract.rules:
            if isinstance(rule.measure, m.Orphans) and rule.measure.parent == parent:
                table = self._contract.table(rule.table)
                for field, name in zip(rule.measure.fields, rule.measure.parent_columns, strict=False):
                    key = table.fields.get(field) if table else None
                    type_ = declared_type(key, self._contract, self.dialect.name) if key else None
                    columns[name] = self._column(name, type_ or SqlType("text"))
        return columns

    def _column(self, name: str, type_: SqlType) -> ColumnInfo:
        return ColumnInfo(self._stored(name), type_.name, type_)

    def execute(self, sql: str, limit: int | None) -> list[Row]:
        raise QueryFailed("There is no database to ask.", own_fault=False)

    def tables(self) -> list[TableEntry]:
        return [TableEntry(self.schema, self._stored(table.physical_name)) for table in self._contract.tables]

    def constraints(self, schema: str, names: Sequence[str]) -> dict[str, Constraints]:
        return dict.fromkeys(names, Constraints())


def declared_type(column: Column, contract: Contract, engine: str) -> SqlType | None:
    """The type that the column would have on the engine. None if the contract states none."""
    resolved, facts = resolve_type(column, contract, engine), engine_named(engine)
    if (type_ := resolved.stored) == UNSTATED:
        return None
    if resolved.physical is None:
        timestamp = "timestamptz" if resolved.zoned else facts.usual_timestamp
        usual = {"struct": "json", "map": "json", "timestamptz": timestamp}
        usual |= dict.fromkeys(("hugeint", "uhugeint"), "numeric")
        type_ = SqlType("date" if resolved.any_time else usual.get(type_.name, type_.name))
    members = [
        (child.physical_name, declared_type(child, contract, engine) or SqlType("text")) for child in column.children
    ]
    if type_.name in CONTAINERS and type_.name not in facts.containers:
        return SqlType("json")
    if type_.name == "array":
        return SqlType("array", item=type_.item or (members[0][1] if members else SqlType("text")))
    if type_.name == "struct":
        return SqlType("struct", fields=type_.fields or tuple(members))
    return type_


def _implied_types(contract: Contract, table: Table) -> dict[str, SqlType]:
    """For columns with no stated type, what their rules take them for."""
    implied = {}
    for rule in contract.rules:
        measure = rule.measure
        if (
            rule.table == table.physical_name
            and isinstance(measure, m.ServiceLevel | m.Bound | m.MultipleOf)
            and not measure.field.steps
        ):
            is_time = isinstance(measure, m.ServiceLevel) or (
                isinstance(measure, m.Bound) and isinstance(measure.limit, str)
            )
            implied[measure.field.column] = SqlType("timestamp" if is_time else "numeric")
    return implied
