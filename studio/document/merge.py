"""A three-way merge of text, by lines."""

from typing import Literal, NamedTuple

from studio.document.lines import Hunk, hunks, newline_of, split_lines

Winner = Literal["mine", "theirs", "both"]


class Merged(NamedTuple):
    text: str
    conflicts: int


def merge(base: str, mine: str, theirs: str, winner: Winner = "both") -> Merged:
    """Where both changed the same lines, `winner` decides; "both" leaves git's markers around them."""
    newline = newline_of(theirs)
    old, ours, other = (_lines(text, newline) for text in (base, mine, theirs))
    changes = [(hunk, side) for side, new in enumerate((ours, other)) for hunk in hunks(old, new)]
    lines: list[str] = []
    done = conflicts = 0
    for group in _groups(sorted(changes)):
        start, end = group[0][0].start, max(hunk.end for hunk, _ in group)
        one, two = (_applied(old, start, end, [h for h, side in group if side == wanted]) for wanted in (0, 1))
        lines += old[done:start]
        done = end
        if one == two or old[start:end] in (one, two):
            lines += two if one == old[start:end] else one
            continue
        conflicts += 1
        marked = [f"<<<<<<< yours{newline}", *one, f"======={newline}", *two, f">>>>>>> on disk{newline}"]
        lines += {"mine": one, "theirs": two, "both": marked}[winner]
    text = "".join(lines + old[done:])
    ending = mine if mine.endswith("\n") != base.endswith("\n") else theirs
    return Merged(text if ending.endswith("\n") else text.removesuffix(newline), conflicts)


def _lines(text: str, newline: str) -> list[str]:
    """Splits into lines that end with `newline`. A checkout may have changed every ending, which is no conflict."""
    if newline_of(text) != newline:
        text = text.replace("\r\n", "\n").replace("\n", newline)
    return split_lines(text if text.endswith("\n") or not text else text + newline)


def _groups(changes: list[tuple[Hunk, int]]) -> list[list[tuple[Hunk, int]]]:
    """Groups hunks that overlap. Adjacent hunks count too if they add or remove lines, since indentation ties them."""
    groups: list[list[tuple[Hunk, int]]] = []
    for hunk, side in changes:
        last = max((each for each, _ in groups[-1]), key=lambda each: each.end) if groups else None
        resized = last and any(len(each.lines) != each.end - each.start for each in (last, hunk))
        if last and (hunk.start < last.end or (hunk.start == last.end and resized)):
            groups[-1].append((hunk, side))
        else:
            groups.append([(hunk, side)])
    return groups


def _applied(old: list[str], start: int, end: int, changes: list[Hunk]) -> list[str]:
    lines: list[str] = []
    for hunk in changes:
        lines += old[start : hunk.start] + hunk.lines
        start = hunk.end
    return lines + old[start:end]
