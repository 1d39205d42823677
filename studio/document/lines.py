"""Lines of a text: finding them by offset, and comparing two texts by them."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_BREAK = re.compile(r"\r\n?|\n")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class TextPosition(NamedTuple):
    """Both count from 1."""

    line: int
    column: int


class Hunk(NamedTuple):
    """Lines `start` to `end` of an old text, and the lines that take their place."""

    start: int
    end: int
    lines: list[str]


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def line_starts(text: str) -> list[int]:
    return [0, *(found.end() for found in _BREAK.finditer(text))]


def position_at(text: str, offset: int) -> TextPosition:
    starts = line_starts(text[:offset])
    return TextPosition(len(starts), offset - starts[-1] + 1)


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def line_end(text: str, offset: int) -> int:
    """Where the line's break starts."""
    found = _BREAK.search(text, offset)
    return found.start() if found else len(text)


def next_line(text: str, offset: int) -> int:
    return text.find("\n", offset) + 1 or len(text)


def split_lines(text: str) -> list[str]:
    """With their breaks. `str.splitlines` would also split at form feeds and Unicode separators."""
    return _LINE.findall(text)


def shared_ends(one: Sequence[str], other: Sequence[str], apart: int = 0) -> tuple[int, int]:
    """How many lines or characters are equal at the start and at the end, leaving `apart` between in each."""
    most = min(len(one), len(other)) - apart
    head, high = 0, most
    while head < high:
        middle = (head + high + 1) // 2
        head, high = (middle, high) if one[head:middle] == other[head:middle] else (head, middle - 1)
    tail, high = 0, most - head
    while tail < high:
        middle = (tail + high + 1) // 2
        equal = one[len(one) - middle : len(one) - tail] == other[len(other) - middle : len(other) - tail]
        tail, high = (middle, high) if equal else (tail, middle - 1)
    return head, tail


def hunks(old: list[str], new: list[str]) -> list[Hunk]:
    head, tail = shared_ends(old, new)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    return [
        Hunk(head + start, head + end, new[head + first : head + last])
        for change, start, end, first, last in matcher.get_opcodes()
        if change != "equal"
    ]
