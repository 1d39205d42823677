"""Builds rules from another tool's checks: native rules where ODCS has them, else SQL that counts as the tool does."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from studio.contract import ZERO, Contract, Rule, Threshold
from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.mappings import is_number
from studio.contract.measures.limits import OPPOSITE
from studio.contract.measures.queries import count_where
from studio.contract.scopes.scope import RuleScope
from studio.contract.scopes.scoped_rules import scope_of, with_scope
from studio.contract.sql_names import sql_name
from studio.contract.threshold import OPERATORS
from studio.contract.types.patterns import parse_pattern
from studio.contract.variables import PLACEHOLDERS
from studio.document import Document
from studio.engines import engine_named
from studio.errors import EditRefused, StudioError
from studio.formats.account import NotConvertible
from studio.formats.imports.outline import FoundTable
from studio.sources.adapters import adapter

_NOT_ECMA = re.compile(r"\[:\w+:\]|\\[AZzyYmMpPQ]|\(\?[a-zA-Z]")
_FILLED_IN = re.compile(r"\$\{|\{(" + "|".join(PLACEHOLDERS) + r")\}")
_NAME_PART = re.compile(r'(?:"[^"]*"|`[^`]*`|\[[^]]*\]|[^.])+')


class BadRows(NamedTuple):
    """A kind of bad row: its SQL condition, and the native measure of the same rows if there is one.

    The SQL is built only when it is needed, since some values that a measure can hold are not safe in SQL.
    """

    sql: Callable[[], str]
    measure: m.Measure | None = None


def condition(sql: str) -> BadRows:
    return BadRows(lambda: embeddable(sql))


# The filter that an export gives a freshness check, which our own freshness has built in.
_NOT_IN_FUTURE = re.compile(
    rf'"([^"]+)" <= (?:CAST)?\(+CURRENT_TIMESTAMP \+ {m.CLOCK_SKEW} \* INTERVAL \'1\'? SECOND\'?\)'
    r"(?: AT TIME ZONE 'UTC'\))?(?: AS DATE\))?"
)


@dataclass(frozen=True)
class CheckSite:
    """The table, column and row filter of a check, with methods that build conditions and rules there."""

    table: FoundTable
    column: str | None = None
    where: str | None = None
    dialect: str | None = None
    schema: str | None = None  # where the file names one with the table

    def on(self, column: Any) -> "CheckSite":
        return replace(self, column=self.table.column(column_name(column)))

    def filtered(self, where: str | None) -> "CheckSite":
        if not where:
            return self
        return replace(self, where=f"({self.where}) AND ({embeddable(where)})" if self.where else embeddable(where))

    @property
    def field(self) -> m.Field:
        if self.column is None:
            raise NotConvertible("It names no column.")
        return m.Field(self.column)

    @property
    def value(self) -> str:
        return self.name(self.field.column)

    def key(self, names: Sequence[Any]) -> list[str]:
        if not names:
            raise NotConvertible("It names no column.")
        return [self.table.column(column_name(name)) for name in names]

    def name(self, column: str) -> str:
        return "{property}" if column == self.column else sql_name(column, self.dialect)

    def null(self) -> BadRows:
        return BadRows(lambda: f"{self.value} IS NULL", m.Nulls(self.field))

    def missing(self, values: Sequence[Any]) -> BadRows:
        if not (stand_ins := scalars(values)):
            return self.null()
        among = self.in_list(values)
        return BadRows(lambda: f"{self.value} IS NULL OR {among.sql()}", m.Missing(self.field, stand_ins))

    def in_list(self, values: Sequence[Any]) -> BadRows:
        return BadRows(lambda: f"{self.value} IN ({self._literals(values)})")

    def not_in_list(self, values: Sequence[Any]) -> BadRows:
        if not scalars(values):
            raise NotConvertible("Its list of values is empty.")
        measure = m.Invalid(self.field, scalars(values))
        return BadRows(lambda: f"{self.value} NOT IN ({self._literals(values)})", measure)

    def out_of_bounds(self, comparison: m.Comparison, limit: Any) -> BadRows:
        measure = m.Bound(self.field, comparison, limit) if is_number(limit) else None
        return BadRows(lambda: f"{self.value} {OPPOSITE[comparison]} {self.literal(limit)}", measure)

    def length(self, comparison: m.Comparison, limit: Any) -> BadRows:
        if not is_number(limit) or limit % 1 or limit < 0:
            raise NotConvertible(f"`{limit}` is not a length.")
        edge = int(limit) + {">": 1, "<": -1}.get(comparison, 0)
        measure = m.Size(self.field, "characters", ">=" if comparison[0] == ">" else "<=", edge)
        return BadRows(lambda: f"LENGTH({self.value}) {OPPOSITE[comparison]} {int(limit)}", measure)

    def not_matching(self, pattern: str) -> BadRows:
        measure = m.Invalid(self.field, pattern=pattern) if _is_ecma(pattern) else None
        return BadRows(lambda: f"NOT ({self.matches(pattern)})", measure)

    def matches(self, pattern: str) -> str:
        if self.dialect is None:
            # `~` searches in PostgreSQL and matches the whole text in DuckDB. This reads the same in both.
            flags = re.match(r"\(\?([a-z]+)\)", pattern)
            whole = f"(?s{flags[1] if flags else ''}).*(?:{pattern[flags.end() if flags else 0 :]}).*"
            return f"{self.value} ~ {self.literal(whole)}"
        from sqlglot import exp

        dialect = adapter(self.dialect).DIALECT
        self.literal(pattern)  # refuses a pattern that holds a placeholder
        return dialect.render(dialect.fill(dialect.MATCHES, exp.var(self.value), exp.Literal.string(pattern)))

    def orphan(
        self, columns: Sequence[str], parent: str, keys: Sequence[str], schema: str | None, among: str | None = None
    ) -> BadRows:
        """Rows whose key has no parent. `among` filters the rows of the parent table."""
        if not parent.strip():
            raise NotConvertible("It names no parent table.")
        if len(columns) != len(keys):
            raise NotConvertible(f"It pairs {len(columns)} column(s) with {len(keys)}.")
        table = ".".join(sql_name(name, self.dialect) for name in (schema, parent) if name)
        table = f"(SELECT * FROM {table} WHERE {embeddable(among)})" if among else table
        own, theirs = ([sql_name(name, self.dialect) for name in names] for names in (columns, keys))
        equal = " AND ".join(f"parent.{p} = {{object}}.{c}" for p, c in zip(theirs, own, strict=True))
        sql = f"{none_null(own)} AND NOT EXISTS (SELECT 1 FROM {table} AS parent WHERE {equal})"
        measure = m.Orphans(tuple(map(m.Field, columns)), parent, tuple(keys), schema)
        return BadRows(lambda: sql, None if among else measure)

    def literal(self, value: Any) -> str:
        if isinstance(value, bool):
            return str(value).upper()
        if is_number(value):
            return str(value)
        if not isinstance(value, str) or _FILLED_IN.search(value):
            raise NotConvertible(f"`{value}` cannot stand as text in a SQL rule.")
        return engine_named(self.dialect).text_literal(value)

    def _literals(self, values: Sequence[Any]) -> str:
        scalars(values)
        return ", ".join(self.literal(value) for value in values if value is not None)

    def rows(self, bad_rows: Sequence[BadRows], threshold: Threshold = ZERO, unit: str = "rows") -> list[Rule]:
        """Returns rules that limit the rows that are bad in any of these ways."""
        if not bad_rows:
            raise NotConvertible("It does not say what is valid.")
        if threshold.tolerates_nothing(unit):
            if len(bad_rows) > 1:
                return [rule for bad in bad_rows for rule in self.rows([bad])]
            threshold, unit = ZERO, "rows"
        if len(bad_rows) == 1 and bad_rows[0].measure and not self.where:
            return [Rule(self.table.name, bad_rows[0].measure, threshold, unit)]
        bad = any_of(bad_rows)
        # A scope puts the condition inside an aggregate, where some engines take no subquery.
        plain = self.query(count_where(bad, unit), threshold, unit)
        if not re.search(r"(?i)\bselect\b", bad) and (rule := self.scoped(plain)):
            return [rule]
        if unit == "percent":
            return [self.query(count_where(bad, unit) + self._filter(), threshold, unit)]
        return [self.query(count_where(f"({self.where}) AND ({bad})" if self.where else bad), threshold)]

    def scoped(self, rule: Rule) -> Rule | None:
        """The rule with the filter as its scope. None if plain SQL cannot say that."""
        if not self.where:
            return rule
        if scope_of(rule):
            return None  # its own would be replaced
        contract = Contract(Document(""), {"servers": [{"type": self.dialect}]}, ())
        try:
            measure = with_scope(rule, RuleScope(self.where), contract).measure
        except EditRefused:
            return None
        assert isinstance(measure, m.Query)
        return replace(rule, measure=replace(measure, dialect=None))

    def groups(self, key: Sequence[str], having: str | None, threshold: Threshold, unit: str = "rows") -> list[Rule]:
        """Returns a rule that limits the distinct values of a key, or those whose group meets `having`."""
        names = [self.name(column) for column in key]
        grouped = f"SELECT 1 AS one FROM {{object}}{self._filter(none_null(names))} GROUP BY {', '.join(names)}"
        share = f"COALESCE(100.0 * COUNT(*) / NULLIF((SELECT COUNT(*) FROM {{object}}{self._filter()}), 0), 0)"
        counted = share if unit == "percent" else "COUNT(*)"
        sql = f"SELECT {counted} FROM ({grouped}{f' HAVING {having}' if having else ''}) AS found"
        return [self.query(sql, threshold, unit)]

    def duplicates(self, key: Sequence[str], threshold: Threshold = ZERO, unit: str = "rows") -> Rule:
        return Rule(self.table.name, m.Duplicates(tuple(map(m.Field, key))), threshold, unit)

    def repeated_values(self, key: Sequence[str], threshold: Threshold = ZERO, unit: str = "rows") -> list[Rule]:
        """dbt and Soda 3 count the values that repeat, where we count surplus rows. Only at zero do the two agree."""
        if threshold.tolerates_nothing(unit) and (rule := self.scoped(self.duplicates(key))):
            return [rule]
        return self.groups(key, "COUNT(*) > 1", threshold, unit)

    def aggregate(self, expression: str, threshold: Threshold, unit: str = "rows") -> list[Rule]:
        return [self.query(f"SELECT {embeddable(expression)} FROM {{object}}{self._filter()}", threshold, unit)]

    def row_count(self, threshold: Threshold) -> list[Rule]:
        rule = self.scoped(Rule(self.table.name, m.RowCount(), threshold))
        return [rule] if rule else self.aggregate("COUNT(*)", threshold)

    def freshness(self, threshold: Threshold, unit: str) -> list[Rule]:
        if not 0 <= threshold.limit < float("inf"):
            raise NotConvertible(f"`{threshold.limit}` is not a length of time.")
        # No clock reads exactly the limit, so "under" is "at most", which a service level can hold.
        if threshold.operator == "mustBeLessThan":
            threshold = replace(threshold, operator="mustBeLessOrEqualTo")
        if self.where and not ((past := _NOT_IN_FUTURE.fullmatch(self.where)) and past[1] == self.field.column):
            age = f"EXTRACT(EPOCH FROM CURRENT_TIMESTAMP - MAX({self.value})) / {SECONDS[unit]}"
            return self.aggregate(age, threshold, unit)
        return [Rule(self.table.name, m.Freshness(self.field), threshold, unit)]

    def query(self, sql: str, threshold: Threshold, unit: str = "rows") -> Rule:
        field = None if self.column is None else self.field
        return Rule(self.table.name, m.Query(sql.strip(), field), threshold, unit)

    def _filter(self, also: str | None = None) -> str:
        if self.where and also:
            return f" WHERE ({self.where}) AND {also}"
        return f" WHERE {self.where or also}" if self.where or also else ""


def any_of(bad_rows: Sequence[BadRows]) -> str:
    return bad_rows[0].sql() if len(bad_rows) == 1 else " OR ".join(f"({bad.sql()})" for bad in bad_rows)


def embeddable(sql: str) -> str:
    """Prepares a user's SQL for use inside other SQL, where a trailing comment must not swallow what follows."""
    sql = sql.strip().removesuffix(";").rstrip()
    return sql + "\n" if "--" in sql.rpartition("\n")[2] else sql


def scalars(values: Sequence[Any]) -> tuple[m.Scalar, ...]:
    if any(isinstance(value, dict | list) for value in values):
        raise NotConvertible("Its list holds more than plain values.")
    return m.value_list(list(values))


def column_name(written: Any) -> str:
    if isinstance(written, dict | list) or not (text := str(written).strip()):
        raise NotConvertible(f"`{written}` is not a column.")
    quoted = re.fullmatch(r'"((?:[^"]|"")+)"|`([^`]+)`|\[([^]]+)\]', text)
    return (quoted[1] or quoted[2] or quoted[3]).replace('""', '"') if quoted else text


def table_name(written: str) -> tuple[str | None, str]:
    """Parses a name into its schema, if there is one, and its table. Each part may be quoted."""
    *schema, table = map(column_name, _NAME_PART.findall(written) or [written])
    return ".".join(schema) or None, table


def range_thresholds(low: Any, high: Any, open_low: bool = False, open_high: bool = False) -> list[Threshold]:
    """A range as thresholds that must all hold. Either end may be None."""
    if not all(end is None or is_number(end) for end in (low, high)) or low is high is None:
        raise NotConvertible("Its limits must be numbers.")
    if low is not None and high is not None and not (open_low or open_high):
        if low > high:
            raise NotConvertible("Its lower limit is above the upper one.")
        return [Threshold("mustBe", low) if low == high else Threshold("mustBeBetween", low, high)]
    ends = ((">" if open_low else ">=", low), ("<" if open_high else "<=", high))
    return [Threshold(OPERATORS[sign], end) for sign, end in ends if end is not None]


def outside_range(low: float, high: float, open_end: bool) -> Threshold:
    if open_end or low >= high:
        raise NotConvertible("ODCS has no form for staying outside a range with an open end.")
    return Threshold("mustNotBeBetween", low, high)


def none_null(names: Sequence[str]) -> str:
    return " AND ".join(f"{name} IS NOT NULL" for name in names)


def _is_ecma(pattern: str) -> bool:
    """Whether the engine's pattern means the same in a contract. Raises NotConvertible if it is no pattern at all."""
    if _NOT_ECMA.search(pattern.replace("\\\\", "")):
        return False
    try:
        parse_pattern(pattern)
    except StudioError as fault:
        raise NotConvertible(str(fault)) from None
    return True
