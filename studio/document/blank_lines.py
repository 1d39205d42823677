"""Restores the blank lines and comments around an entry that is moved or copied."""

from typing import NamedTuple

from studio.document.layout import EntryLines
from studio.document.lines import line_start, next_line


class _Gap(NamedTuple):
    lines: list[str]  # blank or comments, from the entry outwards
    neighbour: str  # the line with content that ends it

    @property
    def comments(self) -> list[str]:
        return [line for line in self.lines if line.strip()]


def spaced_like(old: EntryLines, new: EntryLines) -> str:
    """Copies the spacing on each side where the neighbour is the same. No comment is added or removed."""
    above, below, old_above, old_below = _above(new), _below(new), _above(old), _below(old)
    top, bottom = new.top - len("".join(above.lines)), new.bottom + len("".join(below.lines))
    upper, lower = above.lines[::-1], below.lines
    if above.neighbour == old_above.neighbour and (rest := _after(old_above.comments[::-1], upper + lower)) is not None:
        upper, lower = old_above.lines[::-1], rest if old_above.comments or above.comments else lower
    if below.neighbour == old_below.neighbour:
        rest = _after(old_below.comments[::-1], (upper + lower)[::-1])
        if rest is not None:
            same_comments = old_below.comments == [line for line in lower if line.strip()]
            upper, lower = upper if same_comments else rest[::-1], old_below.lines
    return "".join([new.text[:top], *upper, new.text[new.top : new.bottom], *lower, new.text[bottom:]])


def _after(comments: list[str], lines: list[str]) -> list[str] | None:
    """The lines that follow these comments, if the lines' comments start with them."""
    places = [index for index, line in enumerate(lines) if line.strip()][: len(comments)]
    if [lines[index] for index in places] != comments:
        return None
    return lines[places[-1] + 1 :] if places else lines


def _above(entry: EntryLines) -> _Gap:
    text, offset, lines = entry.text, entry.top, []
    while offset and _is_filler(line := text[line_start(text, offset - 1) : offset]):
        lines.append(line)
        offset -= len(line)
    return _Gap(lines, text[line_start(text, max(offset - 1, 0)) : offset])


def _below(entry: EntryLines) -> _Gap:
    text, offset, lines = entry.text, entry.bottom, []
    while (line := text[offset : next_line(text, offset)]) and _is_filler(line):
        lines.append(line)
        offset += len(line)
    return _Gap(lines, line)


def _is_filler(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#")
