"""The account of an import or export: for each check, whether it was carried over, and if not, why."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from studio.contract import Contract, Rule, labels, wording
from studio.document import Document, KeyPath
from studio.errors import StudioError

_FEWEST_TO_GROUP = 5


class NoForm(StudioError):
    """The check or rule cannot be converted, for the reason in the message."""


class Fate(StrEnum):
    CARRIED = "carried over"
    CHANGED = "changed"
    CUSTOM = "kept as custom"
    LEFT_OUT = "left out"
    NOTE = "note"  # about something that is not a check


class Place(NamedTuple):
    document: Document
    path: KeyPath = ()

    def at(self, *steps: str | int) -> "Place":
        return Place(self.document, (*self.path, *steps))


@dataclass(frozen=True)
class Entry:
    place: Place
    what: str
    fate: Fate = Fate.CARRIED
    reason: str = ""
    became: str = ""  # what the other tool calls it
    rule: Rule | None = None  # in an export

    @property
    def file(self) -> Path | None:
        return self.place.document.path

    @property
    def line(self) -> int:
        return self.place.document.position(self.place.path).line

    def __str__(self) -> str:
        reason = f". {self.reason}" if self.reason else ""
        return f"{self.file or 'contract'}:{self.line}: {self.fate}: {self.what}{reason}"


@dataclass
class Account:
    """Collects the entries of an export."""

    contract: Contract
    entries: list[Entry] = field(default_factory=list)

    def carried(self, rule: Rule, became: str = "") -> None:
        self._add(rule, Fate.CARRIED, "", became)

    def changed(self, rule: Rule, reason: str) -> None:
        self._add(rule, Fate.CHANGED, reason, "")

    def left_out(self, rule: Rule, reason: object) -> None:
        self._add(rule, Fate.LEFT_OUT, str(reason), "")

    def note(self, path: KeyPath, what: str, reason: str, fate: Fate = Fate.NOTE) -> None:
        self.entries.append(Entry(Place(self.contract.document, path), what, fate, reason))

    def _add(self, rule: Rule, fate: Fate, reason: str, became: str) -> None:
        what = f"{labels.subject(rule)}: {labels.describe(rule)}"
        self.entries.append(Entry(Place(self.contract.document, rule.path), what, fate, reason, became, rule))


def reported(entries: Iterable[Entry]) -> list[Entry]:
    """Returns the entries that were not carried over exactly, by file and line."""
    return sorted((e for e in entries if e.fate is not Fate.CARRIED), key=lambda e: (str(e.file), e.line))


def report_lines(entries: Iterable[Entry]) -> list[str]:
    """Returns a line for each reported entry. Many entries with the same reason share one line."""
    groups: dict[tuple[object, ...], list[Entry]] = defaultdict(list)
    for entry in reported(entries):
        groups[entry.file, entry.fate, entry.reason].append(entry)
    lines: list[tuple[Entry, str]] = []
    for first, *rest in groups.values():
        if len(rest) < _FEWEST_TO_GROUP:
            lines += [(entry, str(entry)) for entry in (first, *rest)]
        else:
            lines.append((first, f"{first} Likewise on lines {', '.join(str(entry.line) for entry in rest)}."))
    return [line for _, line in sorted(lines, key=lambda pair: (str(pair[0].file), pair[0].line))]


def is_exact(entries: Iterable[Entry]) -> bool:
    return all(entry.fate in (Fate.CARRIED, Fate.NOTE) for entry in entries)


def summary(entries: Iterable[Entry], noun: str) -> str:
    """Such as `12 checks: 11 carried over, 1 kept as custom.`"""
    counts: Counter[Fate] = Counter(entry.fate for entry in entries if entry.fate is not Fate.NOTE)
    fates = ", ".join(f"{counts[fate]:,} {fate}" for fate in Fate if counts[fate])
    return f"{wording.count(counts.total(), noun)}{': ' if fates else ''}{fates}."
