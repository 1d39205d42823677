"""Queries over a batch, prepared once on embedded DuckDB.

A batch is never a table: each column is a parameter, as one JSON array. DuckDB plans a query on a table again each time
that it runs, which would take longer than checking a thousand records.
"""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

import duckdb
from sqlglot import exp

from studio.contract.types.type_names import parse_type
from studio.errors import StudioError
from studio.sources import ColumnInfo, Job, TableEntry, TableInfo
from studio.sources.adapters.duckdb import DIALECT, EXACT_STORAGE, NO_DOWNLOADS, DuckDbSession, exact_column, seal
from studio.sources.files.sql_text import name
from studio.sources.source import Row, Settings
from studio.stream.check.value_types import ValueType

TIMEOUT_SECONDS = 60
MOST_PREDICATES = 100
# Types that `from_json` would read through a double, or without their offset.
_READ_AS = {"DECIMAL": "VARCHAR", "HUGEINT": "VARCHAR", "UHUGEINT": "VARCHAR", "TIMESTAMP": "TIMESTAMPTZ"}


@dataclass(frozen=True)
class RenderedSql:
    text: str
    columns: tuple[str, ...]  # those that it may read


@dataclass(frozen=True)
class PreparedStatement:
    name: str
    columns: tuple[str, ...]
    takes_count: bool
    timed: bool  # only a user's SQL needs a timeout, which costs a thread


def literal(json: bytes) -> str:
    """EXECUTE takes no bound values. JSON holds no NUL, so a quote is all that needs escaping."""
    return "'" + json.decode().replace("'", "''") + "'"


class BatchTable:
    def __init__(self, table: str, types: Sequence[ValueType]) -> None:
        # A batch is small, and more processes are the way to use more cores.
        connection = duckdb.connect(config={**NO_DOWNLOADS, "threads": 1})
        seal(connection, spill=None)
        self._session = DuckDbSession(connection, Job(), Settings(timeout=TIMEOUT_SECONDS))
        self._storage = {type_.field.column: type_.storage for type_ in types}
        # The columns in which None is the only null. In the others, NaN is one too.
        self.typed = {type_.field for type_ in types if type_.strict is not Any}
        self._by_folded_name = {column.casefold(): column for column in self._storage}
        # By column, the hidden one that has the digits which its doubles lack.
        self.exact = {type_.field.column: exact_column(index) for index, type_ in enumerate(types) if type_.may_round}
        columns = tuple(
            ColumnInfo(column, storage, parse_type(storage, "duckdb"), exact=self.exact.get(column))
            for column, storage in self._storage.items()
        )
        self._storage |= dict.fromkeys(self.exact.values(), EXACT_STORAGE)
        self.info = TableInfo(TableEntry("main", table), columns)
        self._name = name(table)
        self._row = name(next(f"row {n}" for n in count() if f"row {n}" not in self._by_folded_name))
        self._numbers = count()
        self._lock = threading.Lock()

    def is_own(self, table: exp.Table) -> bool:
        return (table.db, table.name) == (self.info.entry.schema, self.info.name)

    def render(self, tree: exp.Expr) -> RenderedSql:
        """A query or a predicate, pointed at the batch. This changes the tree."""
        names, whole_rows, own = set(), False, self.info.entry
        for node in tree.walk():
            if isinstance(node, exp.Identifier):
                names.add(node.name.casefold())
            elif isinstance(node, exp.Star | exp.Columns):
                whole_rows |= not isinstance(node.parent, exp.Count)
            elif isinstance(node, exp.Table | exp.Column):
                whole_rows |= isinstance(node, exp.Column) and node.name.casefold() == own.name.casefold()
                # The batch is a CTE, which is in no schema.
                if node.db.casefold() == own.schema:
                    node.set("db", None)
                    node.set("catalog", None)
        known = self._by_folded_name
        columns = tuple(known.values() if whole_rows else (known[each] for each in sorted(names) if each in known))
        return RenderedSql(DIALECT.render(tree), (*columns, *(each for each in self.exact.values() if each in names)))

    def prepare_query(self, query: RenderedSql, timed: bool) -> PreparedStatement:
        return self._prepare(query, numbered=False, timed=timed)

    def prepare_predicates(self, predicates: Sequence[RenderedSql], forgiving: bool, timed: bool) -> PreparedStatement:
        """Gives each row that breaks any, with the indexes of those that it breaks.

        A `forgiving` statement does not fail on a value that a predicate cannot handle: that row breaks it.
        """
        test = "COALESCE(TRY(COALESCE({}, false)), true)" if forgiving else "COALESCE({}, false)"
        tests = ", ".join(test.format(f"CAST({each.text} AS BOOLEAN)") for each in predicates)
        # OFFSET keeps DuckDB from copying all the predicates into the WHERE.
        rows = f"SELECT {self._row}, [{tests}] AS broken FROM {self._name} OFFSET 0"
        indexes = f"list_where(range({len(predicates)}), broken)"
        text = f"SELECT {self._row}, {indexes} FROM ({rows}) WHERE list_has(broken, true)"
        columns = tuple(dict.fromkeys(column for each in predicates for column in each.columns))
        return self._prepare(RenderedSql(text, columns), numbered=True, timed=timed)

    def prepare_repeats(self, keys: Sequence[exp.Expr], present: exp.Expr) -> PreparedStatement:
        """Gives the rows of each key that several share."""
        groups = exp.select(f"list({self._row})", dialect="duckdb").from_(DIALECT.table(self.info.entry))
        query = groups.where(present).group_by(*keys).having("COUNT(*) > 1")
        return self._prepare(self.render(query), numbered=True, timed=False)

    def run(
        self, statement: PreparedStatement, literals: Mapping[str, str], rows: int, limit: int | None = None
    ) -> list[Row]:
        # An argument of any other type than its parameter's would have the statement planned again.
        arguments = [literals[column] for column in statement.columns] + [f"{rows}::BIGINT"] * statement.takes_count
        sql = f"EXECUTE {statement.name}({', '.join(arguments)})"
        with self._lock:
            if not statement.timed:
                # After a failure, the session runs it again and gives the better message.
                with suppress(duckdb.Error):
                    return self._session.connection.execute(sql).fetchall()
            return self._session.execute(sql, limit)

    def _prepare(self, query: RenderedSql, numbered: bool, timed: bool) -> PreparedStatement:
        if refusal := self._session.refusals([query.text]).get(query.text):
            raise StudioError(refusal)
        columns = query.columns
        statement = PreparedStatement(f"batch_{next(self._numbers)}", columns, numbered or not columns, timed)
        values = [self._unpacked(column, number) for number, column in enumerate(columns, 1)]
        if statement.takes_count:
            values.append(f"unnest(range(CAST(${len(columns) + 1} AS BIGINT))) AS {self._row}")
        batch = f"WITH {self._name} AS (SELECT {', '.join(values)}) SELECT * FROM ({query.text})"
        self._session.execute(f"PREPARE {statement.name} AS {batch}", None)
        return statement

    def _unpacked(self, column: str, number: int) -> str:
        storage = self._storage[column]
        item, depth = storage.rstrip("[]"), storage.count("[") + 1
        shape = "[" * depth + f'"{_READ_AS.get(item.partition("(")[0], item)}"' + "]" * depth
        values = f"unnest(from_json(CAST(${number} AS VARCHAR), '{shape}'))"
        return f"CAST({values} AS {storage}) AS {name(column)}"
