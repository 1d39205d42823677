"""Entries of `slaProperties` as rules."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from studio.contract import measures as m
from studio.contract.durations import read_duration
from studio.contract.mappings import items_of, text_of
from studio.contract.measures.calendar import EVERY_DAY
from studio.contract.model import Contract
from studio.contract.read.relationships import field_named
from studio.contract.rule import Rule, Spelling
from studio.contract.threshold import Threshold
from studio.contract.time_columns import holds_times
from studio.contract.wording import did_you_mean

_MEASURES: dict[str, type[m.Age]] = {
    "latency": m.Freshness,
    "ly": m.Freshness,
    "freshness": m.Freshness,
    "retention": m.Retention,
    "re": m.Retention,
}
_MOST_READINGS = 100
# Any name is allowed, but one this close is a promise that was meant to be checked.
_TYPING_SLIP = 0.85


def service_level_rules(contract: Contract) -> Iterator[Rule]:
    for path, entry in items_of(contract.settings, "slaProperties"):
        if not isinstance(entry, dict):
            broken = m.Broken("service level", "`slaProperties` must be a list of entries with `property` and `value`.")
            yield Rule("", broken, spelling=Spelling.DECLARATION, path=path)
            continue
        for rule in _rules(contract, entry):
            yield replace(
                rule,
                id=text_of(entry, "id"),
                description=text_of(entry, "description"),
                schedule=text_of(entry, "schedule"),
                spelling=Spelling.SLA,
                path=path,
            )


def level_meant_by(name: str) -> str | None:
    """The service level that this is a misspelling of."""
    close = difflib.get_close_matches(name.lower(), _MEASURES, n=1, cutoff=_TYPING_SLIP)
    return close[0] if close and name.lower() not in _MEASURES else None


def _frequency(field: m.Field, zone: str, entry: dict[str, Any]) -> m.Due:
    return m.Frequency.read(field, zone, entry.get("value"), text_of(entry, "unit"))


def _availability(field: m.Field, zone: str, entry: dict[str, Any]) -> m.Due:
    """The value gives the time, and a cron schedule the days. Another scheduler's says nothing of them."""
    schedule = (text_of(entry, "schedule") or "").split()
    if not schedule or (text_of(entry, "scheduler") or "cron").lower() != "cron":
        schedule = f"0 0 {EVERY_DAY}".split()
    extra = text_of(entry, "valueExt") or ""
    holidays = extra if re.match(r"(?i)except|holidays|[0-9]{2,4}-[0-9]", extra) else ""
    return m.Availability.read(field, zone, entry.get("value"), " ".join(schedule[2:]), holidays)


_BY_CALENDAR = {"frequency": _frequency, "fy": _frequency, "timeofavailability": _availability, "td": _availability}


def _rules(contract: Contract, entry: dict[str, Any]) -> Iterator[Rule]:
    if not (name := text_of(entry, "property")):
        yield Rule("", m.Broken("service level", "This service level needs a `property`, such as `latency`."))
        return
    measure = _MEASURES.get(name.lower())
    if meant := level_meant_by(name):
        reason = f"`{name}` is not a service level that can be checked. Did you mean `{meant}`?"
        yield Rule("", m.Broken(name, reason, ("property",)))
        return
    promise = " ".join(text for key in ("value", "unit", "element") if (text := text_of(entry, key)))
    elements = text_of(entry, "element") or text_of(contract.settings, "slaDefaultElement")
    if name.lower() in _BY_CALENDAR:
        yield from dict.fromkeys(_calendar_rule(contract, entry, each, promise) for each in (elements or "").split(","))
        return
    if measure is None:
        yield Rule("", m.Unchecked(name, f"No query can show `{name}`.{did_you_mean(name, _MEASURES)}", promise))
        return
    if not elements:
        yield Rule("", m.Broken(name, f"`{name}` needs an `element`, such as `orders.created_at`."))
        return
    for element in elements.split(","):
        table = ""
        try:
            table, field, timezone = _element(contract, element.strip())
            yield age_rule(table, measure(field, timezone), entry.get("value"), text_of(entry, "unit"))
        except ValueError as problem:
            yield Rule(table, m.Broken(name, str(problem)))


def _calendar_rule(contract: Contract, entry: dict[str, Any], element: str, promise: str) -> Rule:
    """The standard lets these be any words about any element, so one that cannot be read is no mistake."""
    name = text_of(entry, "property") or ""
    try:
        if not element.strip():
            raise ValueError("Give it an `element`, the time of each load.")
        table, field, timezone = _element(contract, element.strip())
        column = found.fields.get(field) if (found := contract.table(table)) else None
        if column is None or not holds_times(column, contract.dialect):
            raise ValueError("Its `element` is not a column that the contract lists as a date or a timestamp.")
        return Rule(table, _BY_CALENDAR[name.lower()](field, timezone, entry), unit="")
    except ValueError as problem:
        return Rule("", m.Unchecked(name, f"No query can show this `{name}`. {problem}", promise))


def age_rule(table: str, age: m.Age, value: Any, unit: str | None) -> Rule:
    """Raises ValueError unless the value and the unit are a length of time, or hold a variable."""
    if "${" in (length := " ".join(filter(None, [str(value), unit]))):
        reason = "Its length is a variable, which only a run fills in."
        return Rule(table, m.UnresolvedAge(age.kind, reason, f"{length} {age.field}", True, age, str(value), unit))
    amount, unit = read_duration(value, unit)
    # The standard does not say whether retention is a floor or a ceiling.
    severity = "warning" if isinstance(age, m.Retention) else None
    return Rule(table, age, Threshold("mustBeLessOrEqualTo", amount), unit, severity)


def _element(contract: Contract, element: str) -> tuple[str, m.Field, str]:
    """From `table.column`, with an optional schema before it and nested properties after it."""
    names = element.strip("/").split("/")[1::2] if element.lstrip("/").startswith("schema/") else element.split(".")
    if len(contract.tables) == 1 and (only := contract.tables[0]).column(names[0]) and not contract.table(names[0]):
        names.insert(0, only.physical_name)
    if len(names) == 1 and len(contract.tables) == 1 and (only.column(names[0]) or not contract.table(names[0])):
        names.insert(0, contract.tables[0].physical_name)
    if len(names) < 2:
        raise ValueError(f"The element `{element}` must name a table and a column, as in `orders.created_at`.")
    # A table's own name may hold dots.
    spans = [(start, end) for start in range(len(names) - 1) for end in range(len(names) - 1, start, -1)]
    for start, end in spans[:_MOST_READINGS]:
        if table := contract.table(".".join(names[start:end])):
            whole = table.column(".".join(names[end:]))
            field = whole.field if whole else field_named(table, tuple(names[end:]))
            return table.physical_name, field, table.fields[field].timezone if field in table.fields else "UTC"
    hint = did_you_mean(names[-2], (each.name for each in contract.tables))
    raise ValueError(f"The element `{element}` names no table of this contract.{hint}")
