"""The immutable text that every edit is a splice into."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from yaml import MappingNode, SequenceNode

from studio.document.files import read_text, write_text
from studio.document.parse import BOM, KeyPath, Parse, Position, YamlError, entry, parse
from studio.errors import ChangedOnDisk, EditRefused, StudioError

if TYPE_CHECKING:
    from studio.document.splice import Splicer

_REMOVED = object()


@dataclass(frozen=True, repr=False)
class Document:
    text: str
    path: Path | None = None
    # What each file held when it was last read or written, shared by all edits of one document.
    on_disk: dict[Path, str] = field(default_factory=dict, compare=False)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Document:
        file = Path(path)
        text = read_text(file)
        return cls(text, file, {file.resolve(): text})

    @classmethod
    def from_data(cls, data: Any, path: Path | None = None) -> Document:
        from studio.document.fragments import block

        return cls(block(data), path)

    def __repr__(self) -> str:
        return f"<Document {self.path or 'unsaved'}>"

    @cached_property
    def parsed(self) -> Parse:
        return parse(self.text)

    @property
    def data(self) -> Any:
        """Plain dicts, lists and scalars; None while the YAML is broken."""
        return self.parsed.data

    @property
    def error(self) -> YamlError | None:
        return self.parsed.error

    def get(self, path: KeyPath, default: Any = None) -> Any:
        value = self.data
        for step in path:
            if not _holds(value, step):
                return default
            value = value[step]
        return value

    def position(self, path: KeyPath) -> Position:
        """Where the entry starts, or its nearest ancestor that is in the text."""
        start = node = self.parsed.root
        for step in path:
            if (found := entry(node, step)) is None:
                break
            start, node = found
        return Position(start.start_mark.line + 1, start.start_mark.column + 1) if start else Position(1, 1)

    def path_at(self, line: int) -> KeyPath:
        """The deepest entry that starts on or before the line."""
        path: list[str | int] = []
        node = self.parsed.root
        while isinstance(node, MappingNode | SequenceNode):
            if isinstance(node, MappingNode):
                entries = [(key.value, key, value) for key, value in node.value]
            else:
                entries = [(index, item, item) for index, item in enumerate(node.value)]
            before = [candidate for candidate in entries if candidate[1].start_mark.line < line]
            if not before:
                break
            step, _, node = before[-1]
            path.append(step)
        return tuple(path)

    def with_text(self, text: str) -> Document:
        return self if text == self.text else Document(text, self.path, self.on_disk)

    def set(self, path: KeyPath, value: Any, *, after: str | None = None) -> Document:
        """Replace a value, or add a key and any missing parents. A new key goes last, or below the key `after`."""
        parent = self.get(path[:-1])
        if _holds(parent, path[-1]):
            return self._spliced(path, value, lambda splicer: splicer.replace(path, value))
        key = path[-1]
        if isinstance(key, int):
            return self.insert(path, value)
        if not parent and len(path) > 1:
            return self.set(path[:-1], {key: value}, after=after)
        if not isinstance(parent, dict):
            raise EditRefused(f"Cannot add `{key}`: the place for it is not a mapping.")
        index = list(parent).index(after) + 1 if after in parent else len(parent)
        return self._spliced(path, value, lambda splicer: splicer.add(path[:-1], index, {key: value}))

    def insert(self, path: KeyPath, value: Any) -> Document:
        """Put an item into a list, at the index that ends the path. A missing list is created."""
        items, index = self.get(path[:-1]) or [], path[-1]
        if not isinstance(items, list) or not isinstance(index, int) or not 0 <= index <= len(items):
            raise EditRefused(f"Cannot insert at {_dotted(path)}: there is no such place in a list.")
        if not items:
            return self.set(path[:-1], [value])
        intended = [*items[:index], value, *items[index:]]
        return self._spliced(path[:-1], intended, lambda splicer: splicer.add(path[:-1], index, [value]))

    def append(self, path: KeyPath, value: Any) -> Document:
        return self.insert((*path, len(self.get(path) or [])), value)

    def remove(self, path: KeyPath) -> Document:
        if not path or not _holds(self.get(path[:-1]), path[-1]):
            raise EditRefused(f"Cannot remove {_dotted(path)}: it is not there.")
        return self._spliced(path, _REMOVED, lambda splicer: splicer.remove(path))

    def save(self, path: str | os.PathLike[str] | None = None) -> Document:
        """Write the text, and return the document at its new path. Changes that others made are never overwritten."""
        file = Path(path) if path else self.path
        if file is None:
            raise StudioError("This document has no file yet. Pass a path to save it.")
        known = self.on_disk.get(file.resolve())
        if (known is not None or not path) and file.exists() and read_text(file) not in (known, self.text):
            raise ChangedOnDisk(f"{file} changed on disk since it was opened, so it was not overwritten.")
        write_text(file, self.text)
        self.on_disk[file.resolve()] = self.text
        return self if file == self.path else Document(self.text, file, self.on_disk)

    def _spliced(self, path: KeyPath, value: Any, splice: Callable[[Splicer], str]) -> Document:
        from studio.document.splice import Splicer

        if self.parsed.root is None:
            raise EditRefused("Fix the YAML first: it cannot be edited while it does not parse.")
        body = self.text.removeprefix(BOM)
        try:
            edited = self.with_text(self.text.removesuffix(body) + splice(Splicer(body, self.parsed.root)))
        except (LookupError, ValueError):
            edited = None
        if edited is None or edited.error or edited.data != _changed(self.data, path, value):
            raise EditRefused(f"{_dotted(path)} cannot be changed without changing something else. Edit the YAML.")
        return edited


def _holds(collection: Any, step: str | int) -> bool:
    if isinstance(collection, dict):
        return step in collection
    return isinstance(collection, list) and isinstance(step, int) and 0 <= step < len(collection)


def _changed(data: Any, path: KeyPath, value: Any) -> Any:
    copy = data.copy()
    if len(path) > 1:
        copy[path[0]] = _changed(data[path[0]], path[1:], value)
    elif value is _REMOVED:
        del copy[path[0]]
    else:
        copy[path[0]] = value
    return copy


def _dotted(path: KeyPath) -> str:
    return "`" + ".".join(map(str, path)) + "`"
