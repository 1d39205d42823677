"""Adds, replaces or removes one entry of a block collection. Each function returns the whole new text."""

import re
from dataclasses import replace as with_fields
from typing import Any

from studio.document import fragments
from studio.document.fragments import Fragment, Style
from studio.document.layout import EntryLines, entry_of, put
from studio.document.lines import line_end, line_start, next_line
from studio.document.tree import BLOCK, FLOW, Collection, LocatedNode, skip, skip_gap

_PROPERTIES = re.compile(r"(?:[ \t]+[&!]\S*)*")
_HEADER = re.compile(r"(?:[ \t]+[&!|>]\S*)*")
_COMMENT = re.compile(r"[ \t]+#[^\r\n]*")


def add(text: str, parent: LocatedNode, index: int, addition: dict[str, Any] | list[Any], style: Style) -> str:
    """Put the entries of `addition` before entry `index`."""
    neighbour = EntryLines(text, parent, max(index - 1, 0))
    among_flow = isinstance(addition, list) and neighbour.value.node.style == FLOW and neighbour.value.width
    if among_flow and all(type(item) is type(neighbour.value.node.value) for item in addition):
        lines = ["-".ljust(style.dash_width) + fragments.inline(item, style) for item in addition]
    else:
        lines = fragments.entries(addition, style)
    newline, column = neighbour.newline, len(neighbour.margin)
    new = "".join(line + newline for line in fragments.indented(lines, column))
    gap = newline if _is_spaced(neighbour, len(lines)) else ""
    if index > 0:
        return put(text, neighbour.bottom, neighbour.bottom, gap + new)
    if neighbour.starts_line:
        return put(text, neighbour.top, neighbour.top, new + gap)
    return put(text, neighbour.head, neighbour.head, new[column:] + " " * column)


def remove(entry: EntryLines) -> str:
    text = entry.text
    if entry.parent.width == 1:
        return _emptied(entry)
    if not entry.starts_line:
        # The next entry moves up beside the dash.
        following = text[entry.bottom : entry.sibling(1).head]
        return put(text, entry.head, entry.sibling(1).head - len(following.lstrip()))
    if entry.index == 0:
        return put(text, entry.top, entry.bottom + len(entry.blank_below))
    closes_a_gap = entry.is_last or entry.blank_below
    return put(text, entry.top - (len(entry.blank_above) if closes_a_gap else 0), entry.bottom)


def replace(entry: EntryLines, value: Any, style: Style, anchor: str | None = None) -> str:
    text, old = entry.text, entry.value
    first, rest = _fragment(entry, value, style)
    if anchor and not entry.parent.collection.keys and isinstance(value, dict | list) and value:
        first, rest = f"&{anchor}", fragments.indented(fragments.entries(value, style), style.dash_width)
    elif anchor:
        first = f"&{anchor} {first}".rstrip()
    on_lines = old.node.style in (BLOCK, "|", ">")
    if old.node.size and not on_lines and not rest:
        return put(text, old.start, old.end, first)
    start = entry.after_indicator
    comment = _COMMENT.match(text, skip(_HEADER, text, start) if on_lines else old.end)
    gap = " " if entry.parent.collection.keys else " " * (style.dash_width - 1)
    lines = [
        (first and gap + first) + (comment[0] if comment else ""),
        *fragments.indented(rest, len(entry.margin)),
    ]
    return put(text, start, line_end(text, old.end), entry.newline.join(lines))


def _fragment(entry: EntryLines, value: Any, style: Style) -> Fragment:
    """Serializes the value in the old one's style, if it can."""
    text, old = entry.text, entry.value
    if isinstance(value, str) and old.node.style in ("|", ">") and style.block_scalars:
        lines = [line.rstrip() for line in text[next_line(text, old.start) : old.end].split("\n") if line.strip()]
        indent = len(lines[0]) - len(lines[0].lstrip()) if lines else 0
        width = max([len(line) - indent for line in lines] + [0 if len(lines) > 1 else 80])
        fold_at = max(width, 40) if old.node.style == ">" else None
        if kept := fragments.block_scalar(value, max(indent - len(entry.margin), 1) if lines else 2, fold_at):
            return kept
    if isinstance(old.node, Collection) and old.node.style == FLOW and old.width and isinstance(value, dict | list):
        return Fragment(fragments.inline(value, style), [])
    style = quoted_like(old, value, style)
    return fragments.after_key(value, style) if entry.parent.collection.keys else fragments.after_dash(value, style)


def quoted_like(old: LocatedNode, value: Any, style: Style) -> Style:
    if not isinstance(value, str):
        return style
    if old.node.style in ("'", '"'):
        return with_fields(style, quote=old.node.style, quote_all=True)
    return with_fields(style, quote_all=False) if not old.node.style and isinstance(old.node.value, str) else style


def _is_spaced(neighbour: EntryLines, new_lines: int) -> bool:
    """Whether blank lines separate the entries here."""
    if neighbour.parent.width == 1 or not neighbour.starts_line:
        return False
    later = neighbour if neighbour.index else neighbour.sibling(1)
    return bool(later.blank_above) and (new_lines > 1 or not neighbour.parent.collection.keys)


def _emptied(entry: EntryLines) -> str:
    text, collection = entry.text, entry.parent
    empty = "{}" if collection.collection.keys else "[]"
    if collection.parent is None or not entry.starts_line:
        return put(text, entry.head, entry.bottom, empty + entry.newline)
    opening = skip(_PROPERTIES, text, entry_of(text, collection).after_indicator)
    if line_start(text, skip_gap(text, opening)) != line_start(text, entry.head):
        return put(text, entry.head, entry.bottom, empty + entry.newline)
    return put(put(text, entry.top - len(entry.blank_above), entry.bottom), opening, opening, " " + empty)
