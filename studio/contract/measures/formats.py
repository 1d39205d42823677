from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from studio.contract.fields import Field
from studio.contract.measures.base import Fault, Measure, ValueMeasure, with_fields
from studio.contract.measures.forms import Form
from studio.contract.measures.not_run import Broken, Unchecked
from studio.contract.tables import Column, Table
from studio.contract.types.type_names import SqlType, number_range
from studio.contract.types.value_formats import NUMBER_FORMATS, NUMBER_TYPES, OPEN_FORMATS, TEXT_FORMATS, format_fault
from studio.contract.variables import has_variables
from studio.contract.versions import OdcsVersion
from studio.errors import EditRefused

_NOUNS = {"email": "an email address", "uuid": "a UUID", "uri": "a URI", "url": "a URL", "hostname": "a host name"}
_NOUNS |= {"ipv4": "an IPv4 address", "ipv6": "an IPv6 address"}


@with_fields
class Format(ValueMeasure):
    """A named format of text (`email`) or of numbers (`u8`), or the date pattern of a text column."""

    kind = noun = "format"
    option_keys = ("format",)
    form_order = 4
    topic = "pattern"
    name: str
    logical_type: str = "string"

    @property
    def logical_types(self) -> tuple[str, ...]:
        return (self.logical_type,)

    def fault(self) -> Fault | None:
        fault = None if has_variables(self.name) else format_fault(self.name, self.logical_type)
        return Fault("unknown-format", fault, level="warning") if fault else None

    def _implies(self, other: Measure) -> bool:
        if not isinstance(other, Format):
            return False
        numeric = self.name in NUMBER_FORMATS and other.name in NUMBER_FORMATS
        return other._holds(*NUMBER_FORMATS[self.name]) if numeric else self.name == other.name

    def takes_every_value(self, type_: SqlType, logical: str | None) -> bool:
        return self.name in NUMBER_FORMATS and self._holds(*number_range(type_))

    def _holds(self, low: float, high: float) -> bool:
        return NUMBER_FORMATS[self.name][0] <= low and high <= NUMBER_FORMATS[self.name][1]

    @property
    def promise(self) -> str:
        return f"format {self.name}"

    @property
    def good_value(self) -> str:
        return _NOUNS.get(self.name, f"in the format {self.name}")

    @property
    def position(self) -> str:
        return self.name

    @classmethod
    def from_option(cls, column: Column, key: str, value: Any) -> Measure | None:
        return format_measure(column.field, value, column.logical_type or "string") if isinstance(value, str) else None

    def as_options(self, standard: OdcsVersion) -> dict[str, Any]:
        return {"format": self.name}

    def as_metric(self, table: Table) -> dict[str, Any] | None:
        pattern = TEXT_FORMATS.get(self.name) if self.logical_type == "string" else None
        return {"metric": "invalidValues", "arguments": {"pattern": pattern}} if pattern else None

    def as_conditions(self, dialect: str | None) -> list[str]:
        ends = NUMBER_FORMATS.get(self.name)
        return [f"{{property}} NOT BETWEEN {ends[0]} AND {ends[1]}"] if ends else []

    @classmethod
    def from_condition(cls, condition: str, column: Column | None) -> Iterable[Measure]:
        if column and " NOT BETWEEN " in condition:
            yield from (cls(column.field, name, column.logical_type or "string") for name in NUMBER_FORMATS)

    @classmethod
    def forms(cls) -> dict[str, Form]:
        return {"format": Form("Has a format", _typed_format, "Format", "email, uuid, uri …")}

    def as_form(self) -> tuple[str, str] | None:
        return ("format", self.name) if self.name in TEXT_FORMATS or self.name in NUMBER_FORMATS else None


def format_measure(field: Field, name: str, logical_type: str) -> Measure:
    """On text the standard allows any name, so one that is unknown is an error only if it looks like a slip."""
    if "${" in name or (fault := format_fault(name, logical_type)) is None:
        return Format(field, name, logical_type)
    # A digit makes it another format, as in `uuid4`, not a slip.
    close = None if name[-1:].isdigit() else get_close_matches(name.lower(), TEXT_FORMATS, n=1, cutoff=0.8)
    if close:
        return Broken("format", f"`{name}` is not a known format. Did you mean `{close[0]}`?")
    if logical_type != "string":
        return Broken("format", fault)
    return Unchecked("format", fault, name, meant_to_run=name not in OPEN_FORMATS)


def _typed_format(column: Column, text: str) -> Measure:
    logical = column.logical_type if column.logical_type in NUMBER_TYPES else None
    starts = {"integer": "iu", "number": "f"}.get(logical or "")
    known = [name for name in NUMBER_FORMATS if name[0] in starts] if starts else list(TEXT_FORMATS)
    if text.strip() not in known:
        raise EditRefused(f"Choose a format from: {', '.join(known)}.")
    return Format(column.field, text.strip(), logical or "string")
