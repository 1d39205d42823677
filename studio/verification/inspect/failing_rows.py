"""Fetching a rule's failing rows, with personal and unlisted columns masked."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal

from sqlglot import exp

from studio.contract import Contract, Rule
from studio.contract import measures as m
from studio.contract.read.resolved_rules import resolved_contract, resolved_rule
from studio.contract.scopes.scoped_rules import scope_of, unscoped
from studio.contract.types.type_names import SqlType
from studio.errors import StudioError
from studio.sources import Job, Session, Source, match_name
from studio.sources.sql.dialect import identifier
from studio.verification.catalog.scope import Scope
from studio.verification.catalog.tables import find_scopes
from studio.verification.masking import MASK, is_open
from studio.verification.options import Options
from studio.verification.results import Rows
from studio.verification.sql.bad_rows import has_bad_rows, select_bad_rows
from studio.verification.sql.counted_rows import UNKNOWN, CountedRows, Output, rows_counted_by
from studio.verification.sql.scoped_rows import select_scoped_rows
from studio.verification.sql.user_sql import parse_query, vetted

MOST_EXPORTED = 100_000
_MOST_VALUES = 50
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")


@dataclass(frozen=True)
class FailingRows:
    """Each answer comes from one committed state, with the columns that the table had then."""

    session: Session
    contract: Contract
    rule: Rule
    options: Options

    def page(self, size: int, offset: int = 0, *, reveal: bool = False) -> Rows:
        """The key and the rule's own columns come first."""
        return self.session.consistently(lambda: self._reader().page(size, offset, reveal))

    def commonest(self, *, reveal: bool = False) -> Rows:
        """The offending values, with how many rows hold each."""
        return self.session.consistently(lambda: self._reader().commonest(reveal))

    def _reader(self) -> "_Reader":
        scope = find_scopes(self.session, self.contract, [self.rule], self.options).get(self.rule.table)
        if scope is None:
            raise StudioError(f"The database has no table `{self.rule.table}`.")
        return _Reader(self.session, self.contract, self.rule, scope)


@dataclass(frozen=True)
class _Reader:
    session: Session
    contract: Contract
    rule: Rule
    scope: Scope

    def page(self, size: int, offset: int, reveal: bool) -> Rows:
        if listing := self._misfit_listing():
            rows = self.session.rows(f"{listing} LIMIT {size} OFFSET {offset}")
            return self._masked(self._subject()[:1], rows, reveal, before=("file", "row"))
        table = self.contract.table(self.rule.table)
        key = self._actual([column.field for column in table.primary_key]) if table else []
        readable = {column.name: column for column in self.scope.table.columns if column.readable}
        groups = self._actual(list(map(m.Field, scope_of(self.rule).each)))
        names = [name for name in dict.fromkeys([*key, *groups, *self._subject(), *readable]) if name in readable]
        # Without an order, two pages could show the same row. Repeated keys are best read together.
        leading = [*self._subject(), *key] if isinstance(unscoped(self.rule).measure, m.Duplicates) else key
        types = {name: readable[name].type for name in (*leading, *names) if name in readable}
        order = [name for name, type_ in types.items() if _has_order(type_)]
        if (query := self._bad_rows(names)) is None:
            return self._counted(size, offset, reveal)
        query = query.order_by(*map(self.scope.dialect.column, order)).limit(size)
        template, dialect = self.session.INFINITY_AS_TEXT, self.scope.dialect
        dated = [name for name in names if template and readable[name].type.logical in ("date", "timestamp")]
        query = query.select(*(dialect.fill(template, dialect.column(name)) for name in dated))
        rows = []
        for row in self._run(query.offset(offset) if offset else query):
            infinite = dict(zip(dated, row[len(names) :], strict=True))
            rows.append(tuple(infinite.get(name) or value for name, value in zip(names, row, strict=False)))
        return self._masked(names, rows, reveal)

    def commonest(self, reveal: bool) -> Rows:
        names = self._subject()
        if listing := self._misfit_listing():
            rows = self.session.rows(
                f"SELECT value, count(*) FROM ({listing}) GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {_MOST_VALUES}"
            )
            return self._masked(names[:1], rows, reveal, after=("rows",))
        if not names:
            raise StudioError("This rule is on the whole table, so it has no values of its own to count.")
        if (rows_query := self._bad_rows(names)) is None:
            return self._commonest_counted(names[0], reveal)
        rows = self._tally(rows_query, names)
        return self._masked(names, rows, reveal, after=("rows",))

    def _commonest_counted(self, name: str, reveal: bool) -> Rows:
        counted = self._counted_rows()
        place = next((at for at, each in enumerate(counted.outputs) if each.is_named(name)), None)
        if place is None:
            raise StudioError(f"The rows that this rule counts have no column `{name}`, so it has no values to count.")
        rows = self._tally(counted.query, [counted.query.expressions[place].alias])
        return _with_masks([name, "rows"], rows, [not (reveal or counted.outputs[place].is_open), False])

    def _tally(self, rows_query: exp.Select, names: list[str]) -> list[tuple[object, ...]]:
        dialect = self.scope.dialect
        values = [dialect.exact_text(dialect.column(name)) for name in names]
        bad = rows_query.subquery("bad_rows")
        times = exp.Count(this=exp.Star())
        query = exp.select(*values, times).from_(bad).group_by(*values).order_by(times.desc(), *values)
        return self._run(query.limit(_MOST_VALUES))

    def _bad_rows(self, names: list[str]) -> exp.Select | None:
        """Those of the rule's own table."""
        if scoped := select_scoped_rows(self.rule, self.scope, names):
            return scoped
        has_rows = has_bad_rows(self.rule.measure, self.scope)
        return select_bad_rows(self.rule.measured, self.scope, names) if has_rows else None

    def _counted(self, size: int, offset: int, reveal: bool) -> Rows:
        counted = self._counted_rows()
        query = counted.in_order.limit(size)
        hidden = [not (reveal or each.is_open) for each in counted.outputs]
        return _with_masks(counted.titles, self._run(query.offset(offset) if offset else query), hidden)

    def _counted_rows(self) -> CountedRows:
        measure = self.rule.measure
        counted = None
        if isinstance(measure, m.Query) and not isinstance(unscoped(self.rule).measure, m.RowCount):
            counted = rows_counted_by(parse_query(measure, self.scope), self._columns_of)
        if counted is None:
            raise StudioError("This rule measures the table as a whole, so no single row breaks it.")
        return counted

    def _columns_of(self, table: exp.Table) -> list[Output]:
        own_schema = self.scope.run_schema or self.scope.table.entry.schema
        if table.meta.get("own"):
            actual, name = self.scope.table, self.rule.table
        else:
            described = self.session.describe(table.db or own_schema, [table.name])
            if (found := match_name(table.name, described)) is None:
                return [UNKNOWN]
            stated = self.contract.table(found) if table.db.casefold() in ("", own_schema.casefold()) else None
            actual, name = (
                described[found],
                stated.physical_name if stated and stated.physical_name.casefold() == found.casefold() else "",
            )
        return [
            Output(identifier(column.name), is_open(self.contract, name, column.name), _has_order(column.type))
            if column.readable
            else UNKNOWN
            for column in actual.columns
        ]

    def _run(self, query: exp.Expr) -> list[tuple[object, ...]]:
        return self.session.rows(vetted(self.session, query))

    def _subject(self) -> list[str]:
        return self._actual(list(unscoped(self.rule).subject))

    def _actual(self, fields: list[m.Field]) -> list[str]:
        found = (self.scope.table.column(field.column) for field in fields)
        return list(dict.fromkeys(column.name for column in found if column))

    def _misfit_listing(self) -> str | None:
        measure = self.rule.measure
        column = self.scope.table.column(measure.field.column) if isinstance(measure, m.ColumnType) else None
        return column.misfits.query if column and column.misfits else None

    def _masked(
        self,
        names: list[str],
        rows: list[tuple[object, ...]],
        reveal: bool,
        before: tuple[str, ...] = (),
        after: tuple[str, ...] = (),
    ) -> Rows:
        """`before` and `after` are the titles of figures of our own, around the table's columns."""
        own = [not (reveal or is_open(self.contract, self.rule.table, name)) for name in names]
        return _with_masks([*before, *names, *after], rows, [False] * len(before) + own + [False] * len(after))


def _with_masks(titles: list[str], rows: list[tuple[object, ...]], hidden: list[bool]) -> Rows:
    shown = [tuple(MASK if hide and v is not None else v for hide, v in zip(hidden, row, strict=True)) for row in rows]
    return Rows(tuple(titles), shown, any(hidden))


def _has_order(type_: SqlType) -> bool:
    return type_.logical not in (None, "object", "array") and type_.name != "xml"


@contextmanager
def failing_rows(
    contract: Contract, rule: Rule, source: Source, options: Options, job: Job | None = None
) -> Iterator[FailingRows]:
    contract, rule = resolved_contract(contract, options.variables), resolved_rule(rule, options.variables)
    with options.session(contract, source, job) as session:
        yield FailingRows(session, contract, rule, options)


def as_csv(rows: Rows) -> str:
    """With a byte-order mark for Excel, and no cell that a spreadsheet would run as a formula."""

    def cell(value: object) -> object:
        if value is None or isinstance(value, int | float | Decimal):
            return value
        text = Rows.text(value)
        return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text

    stream = io.StringIO()
    csv.writer(stream).writerows(map(cell, row) for row in (rows.columns, *rows.rows))
    return "\ufeff" + stream.getvalue()
