"""The account of an import or export: for each check, whether it was carried over, and if not, why."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from studio.contract import Contract, Rule, labels, wording
from studio.contract import measures as m
from studio.document import Document, KeyPath
from studio.errors import StudioError

_FEWEST_TO_GROUP = 5


class NotConvertible(StudioError):
    """The check or rule cannot be converted, for the reason in the message."""


class Fate(StrEnum):
    CARRIED = "carried over"
    CHANGED = "changed"
    CUSTOM = "kept as custom"
    LEFT_OUT = "left out"
    NOTE = "note"  # about something that is not a check


class Location(NamedTuple):
    document: Document
    path: KeyPath = ()

    def at(self, *steps: str | int) -> "Location":
        return Location(self.document, (*self.path, *steps))


@dataclass(frozen=True)
class AccountEntry:
    place: Location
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
    entries: list[AccountEntry] = field(default_factory=list)
    _refusals: dict[int, object] = field(default_factory=dict)

    def carried(self, rule: Rule, became: str = "") -> None:
        self._add(rule, Fate.CARRIED, "", became)

    def changed(self, rule: Rule, reason: str) -> None:
        self._add(rule, Fate.CHANGED, reason, "")

    def left_out(self, rule: Rule, reason: object) -> None:
        self._add(rule, Fate.LEFT_OUT, str(reason), "")

    def note(self, path: KeyPath, what: str, reason: str, fate: Fate = Fate.NOTE) -> None:
        self.entries.append(AccountEntry(Location(self.contract.document, path), what, fate, reason))

    def refuse(self, rule: Rule, reason: object) -> None:
        """Has `add_all_rules` leave this rule out."""
        self._refusals[id(rule)] = reason

    def add_all_rules(self) -> None:
        for rule in self.contract.rules:
            if id(rule) in self._refusals:
                self.left_out(rule, self._refusals[id(rule)])
            else:
                self.carried(rule)

    def add_checks(self, rules: list[Rule], write: Callable[[Rule], str], add_type: Callable[[Rule], None]) -> None:
        """Calls `write` once for each distinct rule, and `add_type` for each column type.

        `write` returns the other tool's name for the check. Either raises StudioError to leave the rule out.
        """
        written: dict[tuple[Rule, bool], str] = {}
        for rule in rules:
            try:
                if isinstance(rule.measure, m.ColumnType):
                    add_type(rule)
                    continue
                if (rule, rule.only_warns) not in written:
                    written[rule, rule.only_warns] = write(rule)
                self.carried(rule, written[rule, rule.only_warns])
            except StudioError as reason:
                self.left_out(rule, reason)

    def leave_out_contract_rules(self) -> None:
        for rule in self.contract.rules:
            if not rule.table:
                self.left_out(rule, getattr(rule.measure, "reason", "It is not about a table."))

    def _add(self, rule: Rule, fate: Fate, reason: str, became: str) -> None:
        what = f"{labels.subject(rule)}: {labels.describe(rule)}"
        self.entries.append(AccountEntry(Location(self.contract.document, rule.path), what, fate, reason, became, rule))


def reported(entries: Iterable[AccountEntry]) -> list[AccountEntry]:
    """Returns the entries that were not carried over exactly, by file and line."""
    return sorted((e for e in entries if e.fate is not Fate.CARRIED), key=lambda e: (str(e.file), e.line))


def report_lines(entries: Iterable[AccountEntry]) -> list[str]:
    """Returns a line for each reported entry. Many entries with the same reason share one line."""
    groups: dict[tuple[object, ...], list[AccountEntry]] = defaultdict(list)
    for entry in reported(entries):
        groups[entry.file, entry.fate, entry.reason].append(entry)
    lines: list[tuple[AccountEntry, str]] = []
    for first, *rest in groups.values():
        if len(rest) < _FEWEST_TO_GROUP:
            lines += [(entry, str(entry)) for entry in (first, *rest)]
        else:
            lines.append((first, f"{first} Likewise on lines {', '.join(str(entry.line) for entry in rest)}."))
    return [line for _, line in sorted(lines, key=lambda pair: (str(pair[0].file), pair[0].line))]


def is_exact(entries: Iterable[AccountEntry]) -> bool:
    return all(entry.fate in (Fate.CARRIED, Fate.NOTE) for entry in entries)


def summary(entries: Iterable[AccountEntry], noun: str) -> str:
    """Such as `12 checks: 11 carried over, 1 kept as custom.`"""
    counts: Counter[Fate] = Counter(entry.fate for entry in entries if entry.fate is not Fate.NOTE)
    fates = ", ".join(f"{counts[fate]:,} {fate}" for fate in Fate if counts[fate])
    return f"{wording.count(counts.total(), noun)}{': ' if fates else ''}{fates}."
