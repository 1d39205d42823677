"""`Document`: immutable YAML text, with its data, positions, edits and saving."""

from __future__ import annotations

import os
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import studio.document.edits as edits
from studio.document.files import read_text, write_text
from studio.document.fragments import block
from studio.document.layout import EntryLines, Unspliceable
from studio.document.lines import TextPosition, line_starts
from studio.document.moves import copy, move
from studio.document.parse import BOM, ParsedText, parse
from studio.document.reparse import reparse
from studio.document.syntax_errors import YamlError
from studio.document.tree import BLOCK, MERGE, KeyPath, LocatedNode
from studio.document.values import ABSENT, dotted, matches_node, plain, value_at
from studio.errors import ChangedOnDisk, EditRefused, StudioError


class DuplicateKey(NamedTuple):
    """A key that its mapping already has. The last one's value is the one that counts."""

    path: KeyPath
    position: TextPosition
    first: TextPosition


@dataclass(frozen=True, repr=False)
class Document:
    """Edits return a new document, and re-read only the entries that they touch, so they are cheap to chain."""

    text: str
    path: Path | None = None
    # What each file held when it was last read or written, shared by all edits of one document.
    on_disk: dict[Path, str] = field(default_factory=dict, compare=False)
    # The parse of a similar text, from which this one is parsed incrementally.
    similar: ParsedText | None = field(default=None, compare=False)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Document:
        file = Path(path)
        text = read_text(file, limited=True)
        return cls(text, file, {file.resolve(): text})

    @classmethod
    def from_data(cls, data: Any, path: Path | None = None) -> Document:
        return cls(block(plain(data)), path)

    def __repr__(self) -> str:
        return f"<Document {self.path or 'unsaved'}>"

    @cached_property
    def parsed(self) -> ParsedText:
        if self.similar is None:
            return parse(self.text.removeprefix(BOM))
        return reparse(self.similar, self.text.removeprefix(BOM))

    @property
    def data(self) -> Any:
        """Plain dicts, lists and scalars, which other documents share and nobody may change. None if broken."""
        return self.parsed.data

    @property
    def error(self) -> YamlError | None:
        return self.parsed.error

    def require_valid_yaml(self) -> Document:
        """Returns the document, or raises its syntax error with the file and line."""
        if error := self.error:
            raise StudioError(f"{self.path or 'contract'}:{error.position.line}: {error.message}")
        return self

    @cached_property
    def duplicate_keys(self) -> list[DuplicateKey]:
        root, found = self.parsed.root, []
        for place in root.walk() if root and self.parsed.may_repeat_keys else ():
            first: dict[str, int] = {}
            for index, key in enumerate(place.collection.keys if place.width else ()):
                if key is not MERGE and first.setdefault(key, index) != index:
                    positions = (self._position(place.head(rank, self.parsed.text)) for rank in (index, first[key]))
                    found.append(DuplicateKey((*place.path, key), *positions))
        return sorted(found, key=lambda duplicate: duplicate.position)

    def get(self, path: KeyPath, default: Any = None) -> Any:
        return value_at(self.data, path, default)

    def position(self, path: KeyPath) -> TextPosition:
        """Where the key or the list item starts, or its nearest ancestor that is in the text."""
        place = self._nearest(path)[0]
        if place is None:
            return _TOP
        return self._position(_start(place.parent, place.rank) if place.parent else place.start)

    def value_position(self, path: KeyPath) -> TextPosition:
        place = self._nearest(path)[0]
        return self._position(place.start) if place else _TOP

    def written(self, path: KeyPath) -> str | None:
        """Returns a value's source text, such as `1.10`. None if it is absent or comes from an alias above it."""
        place, exact = self._nearest(path)
        return self.parsed.text[place.start : place.end] if place and exact else None

    def entry_text(self, path: KeyPath) -> str | None:
        """The lines of an entry, with the comments that describe it. Between brackets, only its value."""
        place, exact = self._nearest(path)
        if not (place and exact and place.parent and place.parent.node.style == BLOCK):
            return self.written(path)
        entry = EntryLines(self.parsed.text, place.parent, place.rank)
        return entry.text[entry.top : entry.bottom].rstrip("\r\n")

    def path_at(self, line: int) -> KeyPath:
        """The deepest entry that starts on or before the line."""
        place, starts = self.parsed.root, self._line_starts
        end = starts[line] if line < len(starts) else len(self.parsed.text) + 1
        while place and (count := bisect_left(range(place.width), end, key=partial(_start, place))):
            place = place.child(count - 1)
        return place.path if place else ()

    def with_text(self, text: str) -> Document:
        if text == self.text:
            return self
        read = self.__dict__.get("parsed")
        return Document(text, self.path, self.on_disk, read if read and read.root else self.similar)

    def set(self, path: KeyPath, value: Any, *, after: str | None = None, before: str | None = None) -> Document:
        """Replace a value, or add a key and any missing parents, last or beside the key `after` or `before`.

        A mapping or list that replaces another changes only the entries that differ.
        """
        # `table = document.get(path); table["name"] = …; document.set(path, table)` has changed the data in place.
        document = self if self._data_is_intact(path) else Document(self.text, self.path, self.on_disk)
        return document._edited(edits.set_value, path, plain(value), after, before)

    def insert(self, path: KeyPath, value: Any) -> Document:
        """Put an item into a list, at the index that ends the path. A missing list is created."""
        return self._edited(edits.insert, path, plain(value))

    def append(self, path: KeyPath, value: Any) -> Document:
        items = self.get(path)
        return self.insert((*path, len(items) if isinstance(items, list) else 0), value)

    def remove(self, path: KeyPath) -> Document:
        """Take out an entry, with the comments that describe it."""
        return self._edited(edits.remove, path)

    def remove_shadowed(self, path: KeyPath) -> Document:
        """Take out all but the last copy of a repeated key."""
        return self._edited(edits.without_shadowed, path)

    def rename(self, path: KeyPath, new_key: str) -> Document:
        return self._edited(edits.rename, path, new_key)

    def move(self, path: KeyPath, new_path: KeyPath, *, after: str | None = None) -> Document:
        """Move an entry, with its text and comments. `new_path` is where it is found afterwards."""
        return self._edited(move, path, tuple(new_path), after)

    def copy_from(
        self, origin: Document, old_path: KeyPath, path: KeyPath, *, after: str | None = None, before: str | None = None
    ) -> Document:
        """Add an entry of another document, with its text and comments."""
        return self._edited(copy, path, origin.parsed, old_path, after, before)

    def save(self, path: str | os.PathLike[str] | None = None) -> Document:
        """Write the text, and return the document at its new path. Changes that others made are never overwritten."""
        file = Path(path) if path else self.path
        if file is None:
            raise StudioError("This document has no file yet. Pass a path to save it.")
        known = self.on_disk.get(file.resolve())
        if known is None and self.on_disk and not path and not (file.is_absolute() or file.exists()):
            raise StudioError(f"{file} was opened from another working folder. Pass the path to save it to.")
        if (known is not None or not path) and file.exists() and read_text(file) not in (known, self.text):
            raise ChangedOnDisk(f"{file} changed on disk, so it was not overwritten. Choose another path to keep both.")
        write_text(file, self.text)
        self.on_disk[file.resolve()] = self.text
        return self if file == self.path else Document(self.text, file, self.on_disk, self.__dict__.get("parsed"))

    @cached_property
    def _line_starts(self) -> list[int]:
        return line_starts(self.parsed.text)

    def _position(self, offset: int) -> TextPosition:
        line = bisect_right(self._line_starts, offset)
        return TextPosition(line, offset - self._line_starts[line - 1] + 1)

    def _nearest(self, path: KeyPath) -> tuple[LocatedNode | None, bool]:
        place = self.parsed.root
        for step in path:
            if place is None or (child := place.step(step)) is None:
                return place, False
            place = child
        return place, True

    def _data_is_intact(self, path: KeyPath) -> bool:
        if (value := self.get(path, ABSENT)) is ABSENT:
            return True
        place, exact = self._nearest(path)
        return bool(place and exact and matches_node(place.node, value))

    def _edited(self, edit: Callable[..., ParsedText], path: KeyPath, *arguments: Any) -> Document:
        if isinstance(path, str):
            raise EditRefused(f"A path is a tuple of keys and indexes, such as {(path,)!r}.")
        if self.error:
            raise EditRefused("Fix the YAML first: it cannot be edited while it does not parse.")
        # The splices know two line endings, and classic Mac OS had a third.
        returns_only = "\n" not in self.text and "\r" in self.text
        parsed = parse(self.parsed.text.replace("\r", "\n")) if returns_only else self.parsed
        try:
            edited = edit(parsed, tuple(path), *arguments)
        except Unspliceable:
            message = f"{dotted(path)} cannot be changed without changing something else. Edit the YAML."
            raise EditRefused(message) from None
        text = edited.text.replace("\n", "\r") if returns_only else edited.text
        text = BOM + text if self.text.startswith(BOM) else text
        return self if text == self.text else Document(text, self.path, self.on_disk, None if returns_only else edited)


_TOP = TextPosition(1, 1)


def _start(parent: LocatedNode, index: int) -> int:
    node = parent.collection
    return parent.start + (node.key_starts or node.starts)[index]
