"""The syntax tree of a YAML text. Offsets are relative to the parent, so two versions can share subtrees."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

KeyPath = tuple[str | int, ...]

BLOCK, FLOW, ALIAS = "block", "flow", "alias"
_GAP = re.compile(r"(?:\s+|#[^\r\n]*)*")
_GAP_AND_PROPERTIES = re.compile(r"(?:\s+|#[^\r\n]*|[&!]\S*)*")


class _MergeKey(str):
    """Tells `<<` from a quoted key with the same letters."""


MERGE = _MergeKey("<<")


class Node:
    """A scalar or an alias. Its text runs from its anchor or tag to its last character, without comments."""

    __slots__ = ("anchor", "size", "style", "value")

    def __init__(self, value: Any, size: int, style: str, anchor: str | None) -> None:
        self.value = value
        self.size = size
        self.style = style  # "" (plain), a quote, "|", ">", ALIAS, BLOCK or FLOW
        self.anchor = anchor  # for an alias, the anchor that it uses


class Collection(Node):
    """A mapping, or a list, which has no keys."""

    __slots__ = ("children", "key_sizes", "key_starts", "keys", "starts")

    def __init__(self, style: str, anchor: str | None) -> None:
        self.value, self.size, self.style, self.anchor = None, 0, style, anchor
        self.children: list[Node] = []
        self.starts: list[int] = []
        self.keys: list[str] = []
        self.key_starts: list[int] = []
        self.key_sizes: list[int] = []

    def index(self, step: str | int) -> int | None:
        """Returns the index of the entry with that key or index. Of a repeated key, the last counts."""
        if isinstance(self.value, list):
            return step if isinstance(step, int) and 0 <= step < len(self.children) else None
        for index in range(len(self.keys) - 1, -1, -1):
            if self.keys[index] == step and self.keys[index] is not MERGE:
                return index
        return None


class LocatedNode(NamedTuple):
    """A node at its offset in one text, as entry `rank` of its parent."""

    node: Node
    start: int
    parent: LocatedNode | None = None
    rank: int = 0

    @property
    def end(self) -> int:
        return self.start + self.node.size

    @property
    def collection(self) -> Collection:
        assert isinstance(self.node, Collection)
        return self.node

    @property
    def width(self) -> int:
        """How many entries it has."""
        return len(self.node.children) if isinstance(self.node, Collection) else 0

    @property
    def path(self) -> KeyPath:
        if self.parent is None:
            return ()
        keys = self.parent.collection.keys
        return (*self.parent.path, keys[self.rank] if keys else self.rank)

    def child(self, index: int) -> LocatedNode:
        node = self.collection
        return LocatedNode(node.children[index], self.start + node.starts[index], self, index)

    def step(self, step: str | int) -> LocatedNode | None:
        index = self.node.index(step) if isinstance(self.node, Collection) else None
        return None if index is None else self.child(index)

    def head(self, index: int, text: str) -> int:
        """Where an entry starts: at its key, at its dash, or at the item of a flow list."""
        node = self.collection
        if node.keys:
            return self.start + node.key_starts[index]
        if node.style == FLOW:
            return self.start + node.starts[index]
        if index == 0:
            return skip(_GAP_AND_PROPERTIES, text, self.start)
        return skip_gap(text, self.start + node.starts[index - 1] + node.children[index - 1].size)

    def key_end(self, index: int) -> int:
        return self.start + self.collection.key_starts[index] + self.collection.key_sizes[index]

    def walk(self) -> Iterator[LocatedNode]:
        """Itself and all below it, in the order of the text. Aliases are not followed."""
        yield self
        for index in range(self.width):
            yield from self.child(index).walk()


def mapping_value(node: Collection) -> dict[str, Any]:
    """Own keys win over merged ones, and earlier merges over later ones."""
    value: dict[str, Any] = {}
    for key, child in zip(node.keys, node.children, strict=True):
        if key is not MERGE:
            value[key] = child.value
            continue
        for defaults in child.value if isinstance(child.value, list) else [child.value]:
            if not isinstance(defaults, dict):
                raise ValueError("`<<` merges mappings only")
            value.update({name: item for name, item in defaults.items() if name not in value})
    return value


def skip(pattern: re.Pattern[str], text: str, offset: int) -> int:
    found = pattern.match(text, offset)
    return found.end() if found else offset


def skip_gap(text: str, offset: int) -> int:
    """The next offset that is neither space nor comment."""
    return skip(_GAP, text, offset)
