"""Type names: their aliases on each engine, the logical type that each stands for, and what matches across engines."""

import math
import re
from dataclasses import dataclass, replace
from functools import cache

from studio.contract.versions import DEFAULT, OdcsVersion

# Logical type, then each canonical name with its aliases.
_TYPES = {
    "string": {
        "varchar": "character varying, char varying, national character varying, nvarchar, varchar2, nvarchar2",
        "char": "character, bpchar, nchar",
        "text": "string, clob, ntext, tinytext, mediumtext, longtext, citext, name",
        "uuid": "uniqueidentifier",
        "enum": "",
        "bytea": "blob, binary, varbinary, bytes, tinyblob, mediumblob, longblob, image, rowversion",
        "interval": "",
        "inet": "inet4, inet6, ipaddress",
        "cidr": "",
        "macaddr": "",
        "xml": "",
        "bit": "",
        "varbit": "bit varying",
    },
    "integer": {
        "tinyint": "int1, byteint",
        "smallint": "int2, smallserial, short, int16",
        "mediumint": "int3",
        "integer": "int, int4, serial, int32",
        "bigint": "int8, bigserial, long, int64",
        "hugeint": "int128",
        "utinyint": "uint8",
        "usmallint": "uint16",
        "umediumint": "",
        "uinteger": "uint32",
        "ubigint": "uint64",
        "uhugeint": "uint128",
        "year": "",
    },
    "number": {
        "numeric": "decimal, dec, number, bignumeric, bigdecimal, decfloat",
        "real": "float4, float32",
        "double": "double precision, float8, float64, float",
        "money": "smallmoney",
    },
    "boolean": {"boolean": "bool"},
    "date": {"date": ""},
    "timestamp": {
        "timestamp": "timestamp without time zone, timestamp_ntz, datetime, datetime2, timestamp_s, timestamp_ms, "
        "timestamp_ns, timestampntz, smalldatetime",
        "timestamptz": "timestamp with time zone, timestamp_tz, timestamp_ltz, timestampltz, datetimeoffset, "
        "timestamp with local time zone",
    },
    "time": {"time": "time without time zone", "timetz": "time with time zone"},
    "object": {"json": "variant", "jsonb": "", "struct": "row, record, object", "map": "hstore"},
    "array": {"array": "list"},
}
_CANONICAL = {
    alias: name
    for names in _TYPES.values()
    for name, aliases in names.items()
    for alias in (name, *aliases.split(", "))
    if alias
}
_LOGICAL = {name: logical for logical, names in _TYPES.items() for name in names}
_ONE_INTEGER = dict.fromkeys(("tinyint", "smallint", "mediumint", "integer"), "bigint")
# Names that an engine gives another meaning, or treats as one type.
_BY_ENGINE = {
    "duckdb": {"float": "real", "varchar": "text", "char": "text", "jsonb": "json"},
    "sqlite": {**_ONE_INTEGER, "real": "double", "varchar": "text", "char": "text", "jsonb": "json"},
    "mysql": {"float": "real", "real": "double", "float4": "real", "timestamp": "timestamptz", "datetime": "timestamp"},
    "trino": {"text": "varchar"},
    "snowflake": {**_ONE_INTEGER, "real": "double", "text": "varchar", "char": "varchar"},
    "bigquery": {**_ONE_INTEGER, "timestamp": "timestamptz", "datetime": "timestamp"},
    "sqlserver": {"bit": "boolean"},
}
# Spellings that mean another type on one engine, and take none of their aliases along.
_SPELLING_ONLY = {"mysql": ("real", "timestamp"), "bigquery": ("timestamp",)}
_BITS = {"tinyint": 8, "smallint": 16, "year": 16, "mediumint": 24, "integer": 32, "bigint": 64, "hugeint": 128}
_TEXTS = ("varchar", "char", "text")
_NESTED = ("struct", "map", "array")
# A type that an engine lacks, and the types that hold its values there.
_STAND_INS: dict[str, dict[str, tuple[str, ...]]] = {
    "postgres": {"tinyint": ("smallint",), "mediumint": ("integer",), "hugeint": ("numeric",), "year": ("smallint",)},
    "duckdb": {"mediumint": ("integer",), "money": ("numeric",), "year": ("smallint",)},
    "sqlite": {
        **dict.fromkeys(("uuid", "enum", "json", "date", "time", "timetz", "inet", "xml", "timestamp"), _TEXTS),
        **dict.fromkeys(_NESTED, ("json", *_TEXTS)),
        "timestamptz": ("timestamp", *_TEXTS),
        "boolean": ("bigint",),
        "numeric": ("double",),
    },
    "mysql": {**dict.fromkeys((*_NESTED, "jsonb"), ("json",)), "uuid": _TEXTS, "inet": _TEXTS},
    "trino": {"jsonb": ("json",), "enum": _TEXTS, "mediumint": ("integer",)},
    "snowflake": {"jsonb": ("json",), "uuid": _TEXTS, "enum": _TEXTS, "inet": _TEXTS, "map": ("struct",)},
    "bigquery": {
        **dict.fromkeys(("uuid", "enum", "inet", "varchar", "char"), _TEXTS),
        "jsonb": ("json",),
        "real": ("double",),
    },
    "sqlserver": {**dict.fromkeys(("json", "jsonb"), ("json", *_TEXTS)), "enum": _TEXTS, "inet": _TEXTS},
}
# These engines have one size of integer and one of float, so a size cannot be held against them, or by them.
_ONE_SIZE = ("sqlite", "snowflake", "bigquery")
# The type of a SQLite column that declares none, such as a view's computed column.
ANY = "any"


@dataclass(frozen=True)
class SqlType:
    """A parsed type name. An unknown one keeps its own name, in lower case, and has no logical type."""

    name: str
    parameters: tuple[int, ...] = ()
    item: "SqlType | None" = None  # of an array, or a map's value
    fields: tuple[tuple[str, "SqlType"], ...] = ()  # of a struct, with their case

    @property
    def logical(self) -> str | None:
        return _LOGICAL.get(self.name)

    @property
    def is_text(self) -> bool:
        return self.name in _TEXTS

    @property
    def is_json(self) -> bool:
        return self.name in ("json", "jsonb")


UNSTATED = SqlType("unstated")


@cache
def parse_type(text: str, dialect: str | None = None) -> SqlType:
    return _parse(text.strip(), dialect or "", 0)


def _parse(text: str, dialect: str, depth: int) -> SqlType:
    if depth > _DEEPEST:
        return SqlType(text.lower())
    if array := re.search(r"(?<=.)(?:\[[0-9]*\]|\sarray)$", text, re.IGNORECASE):
        return SqlType("array", item=_parse(text[: array.start()].strip(), dialect, depth + 1))
    if nested := _WITH_MEMBERS.fullmatch(text):
        name, members = _CANONICAL[nested[1].lower()], _members(nested[2])
        if name == "struct":
            named = filter(None, (_name_and_type(member, dialect) for member in members))
            return SqlType(name, fields=tuple((key, _parse(rest, dialect, depth + 1)) for key, rest in named))
        return SqlType(name, item=_parse(members[-1], dialect, depth + 1) if name != "enum" and members else None)
    written = re.sub(r"\s(not null|collate\s.*)$", "", " ".join(text.lower().split()))
    parameters = re.search(r"\((.*)\)", written)
    name = " ".join(re.sub(r"\(.*\)", " ", written).replace('"', "").split())
    numbers = tuple(map(int, re.findall("-?[0-9]{1,18}", parameters[1]))) if parameters and name != "set" else ()
    return _mysql_type(name, numbers) if dialect == "mysql" else SqlType(_canonical(name, dialect), numbers)


_DEEPEST = 50
_WITH_MEMBERS = re.compile(r"(array|list|struct|row|record|object|map|enum)\s*[<(](.*)[>)]", re.IGNORECASE | re.DOTALL)
_QUOTED = r""""(?:[^"]|"")*"|`[^`]*`"""
_NAMED_MEMBER = re.compile(rf"({_QUOTED}|[^\s:(<]+)[\s:]+(.+)", re.DOTALL)


def _members(listed: str) -> list[str]:
    members, depth, start = [], 0, 0
    for token in re.finditer(rf"{_QUOTED}|'[^']*'|[(<>),]", listed):
        depth += (token[0] in "(<") - (token[0] in ">)")
        if token[0] == "," and depth == 0:
            members.append(listed[start : token.start()])
            start = token.end()
    return [member.strip() for member in (*members, listed[start:]) if member.strip()]


def _name_and_type(member: str, dialect: str) -> tuple[str, str] | None:
    if dialect == "trino" and member[0] != '"':
        # Its catalog does not quote a name with spaces, so the name ends where a known type starts.
        words = member.partition("(")[0].split(" ")[:_DEEPEST]
        for count in range(1, len(words)):
            if _canonical(" ".join(words[count:]).lower(), dialect) in _LOGICAL:
                name = " ".join(words[:count])
                return name, member[len(name) :].strip()
    found = _NAMED_MEMBER.fullmatch(member)
    return (_unquoted(found[1]), found[2]) if found else None


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name[0] in '"`' else name


def _canonical(name: str, dialect: str) -> str:
    own = _BY_ENGINE.get(dialect, {})
    if name in own:
        return own[name]
    usual = "interval" if name.startswith("interval ") else _CANONICAL.get(name, name)
    return usual if usual in _SPELLING_ONLY.get(dialect, ()) else own.get(usual, usual)


def _mysql_type(name: str, numbers: tuple[int, ...]) -> SqlType:
    canonical = _canonical(re.sub(" (unsigned|signed|zerofill)", "", name), "mysql")
    if (canonical, numbers) == ("tinyint", (1,)):
        return SqlType("boolean")
    if _LOGICAL.get(canonical) == "integer":
        # The number in `int(11)` is a display width.
        return SqlType("u" + canonical if re.search("unsigned|zerofill", name) else canonical)
    return SqlType(canonical, numbers)


def same_type(stated: SqlType, actual: SqlType) -> bool:
    """Parameters count only where the contract declares them and the engine keeps them."""
    if stated.name != actual.name:
        return False
    if stated.item and actual.item:
        return same_type(stated.item, actual.item)
    if stated.name == "numeric" and len(stated.parameters) == 1 and actual.parameters:
        return (*stated.parameters, 0) == actual.parameters
    return not stated.parameters or stated.parameters == actual.parameters


def fits_physical_type(stated: str, written_for: str, actual: SqlType, declared: str, engine: str) -> bool:
    """Whether a column of `engine`, declared as `declared`, has the type that a contract for `written_for` states."""
    promised = parse_type(stated, written_for)
    candidates = [actual, parse_type(declared, engine)]
    if actual.name == "enum":
        candidates += [SqlType("text"), SqlType("varchar")]
    return any(_fits(promised, written_for, candidate, engine) for candidate in candidates)


def _fits(stated: SqlType, written_for: str, actual: SqlType, engine: str) -> bool:
    if stated.name == actual.name and stated.item and actual.item:
        return _fits(stated.item, written_for, actual.item, engine)
    if stated.name == actual.name and stated.fields and actual.fields:
        members = {name.lower(): type_ for name, type_ in actual.fields}
        return len(stated.fields) == len(members) and all(
            name.lower() in members and _fits(type_, written_for, members[name.lower()], engine)
            for name, type_ in stated.fields
        )
    if actual.name in _STAND_INS.get(engine, {}).get(stated.name, ()) or (actual.name == ANY and stated.logical):
        return True
    if written_for != engine and _same_across(stated, written_for, actual, engine):
        return True
    if stated.name == "numeric":
        # SQLite enforces no precision, and BigQuery's plain NUMERIC has none to compare.
        kept = engine != "sqlite" and (engine != "bigquery" or bool(actual.parameters))
    else:
        # Between engines, lengths and the precision of times are not compared.
        kept = written_for == engine and engine not in ("duckdb", "sqlite")
        kept = kept and (engine != "snowflake" or stated.logical not in ("timestamp", "time"))
    return same_type(stated if kept else replace(stated, parameters=()), actual)


def _same_across(stated: SqlType, written_for: str, actual: SqlType, engine: str) -> bool:
    names = {stated.name, actual.name}
    if (stated.is_text and actual.is_text) or (stated.is_json and actual.is_json):
        return True
    if written_for == "snowflake" and stated.name == "numeric" and stated.parameters in ((), (38, 0)):
        return actual.logical == "integer"
    if written_for in _ONE_SIZE or engine in _ONE_SIZE:
        return stated.logical == actual.logical == "integer" or names == {"real", "double"}
    return False


def fits_logical_type(logical: str, actual: SqlType, standard: OdcsVersion = DEFAULT, engine: str = "") -> bool:
    if actual.name == ANY:
        return True
    if actual.is_json:
        # A Snowflake VARIANT holds scalars too, and a MariaDB JSON column is text.
        return (
            logical in ("object", "array", "map") or engine == "snowflake" or (engine, logical) == ("mysql", "string")
        )
    if engine == "sqlite" and actual.is_text and logical in ("date", "timestamp", "time", "object", "array", "map"):
        return True
    if engine in ("sqlite", "mysql") and actual.name == "boolean" and logical in ("integer", "number"):
        return True
    match logical:
        case "boolean" if engine == "sqlite":
            return actual.logical in ("boolean", "integer")
        case "number":
            return actual.logical in ("number", "integer")
        case "integer":
            return actual.logical == "integer" or (actual.name == "numeric" and actual.parameters[1:] == (0,))
        case "date" if not standard.has_time_types:
            # Before v3.1.0, `date` was the only logical type for times.
            return actual.logical in ("date", "timestamp", "time")
        case "map":
            return actual.logical == "object"
        case "vector":
            return actual.logical == "array" or actual.name == "vector"
    # A type that ODCS has no word for, such as a range or a geometry, is read as text.
    return (actual.logical or "string") == logical


def integer_range(type_: SqlType) -> range:
    bits = _BITS[type_.name.removeprefix("u")]
    return range(2**bits) if type_.name.startswith("u") else range(-(2 ** (bits - 1)), 2 ** (bits - 1))


def longest_text(type_: SqlType) -> int | None:
    """The 5 of `varchar(5)`."""
    return type_.parameters[0] if type_.is_text and type_.parameters and type_.parameters[0] >= 0 else None


def number_range(type_: SqlType) -> tuple[float, float]:
    """The least and the greatest value of an integer type. Any other has no ends."""
    whole = integer_range(type_) if type_.logical == "integer" else None
    return (whole[0], whole[-1]) if whole else (-math.inf, math.inf)
