"""The one type of a column, resolved from its logical type, physical type and options.

Files, streams, exports and SQL without a database all start here, and only map the result to their own storage.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal

from studio.contract.fields import Comparison
from studio.contract.mappings import is_number, text_of
from studio.contract.measures import ITEMS, Field
from studio.contract.model import Contract
from studio.contract.tables import Column, Table
from studio.contract.types.date_patterns import date_regex
from studio.contract.types.type_names import UNSTATED, SqlType, fits_logical_type, integer_range, parse_type
from studio.contract.types.value_formats import ISO_DAY, NUMBER_FORMATS, TIME_TYPES, iso_pattern
from studio.contract.versions import OdcsVersion
from studio.engines import engine_named

# JSON values of mixed types, each read as its text. A draft writes this as the physical type of a string.
MIXED = SqlType("variant")
# A double holds every number of up to 15 digits, and every whole number below 2^53.
FLOAT_DIGITS, FLOAT_WHOLE = 15, 2**53
# Where a double would round a number whose digits count, they are kept beside it in this type.
EXACT_NUMBER = SqlType("numeric", (38, 18))

_WIDEST = {"string": "text", "integer": "bigint", "number": "numeric", "timestamp": "timestamptz", "object": "struct"}
_WIDEST |= {"vector": "array", **{name: name for name in ("boolean", "date", "time", "array", "map")}}


@dataclass(frozen=True)
class ResolvedType:
    type: SqlType  # of a value: the physical type if it is a case of the logical one, else the widest such case
    physical: SqlType | None = None  # None unless the contract states one that we know
    timezone: str = "UTC"  # of a time without an offset
    zoned: bool | None = None  # whether a time must have an offset, or must not
    date_pattern: str | None = None  # a `format` such as dd/MM/yyyy
    any_time: bool = False  # in ODCS v3.0, `date` stood for timestamps too

    @property
    def stored(self) -> SqlType:
        """As a table has it, which may keep a date as text or an array as JSON."""
        return self.physical or self.type

    def iso_spelling(self, day: str = ISO_DAY) -> str:
        """The pattern of a date or a time that has no `format`, without anchors."""
        kinds = ("timestamp", "date") if self.any_time else (self.type.logical or "",)
        return "|".join(iso_pattern(kind, self.zoned, day) for kind in kinds)

    @property
    def keeps_every_digit(self) -> bool:
        """Whether a fraction of more than 15 digits counts as written. A plain `number` is a whole one or a float."""
        return self.type == self.physical and self.type.name == "numeric" and _digits(self.type) > FLOAT_DIGITS


def resolve_type(column: Column, contract: Contract, engine: str | None = None) -> ResolvedType:
    """`engine` says what a type name means in a contract that has no server."""
    stated = parse_type(column.physical_type or UNSTATED.name, contract.dialect or engine)
    physical = stated if stated.logical else None
    logical = column.logical_type if column.logical_type in _WIDEST else None
    if logical is None and column.children and (physical is None or physical.is_json):
        logical = "array" if column.children[-1].field.steps[-1] is ITEMS else "object"
    zoned = zoned if isinstance(zoned := column.options.get("timezone"), bool) else None
    found = ResolvedType(physical or UNSTATED, physical, column.timezone, zoned, _date_pattern(column))
    if logical is None or (physical and _narrows(physical, logical, contract.standard)):
        return found
    is_mixed = (column.physical_type or "").lower() == MIXED.name and not engine_named(contract.dialect).has_variant
    if logical == "string" and is_mixed:
        return replace(found, type=MIXED)
    if logical == "date" and not contract.standard.has_time_types and physical is None:
        return replace(found, type=SqlType("timestamptz"), any_time=True)
    if logical == "timestamp" and zoned is False:
        return replace(found, type=SqlType("timestamp"))
    return replace(found, type=_wide_enough(column) if logical == "integer" else widest_type(logical))


def resolve_types(table: Table | None, contract: Contract) -> dict[Field, ResolvedType]:
    return {field: resolve_type(column, contract) for field, column in table.fields.items()} if table else {}


def widest_type(logical: str) -> SqlType:
    return SqlType(_WIDEST.get(logical, UNSTATED.name))


def decimal_size(type_: SqlType) -> tuple[int, int] | None:
    """The digits and the decimal places of a `numeric` that states them."""
    digits, places = (*type_.parameters, 0, 0)[:2]
    return (digits, places) if type_.name == "numeric" and 0 <= places <= digits <= 38 and digits else None


def number_bounds(type_: SqlType) -> list[tuple[Comparison, Decimal]]:
    """The range of a number's type. None is needed for a double, or for a `numeric` of no stated size."""
    if size := decimal_size(type_):
        most = 10 ** (size[0] - size[1])
        return [(">", Decimal(-most)), ("<", Decimal(most))]
    if type_.logical == "integer":
        return [(">=", Decimal(integer_range(type_)[0])), ("<=", Decimal(integer_range(type_)[-1]))]
    largest = Decimal(str(NUMBER_FORMATS["f32"][1]))
    return [(">=", -largest), ("<=", largest)] if type_.name == "real" else []


def _digits(type_: SqlType) -> float:
    return size[0] if (size := decimal_size(type_)) else float("inf")


def _narrows(physical: SqlType, logical: str, standard: OdcsVersion) -> bool:
    counts_from_epoch = logical in TIME_TYPES and physical.logical == "integer"
    return not physical.is_json and (counts_from_epoch or fits_logical_type(logical, physical, standard))


def _wide_enough(column: Column) -> SqlType:
    """64 bits, unless the column's format or bounds reach further."""
    bounds = [bound for key in ("minimum", "maximum") if is_number(bound := column.options.get(key, ""))]
    ends = [*NUMBER_FORMATS.get(text_of(column.options, "format") or "", ()), *bounds]
    for type_ in map(SqlType, ("bigint", "hugeint", "uhugeint")):
        if all(integer_range(type_)[0] <= end <= integer_range(type_)[-1] for end in ends):
            return type_
    return SqlType("hugeint")


def _date_pattern(column: Column) -> str | None:
    if pattern := text_of(column.options, "format"):
        with suppress(ValueError):
            date_regex(pattern)
            return pattern
    return None
