"""Splices: edits of one entry's text, accepted only if the result parses to exactly the intended data."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from studio.document import block_splices, flow_splices
from studio.document.fragments import Style
from studio.document.layout import EntryLines, Unspliceable, entry_of, put
from studio.document.lines import newline_of
from studio.document.parse import ParsedText
from studio.document.reparse import reparse
from studio.document.style import style_near
from studio.document.tree import FLOW, KeyPath, LocatedNode
from studio.document.values import same

# Takes a text that ends with a line break, and whether block scalars may be written. Returns the new text.
Splice = Callable[[str, bool], str]

_BLOCK_HEADER = re.compile(r"(?:[&!]\S*\s+)*[|>][0-9]?([-+]?)")


def apply_splice(parsed: ParsedText, intended: Any, splice: Splice) -> ParsedText:
    """Raises Unspliceable if no way of making the splice gives the intended data."""
    text = parsed.text
    newline = "" if text.endswith("\n") or not text else newline_of(text)
    # A comment below a new block scalar can become part of it, and then quotes must do.
    for block_scalars in (True, False):
        new = splice(text + newline, block_scalars)
        for candidate in _endings(parsed, new, newline):
            edited = reparse(parsed, candidate)
            if edited.error is None and same(edited.data, intended):
                return edited
    raise Unspliceable


def locate(parsed: ParsedText, path: KeyPath) -> LocatedNode:
    place = parsed.root
    for step in path:
        place = place and place.step(step)
    if place is None:
        raise Unspliceable
    return place


def add_splice(parent: LocatedNode, index: int, addition: dict[str, Any] | list[Any]) -> Splice:
    splices = flow_splices if parent.node.style == FLOW else block_splices
    (value,) = addition.values() if isinstance(addition, dict) else addition
    return lambda text, blocks: splices.add(text, parent, index, addition, _style(text, parent, index, value, blocks))


def remove_splice(parent: LocatedNode, index: int) -> Splice:
    splices = flow_splices if parent.node.style == FLOW else block_splices
    return lambda text, _: splices.remove(EntryLines(text, parent, index))


def replace_splice(place: LocatedNode, value: Any, anchor: str | None = None) -> Splice:
    def splice(text: str, blocks: bool) -> str:
        entry = entry_of(text, place)
        style = _style(text, entry.parent, entry.index, value, blocks)
        splices = flow_splices if entry.parent.node.style == FLOW else block_splices
        new: str = splices.replace(entry, value, style, anchor)
        return new

    return splice


def _style(text: str, parent: LocatedNode, index: int, value: Any, block_scalars: bool) -> Style:
    return replace(style_near(text, parent, index, value), block_scalars=block_scalars)


def _endings(parsed: ParsedText, new: str, added_newline: str) -> list[str]:
    """Returns candidates for the new text. A file without a final line break stays so, if a block scalar allows."""
    if not added_newline:
        return [new]
    endings = [new.removesuffix("\n").removesuffix("\r"), new]
    last = parsed.root
    while last and last.width:
        last = last.child(last.width - 1)
    if last and last.node.style in ("|", ">") and (header := _BLOCK_HEADER.match(new, last.start)):
        # Lines after a scalar that ended the file would add a line break to its value.
        endings += [put(ending, header.start(1), header.end(1), "-") for ending in endings]
    return endings
