"""Moves or copies an entry, with its text and comments."""

import re
from contextlib import suppress

from studio.document.anchors import expand_aliases, move_shared_anchor
from studio.document.blank_lines import spaced_like
from studio.document.edits import insert, remove, require_entry, set_value
from studio.document.layout import EntryLines, Unspliceable, entry_of, put
from studio.document.lines import line_start
from studio.document.parse import ParsedText
from studio.document.splice import apply_splice, locate
from studio.document.tree import ALIAS, BLOCK, FLOW, KeyPath
from studio.document.values import ABSENT, changed, dotted, value_at
from studio.errors import EditRefused

_BREAK = re.compile(r"\r?\n")
# A mapping, because a list of scalars would be written on one line.
_PLACEHOLDER = {"moved": None}


def move(parsed: ParsedText, path: KeyPath, new_path: KeyPath, after: str | None) -> ParsedText:
    require_entry(parsed, path, "move")
    if path == new_path and after is None:
        return parsed
    parsed = expand_aliases(parsed, path)
    while (moved := move_shared_anchor(parsed, locate(parsed, path), whole=True)) is not parsed:
        parsed = moved
    return copy(remove(parsed, path), new_path, parsed, path, after, None)


def copy(
    parsed: ParsedText, path: KeyPath, origin: ParsedText, old_path: KeyPath, after: str | None, before: str | None
) -> ParsedText:
    """Add an entry as it is written in another text."""
    require_entry(origin, old_path, "copy")
    if path and isinstance(path[-1], int):
        held = insert(parsed, path, _PLACEHOLDER)
    elif path and value_at(parsed.data, path, ABSENT) is ABSENT:
        held = set_value(parsed, path, _PLACEHOLDER, after, before)
    else:
        raise EditRefused(f"Cannot move {dotted(old_path)}: {dotted(path)} is there already.")
    value = value_at(origin.data, old_path)
    try:
        source = entry_of(origin.text if origin.text.endswith("\n") else origin.text + "\n", locate(origin, old_path))
        if held.has_anchors and any(each.node.anchor and each.node.style != ALIAS for each in source.value.walk()):
            raise Unspliceable
        intended, place = changed(held.data, path, value), locate(held, path)
        copied = apply_splice(held, intended, lambda text, _: _paste_entry(source, entry_of(text, place)))
    except Unspliceable:
        return set_value(set_value(held, path, None), path, value)
    place = locate(copied, path)
    with suppress(Unspliceable):
        if source.parent.node.style == BLOCK and place.parent and place.parent.node.style == BLOCK:
            return apply_splice(copied, copied.data, lambda text, _: spaced_like(source, entry_of(text, place)))
    return copied


def _paste_entry(source: EntryLines, target: EntryLines) -> str:
    text, column = target.text, len(target.margin)
    if FLOW in (source.parent.node.style, target.parent.node.style):
        written = source.text[source.value.start : source.value.end]
        if source.parent.node.style == BLOCK or target.parent.node.style == BLOCK or not written:
            raise Unspliceable
        return put(text, target.value.start, target.value.end, written)
    above = _lines(source.text[source.top : line_start(source.text, source.head)])
    first, *below = _lines(source.text[source.after_indicator : source.bottom])
    shift = column - len(source.margin)
    value, to_key = source.value, bool(target.parent.collection.keys)
    if value.node.style == BLOCK and to_key != bool(source.parent.collection.keys):
        opening = EntryLines(source.text, value, 0)
        shift = column + 2 - len(opening.margin)
        if to_key and not opening.starts_line:
            first, below = "", [" " * len(opening.margin) + first.lstrip(), *below]
        elif not to_key and not value.node.anchor and opening.head == value.start:
            # The first key goes beside the dash, and the comments before it go above.
            before = source.text.count("\n", source.after_indicator, opening.head) - 1
            above += [line for line in (first, *below[:before]) if line.strip()]
            first, below = " " + below[before].lstrip(), below[before + 1 :]
    start = line_start(text, target.head)
    margin = " " * (len(target.margin) - len(target.margin.lstrip()))
    lines = [margin + line.lstrip() for line in above]
    lines += [text[start : target.after_indicator] + first, *(_shifted(line, shift) for line in below)]
    end = text.index("\n", target.value.end) + 1
    return put(text, start, end, "".join(line + target.newline for line in lines))


def _lines(text: str) -> list[str]:
    return _BREAK.split(text)[:-1]


def _shifted(line: str, shift: int) -> str:
    content = line.lstrip(" ")
    return line and " " * max(len(line) - len(content) + shift, 0) + content
