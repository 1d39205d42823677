"""Serializes new values as YAML text, in a given style."""

import textwrap
from dataclasses import dataclass
from typing import Any, NamedTuple

from studio.document.scalars import fits_a_block, serialize_number, serialize_text

_LONGEST_FLOW_LIST = 100


@dataclass(frozen=True)
class Style:
    indent: int = 2
    list_indent: int = 2  # of a dash from its key
    dash_width: int = 2  # from a dash to its item
    flow_lists: bool = True  # whether a short list of scalars goes on one line
    quote: str = "'"  # for text that needs quotes
    quote_all: bool = False
    quote_keys: bool = False
    true: str = "true"
    block_scalars: bool = True


class Fragment(NamedTuple):
    """What follows a colon or a dash on its own line, and the lines below, indented from the key or dash."""

    first: str
    rest: list[str]


def block(value: Any, style: Style = Style()) -> str:
    """A whole document."""
    lines = entries(value, style) if value and isinstance(value, dict | list) else [inline(value, style)]
    return "\n".join(lines) + "\n"


def entries(collection: dict[str, Any] | list[Any], style: Style) -> list[str]:
    """The lines of a block collection, from column 0."""
    lines = []
    if isinstance(collection, dict):
        for name, value in collection.items():
            first, rest = after_key(value, style)
            lines += [f"{key(name, style)}: {first}" if first else f"{key(name, style)}:", *rest]
    else:
        for value in collection:
            first, rest = after_dash(value, style)
            lines += ["-".ljust(style.dash_width) + first, *rest]
    return lines


def after_key(value: Any, style: Style) -> Fragment:
    if isinstance(value, dict) and value:
        return Fragment("", indented(entries(value, style), style.indent))
    if isinstance(value, list) and value:
        simple = style.flow_lists and not any(isinstance(item, dict | list) or "\n" in str(item) for item in value)
        if simple and len(line := inline(value, style)) <= _LONGEST_FLOW_LIST:
            return Fragment(line, [])
        return Fragment("", indented(entries(value, style), style.list_indent))
    return _leaf(value, style, style.indent)


def after_dash(value: Any, style: Style) -> Fragment:
    if isinstance(value, dict | list) and value:
        first, *rest = entries(value, style)
        return Fragment(first, indented(rest, style.dash_width))
    return _leaf(value, style, style.dash_width)


def block_scalar(text: str, indent: int, fold_at: int | None = None) -> Fragment | None:
    """A `|` block, or a `>` block wrapped at a width. None for text that neither holds plainly."""
    if not fits_a_block(text):
        return None
    chomping = "" if text.endswith("\n") else "-"
    lines = text.removesuffix("\n").split("\n")
    if fold_at and len(lines) == 1 and " ".join(lines[0].split()) == lines[0]:
        wrapped = textwrap.wrap(lines[0], fold_at, break_long_words=False, break_on_hyphens=False)
        return Fragment(">" + chomping, indented(wrapped, indent))
    return Fragment("|" + chomping, indented(lines, indent))


def inline(value: Any, style: Style) -> str:
    """One line, safe inside a flow collection."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key(name, style, True)}: {inline(item, style)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(inline(item, style) for item in value) + "]"
    return scalar(value, style, True)


def key(name: str, style: Style, in_flow: bool = False) -> str:
    return serialize_text(name, style.quote, style.quote_keys, in_flow)


def scalar(value: Any, style: Style, in_flow: bool = False) -> str:
    if isinstance(value, str):
        return serialize_text(value, style.quote, style.quote_all, in_flow)
    if isinstance(value, bool):
        return style.true if value else {"True": "False", "TRUE": "FALSE"}.get(style.true, "false")
    if isinstance(value, float):
        return serialize_number(value)
    return "null" if value is None else str(value)


def indented(lines: list[str], width: int) -> list[str]:
    margin = " " * width
    return [margin + line if line else "" for line in lines]


def _leaf(value: Any, style: Style, indent: int) -> Fragment:
    if isinstance(value, dict | list):
        return Fragment(inline(value, style), [])
    several_lines = style.block_scalars and isinstance(value, str) and "\n" in value
    return (block_scalar(value, indent) if several_lines else None) or Fragment(scalar(value, style), [])
