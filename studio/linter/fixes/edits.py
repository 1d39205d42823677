"""Applies fixes to a document without losing a comment."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from studio.document import Document
from studio.document.lines import newline_of
from studio.document.parse import BOM
from studio.errors import EditRefused
from studio.linter.problem import Edit, Problem

_MAYBE_COMMENT = re.compile(r"(?<![^\s\ufeff])(?=(#[^\r\n]*))")
_MOST_ROUNDS = 20


@dataclass(frozen=True)
class Fixed:
    document: Document
    notes: tuple[str, ...] = ()  # the title of each fix that was made

    @property
    def summary(self) -> list[str]:
        """The notes, with repeats counted."""
        return [note if times == 1 else f"{note} (×{times})" for note, times in Counter(self.notes).items()]

    def then(self, later: Fixed) -> Fixed:
        return Fixed(later.document, self.notes + later.notes)


def apply_fixes(document: Document, find: Callable[[Document], list[Problem]]) -> Fixed:
    """Fixes the problems that `find` returns until none is left, since one fix may uncover another."""
    notes: list[str] = []
    for _ in range(_MOST_ROUNDS):
        start, made = document, []
        # From the end, so that an edit seldom moves what is still to be fixed. What it changes waits a round.
        for problem in sorted(find(start), key=lambda each: (each.line, each.column), reverse=True):
            if problem.fix and problem.fix.edit and _is_untouched(problem, start, document):
                try:
                    document = edit_keeping_comments(document, problem.fix.edit)
                except EditRefused:
                    continue
                made.append(problem.fix.title)
        if document.text == start.text:
            break
        notes += reversed(made)
    return Fixed(document, tuple(notes))


def edit_keeping_comments(document: Document, edit: Edit) -> Document:
    """A comment whose entry the edit removes is put above the first line that changed."""
    edited = edit(document)
    if "#" not in document.text:
        return edited
    lost = _lost_comments(document, edited)
    if not lost:
        return edited
    mark = BOM if document.text.startswith(BOM) else ""
    old, new = (each.text.removeprefix(BOM).splitlines(keepends=True) for each in (document, edited))
    first = next((i for i, (one, other) in enumerate(zip(old, new, strict=False)) if one != other), len(new))
    newline = newline_of(document.text)
    for index in range(min(first, len(new) - 1), -1, -1):
        indent = " " * (len(new[index]) - len(new[index].lstrip(" ")))
        kept = edited.with_text(
            "".join([mark, *new[:index], *(f"{indent}{each}{newline}" for each in lost), *new[index:]])
        )
        # Inside a block of text, a comment would become part of that text.
        if kept.error is None and kept.data == edited.data:
            return kept
    raise EditRefused("This fix would lose a comment. Edit the YAML.")


def _lost_comments(before: Document, after: Document) -> list[str]:
    kept = Counter(found[1].rstrip() for found in _MAYBE_COMMENT.finditer(after.text))
    candidates = list(_MAYBE_COMMENT.finditer(before.text))
    short = Counter(found[1].rstrip() for found in candidates) - kept
    lost, covered = [], 0
    for found in candidates:
        comment, (start, end) = found[1].rstrip(), found.span(1)
        if short[comment] > 0 and start >= covered:
            without = before.with_text(before.text[:start] + before.text[end:])
            if without.error is None and without.data == before.data:
                lost.append(comment)
                short[comment] -= 1
                covered = end
    return lost


def _is_untouched(problem: Problem, start: Document, now: Document) -> bool:
    if now is start:
        return True
    was, is_now = start.get(problem.path, ...), now.get(problem.path, ...)
    return was is is_now or bool(was == is_now)
