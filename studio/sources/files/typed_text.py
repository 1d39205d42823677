"""SQL that parses text as a type. Each expression gives null for text that does not fit, and never rounds."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from studio.contract.types.column_types import EXACT_NUMBER, decimal_size
from studio.contract.types.date_patterns import is_iso_8601, strptime_formats
from studio.contract.types.type_names import SqlType, integer_range
from studio.sources.files.sql_text import text, texts

DecimalMark = Literal[".", ","]
DateOrder = Literal["day", "month", "year"]

_GROUPING: dict[DecimalMark, str] = {".": r"[, '’\x{a0}\x{202f}]", ",": r"[. '’\x{a0}\x{202f}]"}
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_DOTTED_DAYS = ("%d.%m.%y", "%d.%m.%Y")
_UNAMBIGUOUS_DAYS = ("%d %b %Y", "%d %B %Y", "%d-%b-%y", "%d-%b-%Y", "%b %d %Y", "%B %d %Y")
_ORDERED_DAYS = {"day": ("%d/%m/%y", "%d/%m/%Y"), "month": ("%m/%d/%y", "%m/%d/%Y"), "year": ("%y/%m/%d",)}
_HAS_OFFSET = r":[0-9]{2}(\.[0-9]+)? ?([Zz]|UTC|[+-][0-9]{2}(:?[0-9]{2})?)$"
_ACCOUNTING, _MINUS_FIRST = r"^(?:\((.+)\)|(.+)-)$", r"-\1\2"
_ESCAPED, _ITSELF = r"\\(.)", r"\1"
_ORDERS: dict[str, DateOrder] = {"d": "day", "D": "day", "M": "month", "yy": "year", "YY": "year", "uu": "year"}
# By a type's name, or else by its kind. Other types are DuckDB's own.
_STORAGE = {"real": "FLOAT", "mediumint": "INTEGER", "umediumint": "INTEGER", "year": "SMALLINT", "timetz": "TIME"}
_STORAGE |= {"number": "DOUBLE", "string": "VARCHAR", "object": "JSON", "array": "JSON", "json": "JSON"}
_FLOATS = ("DOUBLE", "FLOAT")
_FLAGS = {"true": ("true", "t", "yes", "y", "1"), "false": ("false", "f", "no", "n", "0")}


@dataclass(frozen=True)
class TargetType:
    """The type that a column of text is parsed as."""

    type: SqlType
    timezone: str = "UTC"
    date_pattern: str | None = None
    keeps_every_digit: bool = False

    @property
    def kind(self) -> str:
        return "json" if self.type.is_json else "uuid" if self.type.name == "uuid" else self.type.logical or "string"

    @property
    def date_order(self) -> DateOrder | None:
        first = re.search("[dDM]|[yYu]+", self.date_pattern or "")
        return _ORDERS.get(first[0]) if first else None

    @property
    def storage(self) -> str:
        if size := decimal_size(self.type):
            return "DECIMAL({}, {})".format(*size)
        return _STORAGE.get(self.type.name) or _STORAGE.get(self.kind) or self.type.name.upper()


TEXT = TargetType(SqlType("text"))


def plain(raw: str, target: TargetType) -> str:
    """The fast parse, for values that are written just as a database would write them."""
    cast = _cast(raw, target)
    match target.kind:
        case "string":
            return raw
        case "date" | "timestamp" | "time" if formats := _own_formats(target):
            return _in_zone(f"try_strptime({raw}, {texts(formats)})", target)
        case "timestamp":
            return f"CASE WHEN {raw} LIKE '____-__-__%' THEN {_instant(raw, target)} END"
        case "number" if target.storage in _FLOATS:
            return f"CASE WHEN NOT contains({raw}, '_') THEN {cast} END"
        case "object" | "array":
            return f"CASE WHEN json_type({cast}) = {text(target.kind.upper())} THEN {cast} END"
        case "uuid" | "json":
            return cast
    return f"CASE WHEN CAST({cast} AS VARCHAR) = {raw} THEN {cast} END"


def lenient(raw: str, target: TargetType, mark: DecimalMark, order: DateOrder) -> str:
    """The slow parse, for every spelling that people and spreadsheets use."""
    raw, stated = trimmed(raw), target.date_order is not None
    match target.kind:
        case "integer" | "number":
            return _number(raw, target, mark)
        case "boolean":
            cases = " ".join(f"WHEN lower({raw}) IN {texts(words)} THEN {flag}" for flag, words in _FLAGS.items())
            return f"CASE {cases} END"
        case "date":
            moment = local_time(raw, order, stated)
            return f"CASE WHEN CAST({moment} AS DATE) = {moment} THEN CAST({moment} AS DATE) END"
        case "timestamp":
            iso = plain(offset_joined(raw), replace(target, date_pattern=None))
            return f"COALESCE({iso}, {_in_zone(local_time(raw, order, stated), target)})"
        case "time":
            clock = f"regexp_replace({raw}, '(Z|[+-][0-9:]+)$', '')" if target.type.name == "timetz" else raw
            return f"CAST(try_strptime({clock}, {texts(each.strip() for each in _CLOCKS[1:])}) AS TIME)"
        case "array":
            return f"COALESCE({plain(raw, target)}, {_braced_array(raw, target)})"
    return plain(raw, target)


def exact_digits(raw: str, double: str) -> str:
    """The number that was read as `double`, with all its digits. Null if it has too many."""
    readings = (_number(trimmed(raw), TargetType(EXACT_NUMBER), mark) for mark in _GROUPING)
    same = (f"CASE WHEN CAST(CAST({each} AS VARCHAR) AS DOUBLE) = {double} THEN {each} END" for each in readings)
    return f"COALESCE({', '.join(same)})"


def trimmed(raw: str) -> str:
    return f"NULLIF(trim({raw}, ' \t\u00a0'), '')"


def offset_joined(raw: str) -> str:
    """Ruby and SQL Server put a space before a time's offset."""
    return f"regexp_replace({raw}, ' ([+-][0-9:]+)$', {text(_ITSELF)})"


def is_number(raw: str, mark: DecimalMark) -> str:
    raw = _signed(raw)
    digits = f"([0-9]+|[1-9][0-9]{{0,2}}({_GROUPING[mark]}[0-9]{{2,3}})*{_GROUPING[mark]}[0-9]{{3}})"
    pattern = f"[-+−]?({digits}([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?"
    return f"regexp_full_match({raw}, {text(pattern)})"


def local_time(raw: str, order: DateOrder, stated: bool = False) -> str:
    """A date with or without a time of day. Two-digit years come first, since `%Y` would read `24` as the year 24."""
    # Between dots the day comes first, unless the contract states another order.
    ordered = [day.replace("/", mark) for mark in ("/-." if stated else "/-") for day in _ORDERED_DAYS[order]]
    days = (*ordered, *(() if stated else _DOTTED_DAYS), *_UNAMBIGUOUS_DAYS)
    year_first = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d")

    def parsed(value: str, formats: tuple[str, ...]) -> str:
        return f"try_strptime({value}, {texts(day + clock for day in formats for clock in _CLOCKS)})"

    iso = parsed(f"replace({raw}, 'T', ' ')", year_first)
    other = parsed(f"replace({raw}, ',', '')", days)
    return f"(CASE WHEN regexp_matches({raw}, '^[0-9]{{4}}([-/.]|[0-9]{{4}}$)') THEN {iso} ELSE {other} END)"


def _cast(raw: str, target: TargetType) -> str:
    """Null for a number beyond the type's range, where DuckDB would give infinity or has no such type."""
    cast = f"TRY_CAST({raw} AS {target.storage})"
    if target.storage in _FLOATS:
        # Casting is the cost, and a short number without an exponent needs it only once.
        usual = f"strlen({raw}) < 39 AND NOT contains({raw}, 'e') AND NOT contains({raw}, 'E')"
        in_range = f"NOT (isinf({cast}) AND regexp_matches({raw}, '[0-9]'))"
        return f"CASE WHEN {usual} THEN {cast} WHEN {in_range} THEN {cast} END"
    if target.type.name.endswith("mediumint"):
        span = integer_range(target.type)
        return f"CASE WHEN {cast} BETWEEN {span[0]} AND {span[-1]} THEN {cast} END"
    return cast


def _own_formats(target: TargetType) -> list[str]:
    """For a `format` other than ISO 8601. DuckDB's `strptime` would misread nanoseconds and the names of zones."""
    pattern = target.date_pattern
    return (
        strptime_formats(pattern) if pattern and not is_iso_8601(pattern) and not re.search("[SXxZzV]", pattern) else []
    )


def _in_zone(local: str, target: TargetType) -> str:
    if target.type.name == "timestamptz":
        return f"timezone({text(target.timezone)}, {local})"
    return f"CAST({local} AS {target.storage})"


def _instant(raw: str, target: TargetType) -> str:
    # A cast to TIMESTAMP would drop an offset without applying it.
    zone, instant = text(target.timezone), f"TRY_CAST({raw} AS TIMESTAMPTZ)"
    local = f"TRY_CAST({raw} AS TIMESTAMP)"
    if target.type.name == "timestamptz":
        if target.timezone in ("UTC", "Etc/UTC"):
            return instant
        with_offset, without = instant, f"timezone({zone}, {local})"
    else:
        with_offset, without = f"timezone({zone}, {instant})", local
    return f"CASE WHEN regexp_matches({raw}, {text(_HAS_OFFSET)}) THEN {with_offset} ELSE {without} END"


def _braced_array(raw: str, target: TargetType) -> str:
    """PostgreSQL writes an array as {a,"b c",NULL}. It quotes an item with any special character in it."""
    item = r'"(?:[^"\\]|\\.)*"|[^{},"]+'
    unquoted = f"regexp_replace(item[2:-2], {text(_ESCAPED)}, {text(_ITSELF)}, 'g')"
    value = f"""CASE WHEN item LIKE '"%' THEN {unquoted} ELSE NULLIF(item, 'NULL') END"""
    kind = target.type.item.logical if target.type.item else None
    typed = f"to_json({value})"
    if kind in ("integer", "number", "boolean"):
        spelt = f"CASE item WHEN 't' THEN 'true' WHEN 'f' THEN 'false' ELSE {value} END"
        typed = f"COALESCE(TRY_CAST({spelt} AS JSON), {typed})"
    items = f"list_transform(regexp_extract_all({raw}, {text(item)}), lambda item: {typed})"
    whole = f"[{{](({item})(,({item}))*)?[}}]"
    return f"CASE WHEN regexp_full_match({raw}, {text(whole)}) THEN to_json({items}) END"


def _signed(raw: str) -> str:
    """Accountants write -5 as (5) or 5-."""
    return f"regexp_replace({raw}, {text(_ACCOUNTING)}, {text(_MINUS_FIRST)})"


def _number(raw: str, target: TargetType, mark: DecimalMark) -> str:
    bare = f"replace(replace(regexp_replace({_signed(raw)}, {text(_GROUPING[mark])}, '', 'g'), ',', '.'), '−', '-')"
    cast = _cast(bare, target)
    if target.storage in _FLOATS:
        in_words = f"NOT regexp_matches({raw}, '[0-9]')"  # NaN and Infinity
        return f"CASE WHEN {is_number(raw, mark)} THEN {cast} WHEN {in_words} THEN {plain(raw, target)} END"
    unrounded = f"CAST(CAST({cast} AS VARCHAR) AS DOUBLE) = TRY_CAST({bare} AS DOUBLE)"
    # A double cannot show that the last of many digits was rounded.
    places = (decimal_size(target.type) or (0, 0))[1]
    unrounded += f" AND NOT regexp_matches({bare}, '\\.[0-9]{{{places}}}0*[1-9][0-9]*$')"
    return f"CASE WHEN {is_number(raw, mark)} AND {unrounded} THEN {cast} END"
