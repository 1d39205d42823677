"""Text to typed values, as SQL. Each expression gives null for text that does not fit, and never rounds or guesses."""

from dataclasses import dataclass
from typing import Literal

from studio.contract.type_names import SqlType
from studio.sources.files.sql_text import text, texts

DecimalMark = Literal[".", ","]
DateOrder = Literal["day", "month", "year"]

_GROUPING = {".": r"[, '’\x{a0}\x{202f}]", ",": r"[. '’\x{a0}\x{202f}]"}
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_DOTTED_DAYS = ("%d.%m.%y", "%d.%m.%Y")
_UNAMBIGUOUS_DAYS = ("%d %b %Y", "%d %B %Y", "%d-%b-%y", "%d-%b-%Y", "%b %d %Y", "%B %d %Y")
_ORDERED_DAYS = {"day": ("%d/%m/%y", "%d/%m/%Y"), "month": ("%m/%d/%y", "%m/%d/%Y"), "year": ("%y/%m/%d",)}
_HAS_OFFSET = r":[0-9]{2}(\.[0-9]+)? ?([Zz]|UTC|[+-][0-9]{2}(:?[0-9]{2})?)$"
_ACCOUNTING, _MINUS_FIRST = r"^(?:\((.+)\)|(.+)-)$", r"-\1\2"
_ESCAPED, _ITSELF = r"\\(.)", r"\1"
_FLAGS = {"true": ("true", "t", "yes", "y", "1"), "false": ("false", "f", "no", "n", "0")}


@dataclass(frozen=True)
class Target:
    """What a column is to be read as."""

    type: SqlType
    timezone: str = "UTC"
    date_order: DateOrder | None = None  # as the contract's `format` states it

    @property
    def kind(self) -> str:
        return "uuid" if self.type.name == "uuid" else self.type.logical or "string"

    @property
    def storage(self) -> str:
        name, parameters = self.type.name, self.type.parameters
        if name == "numeric" and parameters and parameters[0] <= 38:
            return f"DECIMAL({parameters[0]}, {parameters[1] if len(parameters) > 1 else 0})"
        if self.kind in ("number", "object", "array", "string"):
            return {"number": "DOUBLE", "string": "VARCHAR"}.get(self.kind, "JSON")
        return {"mediumint": "INTEGER", "timetz": "TIME"}.get(name, name.upper())


def plain(raw: str, target: Target) -> str:
    """The quick reading, of values that are written just as a database would write them."""
    cast = f"TRY_CAST({raw} AS {target.storage})"
    match target.kind:
        case "string":
            return raw
        case "timestamp":
            return f"CASE WHEN {raw} LIKE '____-__-__%' THEN {_instant(raw, target)} END"
        case "number" if target.storage == "DOUBLE":
            return f"CASE WHEN NOT contains({raw}, '_') THEN {cast} END"
        case "object" | "array":
            return f"CASE WHEN json_type({cast}) = {text(target.kind.upper())} THEN {cast} END"
        case "uuid":
            return cast
    return f"CASE WHEN CAST({cast} AS VARCHAR) = {raw} THEN {cast} END"


def lenient(raw: str, target: Target, mark: DecimalMark, order: DateOrder) -> str:
    """The reading of every spelling that people and spreadsheets use."""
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
            local = local_time(raw, order, stated)
            zoned = f"timezone({text(target.timezone)}, {local})" if target.type.name == "timestamptz" else local
            return f"COALESCE({plain(offset_joined(raw), target)}, {zoned})"
        case "time":
            clock = f"regexp_replace({raw}, '(Z|[+-][0-9:]+)$', '')" if target.type.name == "timetz" else raw
            return f"CAST(try_strptime({clock}, {texts(each.strip() for each in _CLOCKS[1:])}) AS TIME)"
        case "array":
            return f"COALESCE({plain(raw, target)}, {_braced_array(raw, target)})"
    return plain(raw, target)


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


def _instant(raw: str, target: Target) -> str:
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


def _braced_array(raw: str, target: Target) -> str:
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


def _number(raw: str, target: Target, mark: DecimalMark) -> str:
    bare = f"replace(replace(regexp_replace({_signed(raw)}, {text(_GROUPING[mark])}, '', 'g'), ',', '.'), '−', '-')"
    cast = f"TRY_CAST({bare} AS {target.storage})"
    if target.storage == "DOUBLE":
        in_words = f"NOT regexp_matches({raw}, '[0-9]')"  # NaN and Infinity
        return f"CASE WHEN {is_number(raw, mark)} THEN {cast} WHEN {in_words} THEN {plain(raw, target)} END"
    unrounded = f"CAST(CAST({cast} AS VARCHAR) AS DOUBLE) = TRY_CAST({bare} AS DOUBLE)"
    return f"CASE WHEN {is_number(raw, mark)} AND {unrounded} THEN {cast} END"
