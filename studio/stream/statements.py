"""Queries over a batch, prepared once on embedded DuckDB.

A batch is never a table: each column is a parameter, as one JSON array. DuckDB plans a query on a table again each time
that it runs, which would take longer than checking a thousand records.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

import duckdb
from sqlglot import exp

from studio.contract.type_names import parse_type
from studio.sources import ColumnInfo, Job, TableEntry, TableInfo
from studio.sources.engines.duckdb import DIALECT, SEALED, DuckDbSession
from studio.sources.source import Row
from studio.stream.value_types import ValueType
from studio.verify.contract_sql import vetted

TIMEOUT_SECONDS = 60
# One bit of a BIGINT each.
MOST_PREDICATES = 62
# Types that `from_json` would read through a double, or without their offset.
_READ_AS = {"DECIMAL": "VARCHAR", "HUGEINT": "VARCHAR", "UHUGEINT": "VARCHAR", "TIMESTAMP": "TIMESTAMPTZ"}


@dataclass(frozen=True)
class Statement:
    name: str
    columns: tuple[str, ...]
    takes_count: bool
    timed: bool = True  # only SQL that someone wrote can run away, and a timer is a thread


def literal(json: bytes) -> str:
    """EXECUTE takes no bound values. JSON holds no NUL, so a quote is all that needs escaping."""
    return "'" + json.decode().replace("'", "''") + "'"


class BatchTable:
    def __init__(self, name: str, types: Sequence[ValueType]) -> None:
        # A batch is small, and more processes are the way to use more cores.
        connection = duckdb.connect(config={**SEALED, "threads": 1})
        self._session = DuckDbSession(connection, Job(), None, TIMEOUT_SECONDS)
        self._storage = {type_.field.column: type_.storage for type_ in types}
        self._by_folded_name = {column.casefold(): column for column in self._storage}
        columns = tuple(
            ColumnInfo(column, storage, parse_type(storage, "duckdb")) for column, storage in self._storage.items()
        )
        self.info = TableInfo(TableEntry("main", name), columns)
        self._row = DIALECT.column(next(f"row {n}" for n in count() if f"row {n}" not in self._by_folded_name))
        self._numbers = count()

    def is_own(self, table: exp.Table) -> bool:
        return (table.db, table.name) == (self.info.entry.schema, self.info.name)

    def columns_in(self, query: exp.Expr) -> tuple[str, ...]:
        names = {each.name.casefold() for each in query.find_all(exp.Identifier)}
        whole_rows = any(
            not isinstance(each.parent, exp.Count) for each in query.find_all(exp.Star, exp.Columns)
        ) or any(each.name.casefold() == self.info.name.casefold() for each in query.find_all(exp.Column))
        return tuple(column for folded, column in self._by_folded_name.items() if whole_rows or folded in names)

    def prepare_query(self, query: exp.Expr) -> Statement:
        return self._prepare(query, numbered=False)

    def prepare_predicates(self, predicates: Sequence[exp.Expr], forgiving: bool) -> Statement:
        """Gives each row that breaks any, with a bit for each that it breaks.

        A `forgiving` statement does not fail on a value that a predicate cannot handle: that row breaks it.
        """
        tests: Iterable[exp.Expr] = (exp.Coalesce(this=each.copy(), expressions=[exp.false()]) for each in predicates)
        bits = [
            exp.Case(
                this=exp.Try(this=test) if forgiving else test,
                ifs=[exp.If(this=exp.false(), true=exp.Literal.number(0))],
                default=exp.cast(exp.Literal.number(1 << bit), "bigint"),
            )
            for bit, test in enumerate(tests)
        ]
        total: exp.Expr = bits[0]
        for bit in bits[1:]:
            total = exp.Add(this=total, expression=bit)
        rows = self._select(self._row.copy(), exp.Alias(this=total, alias=exp.to_identifier("broken")))
        broken = exp.select(self._row.copy(), "broken").from_(rows.subquery(copy=False), copy=False)
        return self._prepare(broken.where("broken <> 0", copy=False), numbered=True)

    def prepare_repeats(self, keys: Sequence[exp.Expr], present: exp.Expr) -> Statement:
        """Gives the rows of each key that several share."""
        groups = self._select(exp.ArrayAgg(this=self._row.copy())).where(present).group_by(*keys)
        return self._prepare(groups.having("COUNT(*) > 1"), numbered=True)

    def run(self, statement: Statement, literals: Mapping[str, str], rows: int, limit: int | None = None) -> list[Row]:
        # An argument of any other type than its parameter's would have the statement planned again.
        arguments = [literals[column] for column in statement.columns] + [f"{rows}::BIGINT"] * statement.takes_count
        sql = f"EXECUTE {statement.name}({', '.join(arguments)})"
        if not statement.timed:
            # The session says best what went wrong, by running it again.
            with suppress(duckdb.Error):
                return self._session.connection.execute(sql).fetchall()
        return self._session.execute(sql, limit)

    def _select(self, *expressions: exp.Expr) -> exp.Select:
        return exp.Select(expressions=list(expressions)).from_(DIALECT.table(self.info.entry), copy=False)

    def _prepare(self, query: exp.Expr, numbered: bool) -> Statement:
        query = query.copy()
        # The batch is a CTE, which is in no schema.
        for node in query.find_all(exp.Table, exp.Column):
            if node.text("db").casefold() == self.info.entry.schema:
                node.set("db", None)
                node.set("catalog", None)
        columns = self.columns_in(query)
        statement = Statement(f"batch_{next(self._numbers)}", columns, numbered or not columns)
        values = [self._unpacked(column, number) for number, column in enumerate(columns, 1)]
        if statement.takes_count:
            values.append(f"unnest(range(CAST(${len(columns) + 1} AS BIGINT))) AS {DIALECT.render(self._row)}")
        table = DIALECT.render(DIALECT.column(self.info.name))
        batch = f"WITH {table} AS (SELECT {', '.join(values)}) SELECT * FROM ({vetted(self._session, query)})"
        self._session.execute(f"PREPARE {statement.name} AS {batch}", None)
        return statement

    def _unpacked(self, column: str, number: int) -> str:
        storage = self._storage[column]
        item, depth = storage.rstrip("[]"), storage.count("[") + 1
        shape = "[" * depth + f'"{_READ_AS.get(item.partition("(")[0], item)}"' + "]" * depth
        values = f"unnest(from_json(CAST(${number} AS VARCHAR), '{shape}'))"
        return f"CAST({values} AS {storage}) AS {DIALECT.render(DIALECT.column(column))}"
