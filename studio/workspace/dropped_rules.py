"""A dropped rule, and the way back to the bytes that it had."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from studio.contract import Contract, Rule
from studio.contract.measures import Field
from studio.contract.write.add_drop import add_rule, sla_elements, written_at
from studio.contract.write.placement import RULE_GROUPS
from studio.document import Document, KeyPath
from studio.document.values import ABSENT


class Part(NamedTuple):
    """One entry of a rule's text. Its holder goes by name, since columns and tables may move."""

    holder: tuple[str | None, Field | None]  # a table and a column; neither is the contract itself
    origin: Document
    holder_path: KeyPath  # in the origin
    steps: KeyPath  # from the holder


@dataclass(frozen=True, eq=False)
class Dropped:
    rule: Rule
    parts: tuple[Part, ...]
    # The text before and after, if this rule alone was dropped.
    alone: tuple[str, str] | None = None

    def restore(self, contract: Contract, document: Document) -> Document:
        """Put the old entries back among their old neighbours, comments and all."""
        if self.alone and document.text == self.alone[1]:
            return document.with_text(self.alone[0])
        homes = [_home(contract, part) for part in self.parts]
        if not homes or any(
            home is None or _taken(document, home, part) for home, part in zip(homes, self.parts, strict=True)
        ):
            return add_rule(contract, self.rule, document)
        for home, part in zip(homes, self.parts, strict=True):
            document = _put_back(document, home or (), part)
        return document


def parts_of(contract: Contract, rule: Rule, earlier: dict[Any, list[Part]]) -> tuple[Part, ...]:
    """`earlier` has the parts that are out already, by holder. Sharing their origin keeps the order among them."""
    document, table = contract.document, contract.table(rule.table)
    if len(sla_elements(document, rule)) > 1:
        return ()
    parts = []
    for path in written_at(contract, rule, document):
        split = -2 if len(path) > 1 and path[-2] in (*RULE_GROUPS, "customProperties") else -1
        part = Part((None, None), document, path[:split], path[split:])
        if table and part.holder_path:
            near = [table.fields[field] for field in rule.subject if field in table.fields]
            candidates = (column for columns in (near, table.fields.values()) for column in columns)
            on_table = part.holder_path == table.path
            field = None if on_table else next((c.field for c in candidates if c.path == part.holder_path), None)
            part = part._replace(holder=(rule.table, field))
        parts.append(next(filter(None, (_as_in(older, part) for older in earlier.get(part.holder, ()))), part))
    return tuple(parts)


def _as_in(older: Part, part: Part) -> Part | None:
    """The same entry in an older origin, if it is written there as it is now."""
    written = part.origin.entry_text((*part.holder_path, *part.steps))
    group = older.origin.get((*older.holder_path, *part.steps[:-1]))
    for step in range(len(group)) if isinstance(group, list) else [part.steps[-1]]:
        steps = (*part.steps[:-1], step)
        if written and older.origin.entry_text((*older.holder_path, *steps)) == written:
            return older._replace(steps=steps)
    return None


def _home(contract: Contract, part: Part) -> KeyPath | None:
    name, field = part.holder
    table = None if name is None else contract.table(name)
    element = table.fields.get(field) if table and field else table
    return () if name is None else element.path if element else None


def _taken(document: Document, home: KeyPath, part: Part) -> bool:
    return isinstance(part.steps[-1], str) and document.get((*home, *part.steps), ABSENT) is not ABSENT


def _put_back(document: Document, home: KeyPath, part: Part) -> Document:
    key, *inside = part.steps
    old, path = (*part.holder_path, key), (*home, key)
    if inside and document.get(path):
        return _copied(document, path, part.origin, old, inside[0])
    if document.get(path, ABSENT) is not ABSENT:
        document = document.remove(path)
    document = _copied(document, home, part.origin, part.holder_path, key)
    # The list came back whole, and the others in it are still dropped.
    for step in reversed(_steps(part.origin.get(old))) if inside else ():
        document = document if step == inside[0] else document.remove((*path, step))
    return document


def _copied(document: Document, parent: KeyPath, origin: Document, old_parent: KeyPath, step: str | int) -> Document:
    """Below the nearest entry that stood above it and is still there."""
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
