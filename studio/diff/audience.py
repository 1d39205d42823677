"""Reads a contract's consumers and its notice period."""

import re

from studio.contract import Contract
from studio.contract.durations import read_duration
from studio.contract.mappings import entries_of, mapping_of, text_of
from studio.contract.wording import amount

_NOTICE = re.compile(r"notice|noticeperiod|(change|breakingchange|deprecation)notice(period)?")


def consumers(contract: Contract) -> list[str]:
    """Team members in that role, and those that a custom property `consumers` lists."""
    names = list(contract.consumers)
    for _, entry in entries_of(contract.settings, "customProperties"):
        if (text_of(entry, "property") or "").lower() in ("consumer", "consumers"):
            value = entry.get("value")
            for item in value if isinstance(value, list) else value.split(",") if isinstance(value, str) else [value]:
                names.append((text_of(item, "name") or "") if isinstance(item, dict) else str(item or "").strip())
    return list(dict.fromkeys(filter(None, names)))


def notice_period(contract: Contract) -> str | None:
    """From a service level or a custom property named `noticePeriod`, or much like it."""
    settings = contract.settings
    entries = [
        *entries_of(settings, "slaProperties"),
        *entries_of(settings, "customProperties"),
        *entries_of(mapping_of(settings, "description"), "customProperties"),
    ]
    for _, entry in entries:
        if _NOTICE.fullmatch(re.sub("[^a-z]", "", (text_of(entry, "property") or "").lower())):
            try:
                return amount(*read_duration(entry.get("value"), text_of(entry, "unit")))
            except ValueError:
                return " ".join(filter(None, (text_of(entry, "value"), text_of(entry, "unit")))) or None
    return None
