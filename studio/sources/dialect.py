"""The pieces of SQL that differ between engines. Measures are written once, on top of these."""

from functools import cache

import sqlglot
from sqlglot import exp

from studio.contract.type_names import SqlType
from studio.sources.catalog import TableEntry


class Dialect:
    """An engine overrides the templates that differ, and a method where a template is not enough."""

    name: str  # the ODCS server type
    sqlglot_name: str

    # SQL in the engine's own dialect, in which `_a` and `_b` stand for the arguments.
    MATCHES: str
    EXACT_TEXT = 'CAST(_a AS TEXT) COLLATE "C"'
    COUNT_WHERE = "COUNT(*) FILTER (WHERE _a)"
    IS_NAN = "_a = 'NaN'"
    IN_ZONE = "CAST(_a AS TIMESTAMP) AT TIME ZONE _b"
    SECONDS_SINCE = "EXTRACT(EPOCH FROM CURRENT_TIMESTAMP) - EXTRACT(EPOCH FROM _a)"
    LOCAL_DAY = "CAST(_a AT TIME ZONE _b AS DATE)"
    REMAINDER = "CAST(_a AS DECIMAL(38, 12)) % _b"

    def render(self, query: exp.Expr, pretty: bool = False) -> str:
        return query.sql(self.sqlglot_name, pretty=pretty, unsupported_level=sqlglot.ErrorLevel.RAISE)

    def fill(self, template: str, *arguments: exp.Expr) -> exp.Expr:
        slots = dict(zip(("_a", "_b", "_c"), arguments, strict=False))
        return _parsed(template, self.sqlglot_name).transform(
            lambda node: slots[node.name].copy() if isinstance(node, exp.Column) and node.name in slots else node
        )

    def table(self, entry: TableEntry) -> exp.Table:
        return exp.table_(exp.to_identifier(entry.name, quoted=True), exp.to_identifier(entry.schema, quoted=True))

    def column(self, name: str, table: str | None = None) -> exp.Expr:
        return exp.column(name, table, quoted=True)

    def count_where(self, condition: exp.Expr) -> exp.Expr:
        return self.fill(self.COUNT_WHERE, condition)

    def exact_text(self, value: exp.Expr) -> exp.Expr:
        """Text that compares by its characters, whatever the column's type and collation."""
        return exp.paren(self.fill(self.EXACT_TEXT, value), copy=False)

    def length(self, text: exp.Expr) -> exp.Expr:
        """In characters."""
        return exp.Length(this=text)

    def matches(self, text: exp.Expr, pattern: str) -> exp.Expr:
        """An unanchored search for an ECMA-262 pattern. Raises StudioError if the engine cannot express it."""
        return self.fill(self.MATCHES, text, exp.Literal.string(self.translate_pattern(pattern)))

    def translate_pattern(self, pattern: str) -> str:
        raise NotImplementedError

    def is_nan(self, value: exp.Expr, type_: SqlType) -> exp.Expr | None:
        """None for a type that cannot hold NaN."""
        return self.fill(self.IS_NAN, value) if type_.name in ("real", "double") else None

    def remainder(self, value: exp.Expr, step: exp.Expr) -> exp.Expr:
        """In decimal arithmetic, so that 0.3 is a multiple of 0.1."""
        return self.fill(self.REMAINDER, value, step)

    def instant(self, value: exp.Expr, type_: SqlType, timezone: str) -> exp.Expr:
        """A date or timestamp as a point in time. One without a zone is in `timezone`."""
        if type_.name == "timestamptz":
            return value
        return exp.paren(self.fill(self.IN_ZONE, value, exp.Literal.string(timezone)), copy=False)

    def seconds_since(self, instant: exp.Expr) -> exp.Expr:
        return self.fill(self.SECONDS_SINCE, instant)

    def day(self, value: exp.Expr, type_: SqlType, timezone: str) -> exp.Expr:
        """The calendar day in `timezone`, which is also the zone of values that have none."""
        if type_.name == "timestamptz":
            return self.fill(self.LOCAL_DAY, value, exp.Literal.string(timezone))
        return exp.cast(value, "date")


@cache
def _parsed(template: str, dialect: str) -> exp.Expr:
    return sqlglot.parse_one(template, dialect)
