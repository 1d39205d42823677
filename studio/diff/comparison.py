"""Compares two versions of a contract or a folder, and checks the version number against the changes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from semver import Version

from studio.contract import Contract, read_contract
from studio.contract.discovery import FileKind, recognise
from studio.contract.durations import read_duration
from studio.contract.mappings import entries_of, mapping_of, text_of
from studio.contract.measures.base import Bump, Direction
from studio.contract.wording import amount, count
from studio.diff.change import Change
from studio.diff.contract_changes import find_changes
from studio.diff.rule_pairs import pair
from studio.document import Document
from studio.errors import StudioError

_MAY_BE_DELETED = ("deprecated", "retired")
_NOTICE = re.compile(r"notice|noticeperiod|(change|breakingchange|deprecation)notice(period)?")


@dataclass(frozen=True)
class ContractDiff:
    """`old` is None for a new contract, and `new` for a deleted one."""

    old: Contract | None = field(repr=False)
    new: Contract | None = field(repr=False)
    changes: tuple[Change, ...]
    errors: tuple[str, ...] = ()  # stricter rules that could not be tried on the database

    @property
    def contract(self) -> Contract:
        contract = self.new or self.old
        assert contract
        return contract

    @property
    def bump(self) -> Bump:
        return Bump.largest(change.bump for change in self.changes)

    @property
    def next_version(self) -> str | None:
        """The lowest version that the changes allow."""
        return next_version(self.old.version, self.bump) if self.old and self.new else None

    @property
    def too_low(self) -> bool:
        """A deleted contract has no version left to raise, so it must have given notice by its status."""
        if self.old and self.new:
            return not is_high_enough(self.old.version, self.new.version, self.bump)
        return self.old is not None and str(self.old.settings.get("status")).lower() not in _MAY_BE_DELETED

    @property
    def consumers(self) -> list[str]:
        """Those to tell: nobody, when only wording changed."""
        if all(change.only_wording for change in self.changes):
            return []
        return list(dict.fromkeys(name for side in (self.old, self.new) if side for name in consumers(side)))

    @property
    def notice_period(self) -> str | None:
        """The old version's, which is what was promised, or else the new one's."""
        return next(filter(None, (notice_period(side) for side in (self.old, self.new) if side)), None)

    @property
    def verdict(self) -> str:
        if self.old is None:
            return "This contract is new."
        if self.new is None:
            return "This contract was deleted" + (" without being deprecated first." if self.too_low else ".")
        was, now = self.old.version or "no version", self.new.version or "no version"
        if not self.changes:
            return f"No change in meaning, but {now} is below {was}." if self.too_low else "No change in meaning."
        called = f"A {self.bump} change from {was}"
        if not self.too_low:
            return f"{called}; {now} covers it."
        return f"{called} calls for {self.next_version or 'a new version'}; the file says {now}."

    @property
    def whom_to_tell(self) -> str | None:
        """Such as `Tell finance. The notice period is 30 d.`"""
        period = self.notice_period if self.consumers or self.bump is Bump.MAJOR else None
        parts = [self.consumers and f"Tell {', '.join(self.consumers)}.", period and f"The notice period is {period}."]
        return " ".join(part for part in parts if part) or None

    def to_json(self) -> dict[str, Any]:
        path = self.contract.document.path
        return {
            "contract": self.contract.id or self.contract.name,
            "file": path.as_posix() if path else None,
            "bump": self.bump.value,
            "old_version": self.old.version if self.old else None,
            "new_version": self.new.version if self.new else None,
            "next_version": self.next_version,
            "too_low": self.too_low,
            "consumers": self.consumers,
            "notice_period": self.notice_period,
            "errors": list(self.errors),
        }

    def __str__(self) -> str:
        width = min(max((len(change.subject) for change in self.changes), default=0), 40)
        lines = [f"  {c.bump:<5}  {c.direction:<8}  {c.subject:<{width}}  {c.message}" for c in self.changes]
        ending = [*(f"! {error}" for error in self.errors), f"{'✗' if self.too_low else '✓'} {self.verdict}"]
        title = str(self.contract.document.path or self.contract.name)
        return "\n".join([title, *lines, *ending, *filter(None, [self.whom_to_tell])])


@dataclass(frozen=True)
class Diff:
    """The contracts whose text differs, out of `compared`."""

    contracts: tuple[ContractDiff, ...]
    compared: int

    @property
    def bump(self) -> Bump:
        return Bump.largest(each.bump for each in self.contracts)

    @property
    def changes(self) -> list[Change]:
        return [change for each in self.contracts for change in each.changes]

    @property
    def too_low(self) -> bool:
        return any(each.too_low for each in self.contracts)

    @property
    def consumers(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.contracts for name in each.consumers))

    @property
    def errors(self) -> list[str]:
        return [error for each in self.contracts for error in each.errors]

    @property
    def summary(self) -> str:
        found = f"{count(len(self.changes), 'change')} ({self.bump})" if self.changes else "No change"
        return f"{found} in {count(self.compared, 'contract')}."

    def to_json(self) -> dict[str, Any]:
        changes = [
            {**change.to_json(), "contract": each.contract.id or each.contract.name}
            for each in self.contracts
            for change in each.changes
        ]
        return {"bump": self.bump.value, "changes": changes, "contracts": [each.to_json() for each in self.contracts]}

    def __str__(self) -> str:
        alone = self.compared == 1 and self.contracts
        return "\n\n".join([*map(str, self.contracts), *([] if alone else [self.summary])])


def compare_contracts(old: Contract | None, new: Contract | None) -> ContractDiff:
    if old and new:
        return ContractDiff(old, new, find_changes(old, new))
    if old:
        return ContractDiff(old, None, (Change(None, None, Bump.MAJOR, Direction.LOOSER, "contract deleted"),))
    return ContractDiff(None, new, (Change(None, None, Bump.MINOR, Direction.NEUTRAL, "contract added"),))


def compare_documents(old: Document | None, new: Document | None) -> Diff:
    sides = [
        readable_contract(document, side) if document else None
        for document, side in ((old, "old file"), (new, "new file"))
    ]
    return Diff((compare_contracts(*sides),), 1)


def compare_folders(old: dict[str, Document], new: dict[str, Document]) -> Diff:
    """Each side maps file names to documents. A moved file is matched by its id."""
    same = {name for name in old.keys() & new.keys() if old[name].text == new[name].text}
    paired = pair(
        [file for file in old.items() if file[0] not in same],
        [file for file in new.items() if file[0] not in same],
        lambda file: (file[0], str(file[1].get(("id",)))),
        lambda file: str(file[1].get(("id",)) or "") or None,
        lambda file: file[0],
    )
    sides: Sequence[tuple[Document | None, Document | None]] = [
        *((before, after) for (_, before), (_, after) in paired.pairs),
        *((before, None) for _, before in paired.only_first),
        *((None, after) for _, after in paired.only_second),
    ]
    found = tuple(each for before, after in sides for each in compare_documents(before, after).contracts)
    return Diff(found, len(new) + len(paired.only_first))


def readable_contract(document: Document, side: str) -> Contract:
    """Raises if the file is not a contract, which would otherwise look as if every rule had been removed or added."""
    name = f"the {side} {document.path or ''}".rstrip()
    if error := document.error:
        raise StudioError(f"Cannot read {name}, line {error.position.line}: {error.message}")
    if (kind := recognise(document.data)) is not FileKind.CONTRACT:
        raise StudioError(f"Cannot read {name}: it is {kind}.")
    return read_contract(document)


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


def read_version(text: str | None) -> Version | None:
    """`1.2`, `3` and `v1.2.0` are read too."""
    try:
        return Version.parse((text or "").strip().removeprefix("v"), optional_minor_and_patch=True)
    except ValueError:
        return None


def next_version(old: str | None, bump: Bump) -> str | None:
    """None when the old one is not a semantic version. The release that a pre-release leads to may be enough."""
    version = read_version(old)
    if old is None or version is None:
        return None
    if bump is Bump.NONE:
        return old
    return ("v" if old.strip().startswith("v") else "") + str(version.next_version(bump.value))


def is_high_enough(old: str | None, new: str | None, bump: Bump) -> bool:
    """A pre-release of the version that is called for will do."""
    before, after, needed = read_version(old), read_version(new), read_version(next_version(old, bump))
    if before is None or needed is None:
        # Versions such as dates have no parts to bump, so any other one will do.
        return bump is Bump.NONE or new not in (old, None)
    if after is None or after < before:
        return False
    return bump is Bump.NONE or (after > before and after.finalize_version() >= needed)
