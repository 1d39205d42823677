"""The tables, columns and checks that an importer has found, before they become a contract."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from studio.contract import Rule
from studio.contract import measures as m
from studio.document import Document
from studio.formats.account import AccountEntry, Fate, Location, NotConvertible
from studio.sources import match_name

LocatedMapping = tuple[Location, dict[str, Any]]
COMPARES_NULL_KEYS = "It also compared keys that hold a null; the contract leaves those rows out."


class Disabled(Exception):
    """The check is switched off in its own tool."""


@dataclass
class FoundCheck:
    """One check of the other tool. Without rules, it is kept as written in a `custom` rule."""

    place: Location
    title: str
    table: str
    column: str | None
    written: Any
    rules: list[Rule] = field(default_factory=list)
    fate: Fate = Fate.CARRIED
    reason: str = ""
    # How the other tool treats nulls differently, which matters unless the columns are required.
    null_difference: str | None = None

    def keep_as_custom(self, reason: object) -> None:
        self.rules, self.fate, self.reason = [], Fate.CUSTOM, str(reason)

    @property
    def entry(self) -> AccountEntry:
        subject = ".".join(name for name in (self.table, self.column) if name)
        return AccountEntry(self.place, f"{subject}: {self.title}", self.fate, self.reason)


@dataclass
class FoundTable:
    """A table. Its `settings` and those of its columns are ODCS keys, without names and rules."""

    name: str
    place: Location
    settings: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, dict[str, Any]] = field(default_factory=dict)
    members: dict[m.Field, dict[str, Any]] = field(default_factory=dict)  # of nested columns

    def column(self, name: str) -> str:
        """Returns the declared name of a column, and declares it if only a check names it."""
        known = match_name(name, self.columns) or name
        self.columns.setdefault(known, {})
        return known


@dataclass
class Outline:
    """What will become one contract: the tables and checks of one database schema."""

    name: str
    engine: str  # the tool, as a `custom` rule names it
    schema: str | None = None
    # True for dbt's custom schemas, which it puts after the target's own.
    schema_is_suffix: bool = False
    description: str | None = None
    server: dict[str, Any] | None = None  # its `servers` entry, when there is a database
    owners: list[str] = field(default_factory=list)
    tables: dict[str, FoundTable] = field(default_factory=dict)
    checks: list[FoundCheck] = field(default_factory=list)

    @property
    def rules(self) -> list[Rule]:
        return [rule for check in self.checks for rule in check.rules]

    @contextmanager
    def adding(self, check: FoundCheck) -> Iterator[FoundCheck]:
        """Adds a check, whose rules the block sets. If the block raises NotConvertible, the check is kept as custom."""
        self.checks.append(check)
        try:
            yield check
        except Disabled:
            check.fate, check.reason = Fate.LEFT_OUT, f"It is disabled in {self.engine}."
        except NotConvertible as reason:
            check.keep_as_custom(reason)

    def table(self, name: str, place: Location) -> FoundTable:
        return self.tables.setdefault(name, FoundTable(name, place))

    def declare_parent_keys(self) -> None:
        """People list only the columns that they test, and a relationship needs its parent's key listed too."""
        for measure in (rule.measure for rule in self.rules):
            if isinstance(measure, m.Orphans) and not measure.parent_schema:
                parent = self.tables.get(match_name(measure.parent, self.tables) or "")
                if parent and parent.columns:
                    for key in measure.parent_columns:
                        parent.column(key)


@dataclass
class FoundSchemas:
    """The result of reading the files: an outline for each schema, and notes on all else."""

    outlines: dict[str | None, Outline] = field(default_factory=dict)  # by schema
    notes: list[AccountEntry] = field(default_factory=list)

    def note_repeated_keys(self, document: Document) -> None:
        for path, _, first in document.duplicate_keys:
            reason = f"This key repeats that on line {first.line}, and YAML ignores the earlier one. Join the two."
            self.leave_out(Location(document, path), f"the earlier `{path[-1]}`", reason)

    def note(self, place: Location, what: str, reason: str) -> None:
        self.notes.append(AccountEntry(place, what, Fate.NOTE, reason))

    def leave_out(self, place: Location, what: str, reason: str) -> None:
        self.notes.append(AccountEntry(place, what, Fate.LEFT_OUT, reason))

    def named_items(self, holder: dict[str, Any], key: str, place: Location) -> list[LocatedMapping]:
        """Returns the items of a list that have a `name`. Any other item is reported, since it may hold checks."""
        named = []
        for at, item in listed(holder, key, place):
            if isinstance(item, dict) and isinstance(item.get("name"), str | int) and str(item["name"]).strip():
                named.append((at, item))
            else:
                self.leave_out(at, f"an item of `{key}`", "It has no `name`.")
        return named


class CheckOptions:
    """A check's settings, each read once. `finish` refuses any left unread, since it might change the meaning."""

    def __init__(self, values: dict[str, Any]) -> None:
        self._unread = {key: value for key, value in values.items() if value is not None}

    def __contains__(self, key: str) -> bool:
        return key in self._unread

    def take(self, key: str, kind: Any = object, default: Any = None) -> Any:
        value = self._unread.pop(key, None)
        if value is not None and not isinstance(value, kind):
            raise NotConvertible(f"`{key}` cannot be `{value}`.")
        return default if value is None else value

    def need(self, key: str, kind: Any = object) -> Any:
        if key not in self:
            raise NotConvertible(f"It has no `{key}`.")
        return self.take(key, kind)

    def drop(self, *keys: str) -> None:
        for key in keys:
            self._unread.pop(key, None)

    def finish(self) -> None:
        if self._unread:
            raise NotConvertible(f"ODCS has no form for its `{next(iter(self._unread))}`.")


def listed(holder: dict[str, Any], key: str, place: Location) -> list[tuple[Location, Any]]:
    """Returns the items of a list with their locations. A lone value counts as one item, so that it is not lost."""
    items = holder.get(key)
    if isinstance(items, list):
        return [(place.at(key, index), item) for index, item in enumerate(items)]
    return [] if items is None else [(place.at(key), items)]
