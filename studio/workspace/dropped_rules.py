"""Dropped rules, and restoring their original text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from studio.contract import Contract, Rule
from studio.contract.measures import Field
from studio.contract.write.add_drop import add_rule, sla_elements, written_at
from studio.contract.write.placement import RULE_GROUPS
from studio.document import Document, KeyPath
from studio.document.values import ABSENT


class DroppedEntry(NamedTuple):
    """One YAML entry of a rule. Its holder is stored by name, since columns and tables may move."""

    holder: tuple[str | None, Field | None]  # a table and a column; neither is the contract itself
    origin: Document
    holder_path: KeyPath  # in the origin
    steps: KeyPath  # from the holder


@dataclass(frozen=True, eq=False)
class DroppedRule:
    rule: Rule
    entries: tuple[DroppedEntry, ...]
    # The text before and after, if this rule alone was dropped.
    alone: tuple[str, str] | None = None

    def restore(self, contract: Contract, document: Document) -> Document:
        """Put the old entries back among their old neighbours, comments and all."""
        if self.alone and document.text == self.alone[1]:
            return document.with_text(self.alone[0])
        homes = [_parent_path(contract, entry) for entry in self.entries]
        if not homes or any(
            home is None or _key_exists(document, home, entry) for home, entry in zip(homes, self.entries, strict=True)
        ):
            return add_rule(contract, self.rule, document)
        for home, entry in zip(homes, self.entries, strict=True):
            document = _restore_entry(document, home or (), entry)
        return document


def dropped_entries(contract: Contract, rule: Rule, earlier: dict[Any, list[DroppedEntry]]) -> tuple[DroppedEntry, ...]:
    """`earlier` has the entries dropped before, by holder. Sharing their origin preserves their order."""
    document, table = contract.document, contract.table(rule.table)
    if len(sla_elements(document, rule)) > 1:
        return ()
    entries = []
    for path in written_at(contract, rule, document):
        split = -2 if len(path) > 1 and path[-2] in (*RULE_GROUPS, "customProperties") else -1
        entry = DroppedEntry((None, None), document, path[:split], path[split:])
        if table and entry.holder_path:
            near = [table.fields[field] for field in rule.subject if field in table.fields]
            candidates = (column for columns in (near, table.fields.values()) for column in columns)
            on_table = entry.holder_path == table.path
            field = None if on_table else next((c.field for c in candidates if c.path == entry.holder_path), None)
            entry = entry._replace(holder=(rule.table, field))
        entries.append(
            next(filter(None, (_same_entry_in(older, entry) for older in earlier.get(entry.holder, ()))), entry)
        )
    return tuple(entries)


def _same_entry_in(older: DroppedEntry, entry: DroppedEntry) -> DroppedEntry | None:
    """The same entry in an older origin, if it is written there as it is now."""
    written = entry.origin.entry_text((*entry.holder_path, *entry.steps))
    group = older.origin.get((*older.holder_path, *entry.steps[:-1]))
    for step in range(len(group)) if isinstance(group, list) else [entry.steps[-1]]:
        steps = (*entry.steps[:-1], step)
        if written and older.origin.entry_text((*older.holder_path, *steps)) == written:
            return older._replace(steps=steps)
    return None


def _parent_path(contract: Contract, entry: DroppedEntry) -> KeyPath | None:
    name, field = entry.holder
    table = None if name is None else contract.table(name)
    element = table.fields.get(field) if table and field else table
    return () if name is None else element.path if element else None


def _key_exists(document: Document, home: KeyPath, entry: DroppedEntry) -> bool:
    return isinstance(entry.steps[-1], str) and document.get((*home, *entry.steps), ABSENT) is not ABSENT


def _restore_entry(document: Document, home: KeyPath, entry: DroppedEntry) -> Document:
    key, *inside = entry.steps
    old, path = (*entry.holder_path, key), (*home, key)
    if inside and document.get(path):
        return _copy_entry(document, path, entry.origin, old, inside[0])
    if document.get(path, ABSENT) is not ABSENT:
        document = document.remove(path)
    document = _copy_entry(document, home, entry.origin, entry.holder_path, key)
    # The whole list was copied, so remove the items that are still dropped.
    for step in reversed(_steps(entry.origin.get(old))) if inside else ():
        document = document if step == inside[0] else document.remove((*path, step))
    return document


def _copy_entry(
    document: Document, parent: KeyPath, origin: Document, old_parent: KeyPath, step: str | int
) -> Document:
    """Copy an entry in, below its nearest earlier sibling that still exists."""
    old, now = origin.get(old_parent), document.get(parent)
    if isinstance(step, int):
        above = next((now.index(item) + 1 for item in reversed(old[:step]) if item in now), 0)
        below = next((now.index(item) for item in old[step + 1 :] if item in now), len(now))
        # Items between the two have changed since, or are new.
        changed = sum(item not in now for item in old[:step]) if below > above else 0
        return document.copy_from(origin, (*old_parent, step), (*parent, min(above + changed, max(above, below))))
    keys = list(old)
    after = next((key for key in reversed(keys[: keys.index(step)]) if key in now), None)
    return document.copy_from(origin, (*old_parent, step), (*parent, step), after=after, before=next(iter(now), None))


def _steps(collection: Any) -> Sequence[str | int]:
    return list(collection) if isinstance(collection, dict) else range(len(collection))
