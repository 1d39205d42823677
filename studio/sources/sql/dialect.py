"""The pieces of SQL that differ between engines. Measures are written once, on top of these."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

import sqlglot
from sqlglot import exp

from studio.contract.types.date_patterns import date_regex
from studio.contract.types.type_names import SqlType
from studio.engines import Engine
from studio.errors import StudioError
from studio.sources.catalog import ColumnInfo, TableEntry
from studio.sources.sql.own_dialect import keeping_calls
from studio.sources.sql.patterns import Flavour, searches

_SLOTS = ("_a", "_b", "_c")
_OPERATORS = (exp.Binary, exp.Not, exp.Neg, exp.In, exp.Between, exp.AtTimeZone)
_CLOCK = r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,9})?)?"
_ZONE = "(Z|[+-](0[0-9]|1[0-5])(:?[0-5][0-9])?)"


class Untranslatable(Exception):
    """Its argument says how to rewrite the SQL."""


class Key(NamedTuple):
    value: exp.Expr
    column: ColumnInfo


class Dialect:
    """An engine overrides the templates that differ, and a method where a template is not enough.

    A template is SQL in the engine's own dialect, in which `_a`, `_b` and `_c` stand for the arguments. One that is
    None makes the rules that need it an error on that engine.
    """

    engine: Engine

    PATTERNS: Flavour | None = None
    MATCHES: str | None = None
    TEXT = "CAST(_a AS TEXT)"
    TEXTS: Mapping[str, str] = {}  # in place of TEXT, for types that do not cast to text as they do elsewhere
    EXACT_TEXT = 'CAST(_a AS TEXT) COLLATE "C"'
    COUNT_WHERE = "COUNT(*) FILTER (WHERE _a)"
    IS_NAN = "_a = 'NaN'"
    NAN_TYPES: tuple[str, ...] = ("real", "double")
    FOUR_BYTE_FLOAT = "CAST(_a AS REAL)"
    NAN_IS_LARGEST = False
    HAS_DECIMALS = True
    ENFORCES_LENGTH = True  # a column that the catalog gives as `varchar(5)` holds nothing longer
    IN_ZONE = "CAST(_a AS TIMESTAMP) AT TIME ZONE _b"
    SECONDS_SINCE = "EXTRACT(EPOCH FROM CURRENT_TIMESTAMP) - EXTRACT(EPOCH FROM _a)"
    # The instant `_a` seconds from now. With it, a column is compared with the clock without converting each value.
    FROM_NOW: str | None = None
    WIDEST_TIMESTAMP = "_a"  # of one without a zone: in a form that compares with the years 1 and 9999
    LOCAL_DAY = "CAST(_a AT TIME ZONE _b AS DATE)"
    UTC_TIME = "CAST(_a AT TIME ZONE 'UTC' AS TIME)"  # of a time with a zone
    UTC_TEXT: str | None = None  # of a timestamp with a zone, where its plain text is in the session's zone
    ISO_INSTANT = "CAST(_a AS TIMESTAMP WITH TIME ZONE)"  # of ISO text with a zone
    BUCKET: str | None = None  # how many items of the sorted array `_b` are at most `_a`
    REMAINDER = "_a % _b"  # of exact numbers

    # Arrays. `_b` is a new name for each item, and `_c` an expression of it.
    ITEM_COUNT: str | None = None
    ANY_ITEM: str | None = None  # `_c` is true of some item
    ANY_ITEM_JOINED: str | None = None  # the same, if ANY_ITEM does not let `_c` hold a subquery
    REPEATS: str | None = None  # two items have the same non-null `_c`
    VECTOR_SIZE: str | None = None  # of a `vector` whose type does not fix it
    # Maps. `_b` is a key.
    MAP_VALUE: str | None = None
    MAP_SIZE: str | None = None
    MAP_KEYS: str | None = None  # as an array
    MAP_VALUES: str | None = None
    # JSON. Each template after the first two takes what those, JSON_MEMBER and the arrays below give.
    AS_JSON = "_a"  # a JSON column, in the form that the others take
    TEXT_AS_JSON: str | None = None  # null for text that is not JSON
    JSON_MEMBER: str | None = None  # the key `_b`; SQL null when it is absent, and JSON null when it holds null
    JSON_KIND: str | None = None  # 'object', 'array', 'string', 'number', 'boolean' or 'null'
    JSON_TEXT: str | None = None  # a string without its quotes, any other value as written, and null for JSON null
    JSON_NUMBER: str | None = None  # used on numbers only
    JSON_NUMBER_TYPE = SqlType("double")
    JSON_EXACT: str | None = None  # a number that JSON_NUMBER rounds, as a decimal; null for any other
    EXACT_KEY: str | None = None  # compares as the double `_a` would, if it had all the digits of such a `_b`
    JSON_ITEMS: str | None = None  # an array of JSON; used on arrays only
    JSON_KEY_COUNT: str | None = None  # used on objects only, like the next two
    JSON_KEYS: str | None = None  # an array of text
    JSON_VALUES: str | None = None  # an array of JSON

    # What a contract's SQL may not name: regexes for whole names in lower case.
    FORBIDDEN_FUNCTIONS = ""
    FORBIDDEN_TABLES = ""  # tried on the name alone, and with its schema
    # All that may stand where a table does. None allows any function that is not forbidden.
    TABLE_FUNCTIONS: frozenset[str] | None = frozenset({"unnest", "explode", "generate_series"})
    # Bare names that are the engine's own, and not of a table in the run's schema.
    SYSTEM_TABLES = "dual"

    # Those that it has of the functions in `contract/rule_sql.py`.
    SPELLING_FUNCTIONS = frozenset({"LENGTH", "MOD", "MOD of floats"})

    MOST_AGGREGATES = 1000
    # Whether grouping equal texts by GROUPING SETS, then testing each once, beats testing a pattern on each row.
    GROUPS_REPEATED_VALUES = False
    # The whole numbers from `_a` to `_b`, as a table. Only for a planner that takes a computed key to have as many
    # values as its column, and so sorts every row to group by it, unless the key is joined to these.
    NUMBERS: str | None = None
    # Whether `bundle` can put several one-row statements in one.
    BUNDLES = False

    @property
    def name(self) -> str:
        return self.engine.name

    @property
    def sqlglot_name(self) -> str:
        return self.engine.sqlglot_name or self.name

    def parse(self, sql: str) -> list[exp.Expr | None]:
        """The statements of SQL that was written for this engine, in a form that renders with the same meaning."""
        syntax = sqlglot.Dialect.get_or_raise(self.sqlglot_name)
        parser = keeping_calls(syntax.parser_class, self.sqlglot_name)
        return parser(dialect=syntax).parse(syntax.tokenize(sql), sql)

    def render(self, query: exp.Expr, pretty: bool = False, copy: bool = True) -> str:
        """With `copy=False` the tree may be changed."""
        try:
            return query.sql(
                self.sqlglot_name, copy, pretty=pretty, comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE
            )
        except sqlglot.errors.UnsupportedError as error:
            raise StudioError(f"The SQL cannot be translated for {self.name}: {str(error).rstrip('.')}.") from None

    def fill(self, template: str | None, *arguments: exp.Expr) -> exp.Expr:
        if template is None:
            raise StudioError(f"This rule cannot be checked on {self.name}.")
        filled: exp.Expr = _filled(_parsed(template, self.sqlglot_name), arguments)
        return filled

    def table(self, entry: TableEntry) -> exp.Table:
        return exp.Table(this=identifier(entry.name), db=identifier(entry.schema) if entry.schema else None)

    def column(self, name: str, table: str | None = None) -> exp.Expr:
        return exp.Column(this=identifier(name), table=identifier(table) if table else None)

    def count_where(self, condition: exp.Expr) -> exp.Expr:
        return self.fill(self.COUNT_WHERE, condition)

    def is_null(self, value: exp.Expr, type_: SqlType) -> exp.Expr:
        return exp.Is(this=operand(value.copy()), expression=exp.Null())

    def text(self, value: exp.Expr, type_: SqlType | None = None) -> exp.Expr:
        """A value's characters, for lengths, patterns and showing."""
        template = self.TEXTS.get(type_.name if type_ else "", self.TEXT)
        return operand(self.fill(template, self._without_session_zone(value, type_)))

    def exact_text(self, value: exp.Expr, type_: SqlType | None = None) -> exp.Expr:
        """For equality, lists, grouping and joins: compares by its characters, whatever the type and collation."""
        if self.TEXT == self.EXACT_TEXT:
            return self.text(value, type_)
        return operand(self.fill(self.EXACT_TEXT, self._without_session_zone(value, type_)))

    def _without_session_zone(self, value: exp.Expr, type_: SqlType | None) -> exp.Expr:
        zoned = type_ is not None and type_.name == "timestamptz"
        return self.fill(self.UTC_TEXT, value) if zoned and self.UTC_TEXT else value

    def text_keys(self, parent: Key, child: Key) -> tuple[exp.Expr, exp.Expr]:
        """Two text keys, in forms that are equal when a foreign key would take them to be."""
        return parent.value, child.value

    def exact_literal(self, text: str) -> exp.Expr:
        """Text in the form that compares with `exact_text`."""
        return exp.Literal.string(text)

    def length(self, text: exp.Expr) -> exp.Expr:
        """In characters."""
        return exp.Length(this=text)

    def shorter_than(self, text: exp.Expr, limit: int) -> exp.Expr:
        return exp.LT(this=self.length(text), expression=exp.Literal.number(limit))

    def longer_than(self, text: exp.Expr, limit: int) -> exp.Expr:
        return exp.GT(this=self.length(text), expression=exp.Literal.number(limit))

    def matches(self, text: exp.Expr, pattern: str) -> exp.Expr:
        """An unanchored search for an ECMA-262 pattern. Raises StudioError if the engine cannot express it."""
        if self.PATTERNS is None:
            raise StudioError(f"Patterns cannot be checked on {self.name}.")
        tests = []
        for translated, wanted in searches(pattern, self.PATTERNS):
            found = self.search(text, translated)
            tests.append(found if wanted else exp.not_(found, copy=False))
        return exp.and_(*tests, copy=False)

    def search(self, text: exp.Expr, translated: str) -> exp.Expr:
        """For one pattern in the engine's own flavour."""
        return self.fill(self.MATCHES, text, exp.Literal.string(translated))

    def number(self, number: Decimal, type_: SqlType) -> exp.Expr:
        """A literal to compare with a column of that type."""
        literal = exp.Literal.number(f"{number:f}" if abs(number.adjusted()) < 38 else str(number))
        # A four-byte 0.1 is not the 0.1 of a literal.
        fits = type_.name == "real" and (not number or -37 <= number.adjusted() < 38)
        return self.fill(self.FOUR_BYTE_FLOAT, literal) if fits else literal

    def is_nan(self, value: exp.Expr, type_: SqlType) -> exp.Expr | None:
        """None for a type that cannot hold NaN."""
        return self.fill(self.IS_NAN, value) if type_.name in self.NAN_TYPES else None

    def remainder(self, value: exp.Expr, step: exp.Expr) -> exp.Expr:
        return self.fill(self.REMAINDER, value, step)

    def literal(self, text: str, type_: SqlType) -> exp.Expr:
        """A date, time or timestamp that compares with `comparable`.

        `text` is `2026-01-31`, `12:00:00` (in UTC for a time with a zone), `2026-01-31 12:00:00`, or for a timestamp
        with a zone `2026-01-31 12:00:00+00:00`. Seconds may have a fraction.
        """
        return exp.cast(exp.Literal.string(text), "time" if type_.logical == "time" else type_.name, copy=False)

    def clock_literal(self, local: datetime) -> exp.Expr:
        """What can stand for CURRENT_TIMESTAMP, given a time in the session's zone."""
        return self.literal(local.astimezone(UTC).isoformat(" "), SqlType("timestamptz"))

    def comparable(self, value: exp.Expr, type_: SqlType) -> exp.Expr:
        """A date, time or timestamp column, in the form that sorts and that compares with `literal`."""
        return self.fill(self.UTC_TIME, value) if type_.name == "timetz" else value

    def text_as_instant(self, text: exp.Expr, timezone: str) -> exp.Expr:
        """An ISO date or timestamp as a comparable timestamp with a zone. Null for any other text."""
        day = date_regex("yyyy-MM-dd")
        zoned, naive = f"^{day}[T ]{_CLOCK}{_ZONE}$", f"^{day}([T ]{_CLOCK})?$"
        return (
            exp.case()
            .when(self.matches(text, zoned), self.fill(self.ISO_INSTANT, text))
            .when(self.matches(text, naive), self.instant(text, SqlType("timestamp"), timezone))
        )

    def text_as_time(self, text: exp.Expr) -> exp.Expr:
        """An ISO time without a zone, as a comparable time. Null for any other text."""
        return exp.case().when(self.matches(text, f"^{_CLOCK}$"), exp.cast(text, "time"))

    def instant(self, value: exp.Expr, type_: SqlType, timezone: str) -> exp.Expr:
        """A date or timestamp as a point in time. One without a zone is in `timezone`."""
        if type_.name == "timestamptz":
            return value
        return exp.paren(self.fill(self.IN_ZONE, value, exp.Literal.string(timezone)), copy=False)

    def in_time(self, value: exp.Expr, type_: SqlType, timezone: str) -> tuple[exp.Expr, SqlType]:
        """As `comparable`, with the type of the result, for a column whose values without a zone are in `timezone`."""
        return self.comparable(value, type_), type_

    def from_now(self, seconds: int, type_: SqlType, timezone: str) -> exp.Expr | None:
        """That time as a column of the type would hold it. None if the engine has no `FROM_NOW`."""
        if self.FROM_NOW is None:
            return None
        instant = self.fill(self.FROM_NOW, exp.Literal.number(seconds))
        if type_.name == "timestamptz":
            return instant
        local = self.local_time(instant, timezone)
        return exp.cast(local, "date", copy=False) if type_.name == "date" else local

    def local_time(self, instant: exp.Expr, timezone: str) -> exp.Expr:
        return exp.paren(self.fill("_a AT TIME ZONE _b", instant, exp.Literal.string(timezone)), copy=False)

    def seconds_since(self, instant: exp.Expr) -> exp.Expr:
        return self.fill(self.SECONDS_SINCE, instant)

    def day(self, value: exp.Expr, type_: SqlType, timezone: str) -> exp.Expr:
        """The calendar day in `timezone`, which is also the zone of values that have none."""
        if type_.name == "timestamptz":
            return self.fill(self.LOCAL_DAY, value, exp.Literal.string(timezone))
        return exp.cast(value, "date")

    def since(self, value: exp.Expr, type_: SqlType, days_ago: int) -> exp.Expr:
        """At or after the start of the day that many days before today. People read this one, in drafted rules."""
        start: exp.Expr = exp.CurrentDate()
        if days_ago:
            shift = exp.DateSub if days_ago > 0 else exp.DateAdd
            start = shift(this=start, expression=exp.Literal.number(abs(days_ago)), unit=exp.var("DAY"))
        return exp.GTE(this=value.copy(), expression=start)

    def sampled(self, entry: TableEntry, percent: float) -> exp.Table | None:
        """About that share of the rows, the same ones each time. None if the engine has no repeatable sample."""
        return None

    def struct_member(self, value: exp.Expr, name: str) -> exp.Expr:
        return exp.Dot(this=exp.paren(value), expression=identifier(name))

    def json_member(self, value: exp.Expr, name: str) -> exp.Expr:
        return self.fill(self.JSON_MEMBER, value, exp.Literal.string(name))

    def fingerprint(self, key: Sequence[tuple[exp.Expr, SqlType]]) -> exp.Expr | None:
        """A number that equal keys share, where those are much quicker to tell apart than the keys."""
        return None

    def once(self, constant: exp.Expr, compared_with: SqlType | None = None) -> exp.Expr:
        """An expression of the clock, in a form that is not worked out again for each row."""
        return constant

    def keep_meaning(self, node: exp.Expr, column: ColumnInfo | None, written_for: Engine) -> exp.Expr | None:
        """For one typed node of SQL from another engine: what to run in its place, if this engine would misread it.

        `column` is the one that the node names, if any. It may also change the node in place, or raise Untranslatable.
        """
        engine, one, other = self.engine, node.this, node.expression
        # What the rule form writes for one engine is run as it would have written it for this one.
        match node:
            case exp.RegexpLike() if engine.pattern_match and not (
                node.args.get("flag") or node.args.get("full_match")
            ):
                return operand(self.fill(engine.pattern_match.format(*_SLOTS), one, other))
            case exp.Extract(expression=exp.Sub(this=exp.CurrentTimestamp())) if one.name.upper() == "EPOCH":
                seconds = self.fill(engine.seconds_old.format(_SLOTS[0]), other.expression)
                return exp.paren(exp.cast(seconds, "double"))
        return None

    def refuses(self, node: exp.Expr) -> str | None:
        """What is wrong with one node of a contract's SQL, completing "The SQL may not …"."""
        return None

    def bounded(self, sql: str) -> str:
        """The query, made to send at most two small rows, whatever it selects."""
        return sql

    def bundle(self, statements: Sequence[str]) -> str:
        """One statement whose one row has a value for each of these, which `unbundle` reads."""
        raise NotImplementedError

    def unbundle(self, value: Any) -> tuple[Any, ...]:
        raise NotImplementedError


def identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)


def operand(expression: exp.Expr) -> exp.Expr:
    """In brackets if it needs them beside an operator."""
    return exp.Paren(this=expression) if isinstance(expression, _OPERATORS) else expression


@cache
def _parsed(template: str, dialect: str) -> exp.Expr:
    return sqlglot.parse_one(template, dialect)


def _filled(node: Any, arguments: Sequence[exp.Expr]) -> Any:
    if isinstance(node, list):
        return [_filled(each, arguments) for each in node]
    if not isinstance(node, exp.Expr):
        return node
    if isinstance(node, exp.Column | exp.Identifier) and node.name in _SLOTS and not node.args.get("table"):
        argument = arguments[_SLOTS.index(node.name)].copy()
        if isinstance(node, exp.Identifier) and isinstance(argument, exp.Column):
            return argument.this
        return operand(argument) if isinstance(node.parent, (*_OPERATORS, exp.Bracket)) else argument
    return type(node)(**{key: _filled(value, arguments) for key, value in node.args.items()})
