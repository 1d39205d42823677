"""Adds, replaces or removes one entry of a flow collection. Each function returns the whole new text."""

import re
from typing import Any

from studio.document import fragments
from studio.document.block_splices import quoted_like
from studio.document.fragments import Style
from studio.document.layout import EntryLines, Unspliceable, put
from studio.document.lines import next_line
from studio.document.numbers import json_text
from studio.document.tree import LocatedNode, skip_gap

_ENDS_LINE = re.compile(r"[ \t]*(,)?(?:[ \t]+#[^\r\n]*|[ \t]*)\r?\n")
_SEPARATOR = re.compile(r" *, *")


def add(text: str, parent: LocatedNode, index: int, addition: dict[str, Any] | list[Any], style: Style) -> str:
    _require_brackets(parent)
    new = fragments.inline(addition, style)[1:-1]
    if not parent.width:
        return put(text, parent.end - 1, parent.end - 1, new)
    neighbour = EntryLines(text, parent, min(index, parent.width - 1))
    end = neighbour.value.end
    if not (neighbour.starts_line and (parent.width == 1 or EntryLines(text, parent, parent.width - 1).starts_line)):
        separator = _separator(text, parent)
        if index < parent.width:
            return put(text, neighbour.head, neighbour.head, new + separator)
        return put(text, end, end, separator + new)
    newline, margin = neighbour.newline, neighbour.margin
    if style.quote_keys:
        lines = json_text(addition, ensure_ascii=False).split("\n")[1:-1]
        new = (newline + margin).join(line[2:] for line in lines)
    if index < parent.width:
        return put(text, neighbour.top, neighbour.top, f"{margin}{new},{newline}")
    if (rest := _ENDS_LINE.match(text, end)) is None:
        return put(text, end, end, f",{newline}{margin}{new}")
    text = put(text, rest.end(), rest.end(), f"{margin}{new}{rest[1] or ''}{newline}")
    return text if rest[1] else put(text, end, end, ",")


def remove(entry: EntryLines) -> str:
    text, end = entry.text, entry.value.end
    _require_brackets(entry.parent)
    comma = _comma_after(entry)
    rest = _ENDS_LINE.match(text, end)
    if entry.starts_line and rest and (rest[1] or comma is None):
        text = put(text, entry.top, next_line(text, end))
        earlier = _comma_after(entry.sibling(-1)) if entry.index and comma is None else None
        return text if earlier is None else put(text, earlier, earlier + 1)
    if not entry.is_last and "#" not in text[end : entry.sibling(1).head]:
        return put(text, entry.head, entry.sibling(1).head)
    if entry.index and "#" not in text[entry.sibling(-1).value.end : entry.head]:
        return put(text, entry.sibling(-1).value.end, end)
    return put(text if comma is None else put(text, comma, comma + 1), entry.head, end)


def replace(entry: EntryLines, value: Any, style: Style, anchor: str | None = None) -> str:
    old = entry.value
    new = (f"&{anchor} " if anchor else "") + fragments.inline(value, quoted_like(old, value, style))
    if old.node.size:
        return put(entry.text, old.start, old.end, new)
    return put(entry.text, entry.parent.key_end(entry.index), old.end, ": " + new)


def _require_brackets(parent: LocatedNode) -> None:
    """The `a: 1` in `[a: 1]` is a mapping without braces."""
    if parent.collection.keys and parent.end == parent.child(parent.width - 1).end:
        raise Unspliceable


def _comma_after(entry: EntryLines) -> int | None:
    offset = skip_gap(entry.text, entry.value.end)
    return offset if entry.text[offset] == "," else None


def _separator(text: str, parent: LocatedNode) -> str:
    between = text[parent.child(0).end : parent.head(1, text)] if parent.width > 1 else ""
    return between if _SEPARATOR.fullmatch(between) else ", "
