"""Type names: their aliases, the logical type that each stands for, and what matches across engines."""

import math
import re
from dataclasses import dataclass, replace
from functools import cache

from studio.contract.versions import DEFAULT, OdcsVersion
from studio.engines import Engine, engine_named
from studio.engines.base import TEXTS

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
_BITS = {"tinyint": 8, "smallint": 16, "year": 16, "mediumint": 24, "integer": 32, "bigint": 64, "hugeint": 128}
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
        return self.name in TEXTS

    @property
    def is_json(self) -> bool:
        return self.name in ("json", "jsonb")


UNSTATED = SqlType("unstated")


@cache
def parse_type(text: str, dialect: str | None = None) -> SqlType:
    return _parse(text.strip(), engine_named(dialect), 0)


def _parse(text: str, engine: Engine, depth: int) -> SqlType:
    if depth > _DEEPEST:
        return SqlType(text.lower())
    if array := re.search(r"(?<=.)(?:\[[0-9]*\]|\sarray)$", text, re.IGNORECASE):
        return SqlType("array", item=_parse(text[: array.start()].strip(), engine, depth + 1))
    if nested := _WITH_MEMBERS.fullmatch(text):
        name, members = _CANONICAL[nested[1].lower()], _members(nested[2])
        if name == "struct":
            named = filter(None, (_name_and_type(member, engine) for member in members))
            return SqlType(name, fields=tuple((key, _parse(rest, engine, depth + 1)) for key, rest in named))
        return SqlType(name, item=_parse(members[-1], engine, depth + 1) if name != "enum" and members else None)
    written = re.sub(r"\s(not null|collate\s.*)$", "", " ".join(text.lower().split()))
    parameters = re.search(r"\((.*)\)", written)
    name = " ".join(re.sub(r"\(.*\)", " ", written).replace('"', "").split())
    numbers = tuple(map(int, re.findall("-?[0-9]{1,18}", parameters[1]))) if parameters and name != "set" else ()
    name, numbers = engine.read_type(name, numbers)
    return SqlType(_canonical(name, engine), numbers)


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


def _name_and_type(member: str, engine: Engine) -> tuple[str, str] | None:
    if not engine.quotes_member_names and member[0] != '"':
        # A name may have spaces, so it ends where a known type starts.
        words = member.partition("(")[0].split(" ")[:_DEEPEST]
        for count in range(1, len(words)):
            if _canonical(" ".join(words[count:]).lower(), engine) in _LOGICAL:
                name = " ".join(words[:count])
                return name, member[len(name) :].strip()
    found = _NAMED_MEMBER.fullmatch(member)
    return (_unquoted(found[1]), found[2]) if found else None


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name[0] in '"`' else name


def _canonical(name: str, engine: Engine) -> str:
    own = engine.type_aliases
    if name in own:
        return own[name]
    usual = "interval" if name.startswith("interval ") else _CANONICAL.get(name, name)
    return usual if usual in engine.spelling_only else own.get(usual, usual)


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
    if actual.name in engine_named(engine).stand_ins.get(stated.name, ()) or (actual.name == ANY and stated.logical):
        return True
    if written_for != engine and _same_across(stated, written_for, actual, engine):
        return True
    # Between engines, lengths and the precision of times are not compared.
    comparable = stated.name == "numeric" or written_for == engine
    kept = comparable and engine_named(engine).keeps_parameters(stated.name, actual.parameters)
    return same_type(stated if kept else replace(stated, parameters=()), actual)


def _same_across(stated: SqlType, written_for: str, actual: SqlType, engine: str) -> bool:
    names = {stated.name, actual.name}
    if (stated.is_text and actual.is_text) or (stated.is_json and actual.is_json):
        return True
    if stated.name == "numeric" and stated.parameters in engine_named(written_for).whole_numerics:
        return actual.logical == "integer"
    if engine_named(written_for).has_one_number_size or engine_named(engine).has_one_number_size:
        return stated.logical == actual.logical == "integer" or names == {"real", "double"}
    return False


def fits_logical_type(logical: str, actual: SqlType, standard: OdcsVersion = DEFAULT, engine: str = "") -> bool:
    facts = engine_named(engine)
    family = "integer" if actual.logical == "integer" else actual.name
    if actual.name == ANY or logical in facts.also_holds.get(family, ()):
        return True
    if actual.is_json:
        return logical in ("object", "array", "map") or facts.has_variant
    match logical:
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
