"""Classifies a change of a column's type as widened, narrowed or changed."""

import re
from collections.abc import Iterator

from studio.contract import Column, Contract
from studio.contract.measures.base import Bump, Direction
from studio.contract.types.type_names import SqlType, integer_range, number_range, parse_type

_DEFAULT_TIME_PRECISION = (6,)
_LABEL = re.compile("'[^']*'")  # of an enum
# What a parsed type leaves out: a fixed array's length, a map's key type, a vector's element type, a geometry's shape.
_DETAIL = re.compile(r"\[([0-9]+)\]|\b(?:map|vector|geometry|geography)\s*[<(]\s*([a-z][\w ]*)", re.IGNORECASE)

TypeChange = tuple[Bump, Direction, str]


def type_changes(old: Contract, before: Column, new: Contract, after: Column) -> Iterator[TypeChange]:
    """Reports the physical type's change, or the logical type's if that calls for a larger bump."""
    found = []
    if before.physical_type != after.physical_type:
        first = parse_type(before.physical_type or "", old.dialect or new.dialect)
        second = parse_type(after.physical_type or "", new.dialect or old.dialect)
        labels = [set(_LABEL.findall(each.physical_type or "")) for each in (before, after)]
        details = [_details(each.physical_type or "", new.dialect or old.dialect) for each in (before, after)]
        wider = _fits(first, second) and labels[0] <= labels[1] and details[1] in ([], details[0])
        narrower = _fits(second, first) and labels[1] <= labels[0] and details[0] in ([], details[1])
        found += _classify(before.physical_type, after.physical_type, wider, narrower)
    was, now = before.logical_type, after.logical_type
    respelt = not old.standard.has_time_types and was == "date" and now in ("timestamp", "time")
    if was != now and not respelt:
        found += _classify(was, now, (was, now) == ("integer", "number"), (now, was) == ("integer", "number"))
    worst = Bump.largest(bump for bump, _, _ in found)
    yield from [each for each in found if each[0] is worst][:1]
    if before.options.get("timezone") != after.options.get("timezone"):
        yield from _classify(_zone_words(before), _zone_words(after), old_fits_new=False, new_fits_old=False)
    if before.timezone.removeprefix("Etc/") != after.timezone.removeprefix("Etc/"):
        yield Bump.MAJOR, Direction.NEUTRAL, f"time zone changed from {before.timezone} to {after.timezone}"


def _zone_words(column: Column) -> str | None:
    if (zoned := column.options.get("timezone")) is None:
        return None
    return "with a time zone" if zoned is True else "without a time zone"


def _details(written: str, dialect: str | None) -> list[str]:
    return [length or parse_type(name, dialect).name for length, name in _DETAIL.findall(written)]


def _classify(was: str | None, now: str | None, old_fits_new: bool, new_fits_old: bool) -> list[TypeChange]:
    if was is None:
        return [(Bump.MINOR, Direction.STRICTER, f"type stated as {now}")]
    if now is None:
        return [(Bump.MAJOR, Direction.LOOSER, f"type {was} no longer stated")]
    if old_fits_new and new_fits_old:
        return []
    verb = "widened" if old_fits_new else "narrowed" if new_fits_old else "changed"
    bump = Bump.MINOR if old_fits_new else Bump.MAJOR
    return [(bump, Direction.of(new_fits_old, old_fits_new), f"type {verb} from {was} to {now}")]


def _fits(inner: SqlType, outer: SqlType) -> bool:
    """Whether every value of `inner` is a value of `outer`, and of the same kind."""
    if inner.item or outer.item:
        return bool(inner.name == outer.name and inner.item and outer.item and _fits(inner.item, outer.item))
    if inner.fields and outer.fields:
        members = dict(outer.fields)
        return all(name in members and _fits(member, members[name]) for name, member in inner.fields)
    if inner.logical == "integer" and "year" not in (inner.name, outer.name):
        low, high = number_range(inner)
        if outer.logical == "integer":
            return low in (room := integer_range(outer)) and high in room
        return outer.name == "numeric" and _fits(SqlType("numeric", (len(str(high)), 0)), outer)
    if inner.is_text and outer.is_text:
        padded = outer.name == "char" and inner.name != "char"
        return not padded and (not outer.parameters or () < inner.parameters <= outer.parameters)
    if inner.name != outer.name:
        return (inner.name, outer.name) == ("real", "double")
    if inner.logical in ("timestamp", "time"):
        return (inner.parameters or _DEFAULT_TIME_PRECISION) <= (outer.parameters or _DEFAULT_TIME_PRECISION)
    if not (inner.parameters and outer.parameters):
        return not outer.parameters
    if inner.name == "numeric":
        (digits, scale, *_), (places, outer_scale, *_) = (*inner.parameters, 0), (*outer.parameters, 0)
        return scale <= outer_scale and digits - scale <= places - outer_scale
    return inner.parameters == outer.parameters or (inner.logical == "string" and inner.parameters < outer.parameters)
