"""Type names: their aliases, and the logical type that each stands for."""

import re
from dataclasses import dataclass
from functools import cache

# Logical type, then each canonical name with its aliases.
_TYPES = {
    "string": {
        "varchar": "character varying, char varying, nvarchar, varchar2, nvarchar2",
        "char": "character, bpchar, nchar",
        "text": "string, clob, ntext, tinytext, mediumtext, longtext, citext, name",
        "uuid": "uniqueidentifier",
        "enum": "",
        "bytea": "blob, binary, varbinary, bytes, tinyblob, mediumblob, longblob",
        "interval": "",
        "inet": "",
        "cidr": "",
        "macaddr": "",
        "xml": "",
        "bit": "",
        "varbit": "bit varying",
    },
    "integer": {
        "tinyint": "int1",
        "smallint": "int2, smallserial, short, int16",
        "mediumint": "",
        "integer": "int, int4, serial, int32",
        "bigint": "int8, bigserial, long, int64",
        "hugeint": "int128",
        "utinyint": "uint8",
        "usmallint": "uint16",
        "uinteger": "uint32",
        "ubigint": "uint64",
        "uhugeint": "uint128",
    },
    "number": {
        "numeric": "decimal, dec, number, bignumeric",
        "real": "float4, float32",
        "double": "double precision, float8, float64, float",
        "money": "",
    },
    "boolean": {"boolean": "bool"},
    "date": {"date": ""},
    "timestamp": {
        "timestamp": "timestamp without time zone, timestamp_ntz, datetime, datetime2, timestamp_s, timestamp_ms, "
        "timestamp_ns",
        "timestamptz": "timestamp with time zone, timestamp_tz, timestamp_ltz, datetimeoffset",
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
}
_LOGICAL = {name: logical for logical, names in _TYPES.items() for name in names}
# Names that an engine gives another meaning, or treats as one type.
_BY_ENGINE = {"duckdb": {"float": "real", "varchar": "text", "char": "text", "jsonb": "json"}}


@dataclass(frozen=True)
class SqlType:
    """A parsed type name. An unknown one keeps its own name, in lower case, and has no logical type."""

    name: str
    parameters: tuple[int, ...] = ()
    item: "SqlType | None" = None

    @property
    def logical(self) -> str | None:
        return _LOGICAL.get(self.name)

    @property
    def is_text(self) -> bool:
        return self.name in ("varchar", "char", "text")

    @property
    def is_json(self) -> bool:
        return self.name in ("json", "jsonb")


@cache
def parse_type(text: str, dialect: str | None = None) -> SqlType:
    written = " ".join(text.lower().split())
    if array := re.fullmatch(r"(.+?) ?(?:\[[0-9]*\]| array)|(?:array|list) ?[<(](.+)[>)]", written):
        return SqlType("array", item=parse_type(array[1] or array[2], dialect))
    if nested := re.match(r"(struct|row|record|object|map|enum) ?[<(]", written):
        return SqlType(_CANONICAL[nested[1]])
    parameters = re.search(r"\(([^)]*)\)", written)
    name = " ".join(re.sub(r"\([^)]*\)", " ", written).replace('"', "").split())
    own = _BY_ENGINE.get(dialect or "", {})
    canonical = own.get(name) or _CANONICAL.get(name, name)
    numbers = tuple(map(int, re.findall("-?[0-9]+", parameters[1]))) if parameters else ()
    return SqlType(own.get(canonical, canonical), numbers)


def same_type(stated: SqlType, actual: SqlType) -> bool:
    """Parameters count only where the contract declares them and the engine keeps them."""
    if stated.name != actual.name:
        return False
    if stated.item and actual.item:
        return same_type(stated.item, actual.item)
    if stated.name == "numeric" and len(stated.parameters) == 1 and actual.parameters:
        return (*stated.parameters, 0) == actual.parameters
    return not stated.parameters or stated.parameters == actual.parameters


def fits_logical_type(logical: str, actual: SqlType, api_version: str = "") -> bool:
    if actual.is_json:
        return logical in ("object", "array", "map")
    match logical:
        case "number":
            return actual.logical in ("number", "integer")
        case "integer":
            return actual.logical == "integer" or (actual.name == "numeric" and actual.parameters[1:] == (0,))
        case "date" if api_version.startswith("v3.0"):
            # Before v3.1.0, `date` was the only logical type for times.
            return actual.logical in ("date", "timestamp", "time")
        case "map":
            return actual.logical == "object"
        case "vector":
            return actual.logical == "array" or actual.name == "vector"
    # A type that ODCS has no word for, such as a range or a geometry, is read as text.
    return (actual.logical or "string") == logical
