from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from studio.contract import Contract, Rule
from studio.contract.versions import OdcsVersion
from studio.document import Document, KeyPath
from studio.errors import EditRefused

Level = Literal["error", "warning"]
Edit = Callable[[Document], Document]


@dataclass(frozen=True)
class Fix:
    title: str  # what it does and whatever it had to choose, as in "rename `requird` to `required`"
    edit: Edit | None = None
    upgrade_to: OdcsVersion | None = None  # in place of an edit
    # A guess is applied only when the user asks for this one fix.
    guess: bool = False
    sets_aside: bool = False  # it only moves a foreign key to `customProperties`, which an upgrade may do unasked


@dataclass(frozen=True)
class Problem:
    file: Path | None
    line: int
    column: int
    level: Level
    code: str
    message: str
    path: KeyPath = ()
    fix: Fix | None = field(default=None, compare=False, repr=False)

    @classmethod
    def at(
        cls, document: Document, path: KeyPath, code: str, message: str, level: Level = "error", fix: Fix | None = None
    ) -> Problem:
        """At a key or a list item."""
        return cls(document.path, *document.position(path), level, code, message, path, fix)

    @classmethod
    def at_value(
        cls, document: Document, path: KeyPath, code: str, message: str, level: Level = "error", fix: Fix | None = None
    ) -> Problem:
        """At the value, where that is on the line of its key."""
        key, value = document.position(path), document.value_position(path)
        return cls(document.path, *(value if value.line == key.line else key), level, code, message, path, fix)

    @property
    def fixable(self) -> bool:
        """Whether `lint --fix` fixes it."""
        return self.fix is not None and not self.fix.guess

    def to_json(self) -> dict[str, Any]:
        fields = ("line", "column", "level", "code", "message", "fixable")
        return {"file": str(self.file) if self.file else None, **{name: getattr(self, name) for name in fields}}

    def __str__(self) -> str:
        return f"{self.file or 'contract'}:{self.line}:{self.column}: {self.level}: {self.message}"


def at_rule(
    contract: Contract, rule: Rule, code: str, message: str, *keys: str, level: Level = "error", fix: Fix | None = None
) -> Problem:
    """Returns a problem of a rule. `keys` lead from its entry to the line to report, as far as they exist."""
    document = contract.document
    return Problem(document.path, *document.position((*rule.path, *keys)), level, code, message, rule.path, fix)


def set_value_fix(path: KeyPath, value: Any, title: str, *, guess: bool = False) -> Fix:
    return Fix(title, lambda document: document.set(path, value), guess=guess)


def rename_fix(path: KeyPath, key: str, *, guess: bool = False) -> Fix:
    return Fix(f"rename `{path[-1]}` to `{key}`", lambda document: document.rename(path, key), guess=guess)


def next_item(document: Document, path: KeyPath) -> KeyPath:
    """Returns the path that an item appended to a list would have."""
    items = document.get(path) or []
    if not isinstance(items, list):
        raise EditRefused(f"`{path[-1]}` on line {document.position(path).line} must be made a list first.")
    return (*path, len(items))


def is_within(path: KeyPath, ancestor: KeyPath) -> bool:
    return path[: len(ancestor)] == ancestor


def prefixes(path: KeyPath) -> list[KeyPath]:
    """Returns the root, each ancestor, and the path itself."""
    return [path[:end] for end in range(len(path) + 1)]
