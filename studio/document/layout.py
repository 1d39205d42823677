"""Finds the lines of a collection's entry: its own, and the comments that describe it.

The text here always ends with a line break.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from studio.document.lines import line_end, line_start, next_line
from studio.document.tree import LocatedNode, skip

_COLON = re.compile(r"[ \t]*:")
_BLANK_LINES = re.compile(r"(?:[ \t]*\r?\n)*")
_COMMENT_LINE = re.compile(r"(?:[ \t]*\r?\n)*([ \t]*)#[^\n]*\n")


class Unspliceable(Exception):
    """The edit cannot be made in place, as with rare syntax such as `? key`."""


@dataclass(frozen=True)
class EntryLines:
    text: str
    parent: LocatedNode
    index: int

    @cached_property
    def value(self) -> LocatedNode:
        return self.parent.child(self.index)

    @cached_property
    def head(self) -> int:
        return self.parent.head(self.index, self.text)

    @cached_property
    def margin(self) -> str:
        """The text before it on its line."""
        return self.text[line_start(self.text, self.head) : self.head]

    @property
    def starts_line(self) -> bool:
        return not self.margin.strip(" \t")

    @property
    def is_last(self) -> bool:
        return self.index == self.parent.width - 1

    @property
    def newline(self) -> str:
        return "\r\n" if self.text.startswith("\r\n", line_end(self.text, self.head)) else "\n"

    @property
    def after_indicator(self) -> int:
        """Just past its colon or dash."""
        if not self.parent.collection.keys:
            return self.head + 1
        if (colon := _COLON.match(self.text, self.parent.key_end(self.index))) is None:
            raise Unspliceable
        return colon.end()

    @cached_property
    def top(self) -> int:
        """The start of the comments that stand directly above it, in its column."""
        text, top = self.text, line_start(self.text, self.head)
        heads_the_file = self.index == 0 and self.parent.parent is None and bool(self.parent.collection.keys)
        if heads_the_file or not self.starts_line:
            return top
        floor = self.sibling(-1).value.end if self.index else 0
        while top > floor and (above := line_start(text, top - 1)) >= floor:
            line = text[above:top]
            comment = line.lstrip(" \t")
            indent = len(line) - len(comment)
            if not comment.startswith("#") or indent < len(self.margin) or (indent > len(self.margin) and self.index):
                break
            top = above
        return top

    @cached_property
    def bottom(self) -> int:
        """The end of its last line, or of the comments below it that are indented further."""
        bottom = next_line(self.text, self.value.end)
        while (comment := _COMMENT_LINE.match(self.text, bottom)) and len(comment[1]) > len(self.margin):
            bottom = comment.end()
        return bottom

    @property
    def blank_below(self) -> str:
        return self.text[self.bottom : skip(_BLANK_LINES, self.text, self.bottom)]

    @property
    def blank_above(self) -> str:
        floor, start = self.sibling(-1).bottom if self.index else 0, self.top
        while start > floor and not self.text[(above := line_start(self.text, start - 1)) : start].strip():
            start = above
        return self.text[start : self.top]

    def sibling(self, distance: int) -> "EntryLines":
        return EntryLines(self.text, self.parent, self.index + distance)


def entry_of(text: str, place: LocatedNode) -> EntryLines:
    if place.parent is None:
        raise Unspliceable
    return EntryLines(text, place.parent, place.rank)


def put(text: str, start: int, end: int, new: str = "") -> str:
    return text[:start] + new + text[end:]
