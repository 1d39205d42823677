"""SQLite's SQL. It has no types for dates, booleans or JSON, and any column may hold any value."""

import re
from dataclasses import replace

from sqlglot import exp

from studio.contract.types.type_names import SqlType
from studio.engines import Engine, engine_named
from studio.errors import StudioError
from studio.sources.catalog import ColumnInfo
from studio.sources.sql.dialect import Key, Untranslatable
from studio.sources.sql.patterns import PCRE
from studio.sources.sql.shared_sql import boolean_text, json_path, uncorrelate_lookups
from studio.sources.sql.zones import ZonelessDialect

_STAMP = "'%Y-%m-%d %H:%M:%f'"
# `auto` reads a number as a Julian day if it can be one, and else as Unix time.
_TIMESTAMP = f"STRFTIME({_STAMP}, _a, 'auto')"
# The array is named first, since a column called `key` or `value` would be taken for one of JSON_EACH's own.
_ITEMS = (
    "(SELECT CASE WHEN item.type IN ('true', 'false') THEN item.type WHEN item.type IN ('array', 'object') "
    "THEN item.value ELSE JSON_QUOTE(item.value) END AS _b "
    "FROM (SELECT _a AS items) AS listed, JSON_EACH(listed.items) AS item) AS listed_items"
)
# SQLite's date functions also read `now`, a bare time and 30 February.
_NOT_A_DATE = (
    f"{_TIMESTAMP} IS NULL OR TYPEOF(_a) = 'text' AND DATE(SUBSTR(_a, 1, 10), '+0 days') IS NOT SUBSTR(_a, 1, 10)"
)
_MISFITS = {
    "string": "TYPEOF(_a) = 'blob'",
    "integer": "TYPEOF(_a) <> 'integer'",
    "number": "TYPEOF(_a) IN ('text', 'blob')",
    "boolean": "_a NOT IN (0, 1)",
    "date": _NOT_A_DATE,
    "timestamp": _NOT_A_DATE,
    "time": "TIME(_a) IS NULL OR SUBSTR(_a, 3, 1) <> ':'",
    "object": "NOT JSON_VALID(_a)",
}
_UNITS = ("second", "minute", "hour", "day", "month", "year")
_TIMESTAMP_TYPES = exp.DataType.TEMPORAL_TYPES - {
    exp.DataType.Type.DATE,
    exp.DataType.Type.TIME,
    exp.DataType.Type.TIMETZ,
}
_READ_TIMES = (exp.Min, exp.Max, exp.Add, exp.Sub, exp.Cast)
_COMPARISONS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.EQ, exp.NEQ, exp.Between, exp.In)


class SqliteDialect(ZonelessDialect):
    engine = engine_named("sqlite")
    # SQLite leaves REGEXP to the program that opens the file.
    PATTERNS = replace(PCRE, name="SQLite")
    MATCHES = "_a REGEXP _b"
    EXACT_TEXT = "CAST(_a AS TEXT) COLLATE BINARY"
    SECONDS_SINCE = "(JULIANDAY('now') - JULIANDAY(_a)) * 86400"
    HAS_DECIMALS = False
    FROM_NOW = f"STRFTIME({_STAMP}, 'now', _a || ' seconds')"
    ADD_MINUTES = f"STRFTIME({_STAMP}, _a, (_b) || ' minutes')"
    ISO_INSTANT = IN_UTC = _TIMESTAMP
    # `%` drops fractions, and every number with one is a float.
    REMAINDER = (
        "CASE WHEN TYPEOF(_a) = 'integer' AND TYPEOF(_b) = 'integer' THEN _a % _b "
        "ELSE ABS(_a - ROUND(_a * 1.0 / _b) * _b) > ABS(_a) * 1e-15 END"
    )

    # There are no arrays but JSON's.
    ITEM_COUNT = "JSON_ARRAY_LENGTH(_a)"
    ANY_ITEM = f"EXISTS (SELECT 1 FROM {_ITEMS} WHERE _c)"
    REPEATS = f"(SELECT COUNT(_c) > COUNT(DISTINCT _c) FROM {_ITEMS})"
    AS_JSON = TEXT_AS_JSON = "CASE WHEN JSON_VALID(_a) THEN _a END"
    JSON_KIND = (
        "CASE JSON_TYPE(_a) WHEN 'text' THEN 'string' WHEN 'integer' THEN 'number' WHEN 'real' THEN 'number' "
        "WHEN 'true' THEN 'boolean' WHEN 'false' THEN 'boolean' ELSE JSON_TYPE(_a) END"
    )
    JSON_TEXT = "CASE JSON_TYPE(_a) WHEN 'text' THEN _a ->> '$' WHEN 'null' THEN NULL ELSE _a END"
    ENFORCES_LENGTH = False
    JSON_NUMBER = "(_a + 0)"  # a whole number stays one, where a cast to REAL would round it
    JSON_ITEMS = JSON_VALUES = "_a"
    JSON_KEY_COUNT = "(SELECT COUNT(*) FROM (SELECT _a AS items) AS listed, JSON_EACH(listed.items) AS item)"

    FORBIDDEN_FUNCTIONS = "load_extension|readfile|writefile|edit|fts3_tokenizer|fts5|sqlite_log"
    FORBIDDEN_TABLES = "pragma_.*|sqlite_dbpage|dbstat"
    TABLE_FUNCTIONS = frozenset({"json_each", "json_tree"})
    GROUPS_REPEATED_VALUES = False

    def parse(self, sql: str) -> list[exp.Expr | None]:
        trees = super().parse(sql)
        # sqlglot would write these as REAL and INTEGER, but to SQLite both are NUMERIC.
        for cast in [each for tree in trees if tree for each in tree.find_all(exp.Cast)]:
            if cast.to.is_type("decimal", "boolean"):
                cast.set("to", exp.DataType(this=exp.DType.USERDEFINED, kind="NUMERIC"))
        return trees

    def render(self, query: exp.Expr, pretty: bool = False, copy: bool = True) -> str:
        """Date arithmetic and casts from other dialects would otherwise run as arithmetic on the year."""
        query = query.copy() if copy else query
        for node in reversed(list(query.find_all(exp.Add, exp.Sub, exp.DateAdd, exp.DateSub, exp.Cast))):
            if (call := _date_function(node)) is not None:
                query = call if node is query else query
                node.replace(call)
        uncorrelate_lookups(query)
        for division in query.find_all(exp.Div):
            # A decimal column stores 100.00 as an integer.
            if any(side.is_type(*exp.DataType.REAL_TYPES) for side in (division.left, division.right)):
                division.set("this", exp.cast(division.left, "double", copy=False))
        return super().render(query, pretty, copy=False)

    def misfit(self, value: exp.Expr, type_: SqlType) -> exp.Expr | None:
        """True for a value that is not of its column's type. None for a type that says nothing of its values."""
        test = _MISFITS.get(type_.logical or "") if type_.is_text or type_.logical != "string" else None
        return self.fill(f"(_a IS NOT NULL AND ({test}))", value) if test else None

    def text(self, value: exp.Expr, type_: SqlType | None = None) -> exp.Expr:
        return super().text(boolean_text(value, type_))

    def exact_text(self, value: exp.Expr, type_: SqlType | None = None) -> exp.Expr:
        return super().exact_text(boolean_text(value, type_))

    def text_keys(self, parent: Key, child: Key) -> tuple[exp.Expr, exp.Expr]:
        # A cast keeps a column's collation and `||` drops it, so the parent's decides.
        return self.text(parent.value), self.fill("(_a || '')", child.value)

    def is_nan(self, value: exp.Expr, type_: SqlType) -> exp.Expr | None:
        """Text in a column of numbers, which sorts after them all."""
        return self.fill(_MISFITS["number"], value) if type_.logical in ("integer", "number") else None

    def literal(self, text: str, type_: SqlType) -> exp.Expr:
        template = {"date": "_a", "time": "STRFTIME('%H:%M:%f', _a)"}.get(
            type_.logical or "", f"STRFTIME({_STAMP}, _a)"
        )
        return self.fill(template, exp.Literal.string(text))

    def comparable(self, value: exp.Expr, type_: SqlType) -> exp.Expr:
        templates = {"date": "DATE(_a, 'auto')", "time": "STRFTIME('%H:%M:%f', _a)", "timestamp": _TIMESTAMP}
        return self.fill(templates.get(type_.logical or "", "_a"), value)

    def in_time(self, value: exp.Expr, type_: SqlType, timezone: str) -> tuple[exp.Expr, SqlType]:
        held = self.comparable(value, type_)
        if type_.logical != "timestamp" or timezone == "UTC":
            return held, type_
        # One column may hold Unix times, text that ends in its own zone, and local times.
        has_zone = self.fill("TYPEOF(_a) <> 'text' OR SUBSTR(_a, 11) GLOB '*[-+Zz]*'", value)
        local = self._shifted(held, timezone, to_utc=True)
        return exp.Case(ifs=[exp.If(this=has_zone, true=held.copy())], default=local), SqlType("timestamptz")

    def as_timestamp(self, value: exp.Expr) -> exp.Expr:
        return self.fill(_TIMESTAMP, value)

    def since(self, value: exp.Expr, type_: SqlType, days_ago: int) -> exp.Expr:
        start = exp.Literal.string(f"{-days_ago:+} day")
        return self.fill("DATE(_a, 'auto') >= DATE('now', _b)", value, start)

    def json_member(self, value: exp.Expr, name: str) -> exp.Expr:
        if '"' in name:
            raise StudioError("A key with a double quote in it cannot be checked on sqlite.")
        return exp.paren(exp.JSONExtract(this=value.copy(), expression=json_path(name)), copy=False)

    def keep_meaning(self, node: exp.Expr, column: ColumnInfo | None, written_for: Engine) -> exp.Expr | None:
        sides = list(node.iter_expressions())
        if isinstance(node, exp.Mod) and not all(side.is_type(*exp.DataType.INTEGER_TYPES) for side in sides):
            return exp.Anonymous(this="MOD", expressions=sides)  # `%` drops fractions
        # A time is stored as text in any of several forms, or as a number.
        if column and column.type.logical == "timestamp" and isinstance(node.parent, _READ_TIMES):
            return self.comparable(node, column.type)
        if isinstance(node, _COMPARISONS) and any(side.is_type("timestamp", "timestamptz") for side in sides):
            for side in sides:
                if not isinstance(side, exp.Query):
                    side.replace(self.comparable(side, SqlType("timestamp")))
        if isinstance(node, exp.Like) and not written_for.like_ignores_case:
            _like_as_glob(node)
        return super().keep_meaning(node, column, written_for)


def _date_function(node: exp.Expr) -> exp.Expr | None:
    if isinstance(node, exp.Cast):
        if node.to.this in _TIMESTAMP_TYPES:
            return exp.Anonymous(this="DATETIME", expressions=[node.this])
        if node.to.is_type("time"):
            return exp.Anonymous(this="STRFTIME", expressions=[exp.Literal.string("%H:%M:%f"), node.this])
        return None
    is_date = isinstance(node.this, exp.CurrentDate | exp.Date) or (
        isinstance(node.this, exp.Cast) and node.this.is_type("date")
    )
    if isinstance(step := node.expression, exp.Interval):
        amount, unit = step.this, step.text("unit")
    elif isinstance(node, exp.DateAdd | exp.DateSub) or (is_date and step.is_number):
        amount, unit = step, node.text("unit") or "day"
    else:
        return None
    unit = unit.lower().removesuffix("s")
    number = exp.Literal.number(amount.name) if amount.is_string and amount.name.lstrip("-").isdecimal() else amount
    if unit == "week":
        number, unit = exp.paren(number) * 7, "day"
    if unit not in _UNITS or number.is_string:
        raise StudioError("The SQL cannot be translated for sqlite: write each interval as one number and one unit.")
    signed = exp.Neg(this=exp.paren(number)) if isinstance(node, exp.Sub | exp.DateSub) else number
    modifier = exp.DPipe(this=exp.paren(signed), expression=exp.Literal.string(f" {unit}"))
    return exp.Anonymous(
        this="DATE" if is_date and unit in _UNITS[3:] else "DATETIME", expressions=[node.this, modifier]
    )


def _like_as_glob(like: exp.Like) -> None:
    """LIKE ignores case, and GLOB does not."""
    whole = like.parent if isinstance(like.parent, exp.Escape) else like
    if not like.expression.is_string:
        raise Untranslatable("Use ILIKE, or a pattern that is plain text.")
    escape = re.escape(whole.expression.name) if whole is not like else ""

    def sign(found: re.Match[str]) -> str:
        plain = found[0][-1]
        return {"%": "*", "_": "?"}.get(found[0]) or (f"[{plain}]" if plain in "*?[" else plain)

    pattern = re.sub(f"{escape}.|." if escape else ".", sign, like.expression.name, flags=re.DOTALL)
    glob = exp.Paren(this=exp.Glob(this=like.this, expression=exp.Literal.string(pattern)))
    whole.replace(exp.Not(this=glob) if like.args.get("negate") else glob)


DIALECT = SqliteDialect()
