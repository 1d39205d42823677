"""Parses YAML 1.2 into data and a tree of positions.

The tree is built here from libyaml's events. Its own composer recurses in C, so deep input would end the process, and
it forgets where aliases stand.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import yaml

from studio.document import limits
from studio.document.lines import TextPosition, line_end, position_at
from studio.document.numbers import LongDecimal, read_number
from studio.document.syntax_errors import YamlError, explain
from studio.document.tree import ALIAS, BLOCK, FLOW, MERGE, Collection, LocatedNode, Node, mapping_value

BOM = "\ufeff"
# Untyped, since the stubs make every mark optional.
_events: Any = yaml.events
_ALIAS, _SCALAR, _DOCUMENT = _events.AliasEvent, _events.ScalarEvent, _events.DocumentStartEvent
_LIST, _LIST_END = _events.SequenceStartEvent, _events.SequenceEndEvent
_MAPPING, _MAPPING_END = _events.MappingStartEvent, _events.MappingEndEvent
_TAG = "tag:yaml.org,2002:"
_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), float("nan")),
    **{sign + word: float(f"{sign}inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
}
_NUMBER = re.compile(
    r"(?P<whole>[-+]?[0-9]{1,4000})|(?P<based>0o[0-7]{1,3000}|0x[0-9a-fA-F]{1,3000})"
    r"|[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
)
_KEEPS_BLANK_LINES = re.compile(r"(?:[&!]\S*\s+)*[|>][0-9]?\+")
_PAIR = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
# As long as a pair, so that no position moves. The character is one that Unicode keeps out of texts.
_STAND_IN = r"\uFDD0\uFDD0"
_AS_READ = re.compile(f"\ufdd0\ufdd0|{re.escape(_STAND_IN)}")


@dataclass(frozen=True)
class ParsedText:
    text: str  # without the byte-order mark
    root: LocatedNode | None = None
    error: YamlError | None = None
    has_anchors: bool = False
    may_repeat_keys: bool = False

    @property
    def data(self) -> Any:
        return self.root.node.value if self.root else None


class _Unreadable(Exception):
    def __init__(self, message: str, offset: int) -> None:
        self.message, self.offset = message, offset


def parse(text: str, depth: int = 0) -> ParsedText:
    """`depth` is the nesting depth of this text within a larger one."""
    if len(text) > limits.MAX_BYTES:
        return ParsedText(text, error=YamlError(f"This text is {limits.TOO_LARGE}.", TextPosition(1, 1)))
    try:
        return _Composer(text, limits.MAX_DEPTH - depth).compose()
    except _Unreadable as refusal:
        return ParsedText(text, error=YamlError(refusal.message, position_at(text, refusal.offset)))
    except (yaml.YAMLError, UnicodeError) as error:
        return ParsedText(text, error=explain(error, text))


def plain_value(text: str) -> Any:
    """Parses an unquoted scalar. `NO`, `12:30` and dates are strings."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] in "0123456789+-." and (number := _NUMBER.fullmatch(text)):
        return int(text) if number["whole"] else int(text, 0) if number["based"] else read_number(text)
    return text


class _Composer:
    def __init__(self, text: str, max_depth: int) -> None:
        self.text = text
        self.max_depth = max_depth
        self.next_event: Callable[[], Any] = (
            events_with_pairs(text) if has_pairs(text) else yaml.CSafeLoader(text).get_event
        )
        self.anchors: dict[str, tuple[Node, int] | None] = {}  # with its size once expanded; None while it is open
        self.heights: dict[int, int] = {}
        self.expanded = 0
        self.repeats = False

    def compose(self) -> ParsedText:
        root = None
        while (event := self.next_event()) is not None:
            if type(event) is not _DOCUMENT:
                continue
            first = self.next_event()
            if type(first) is _SCALAR and first.start_mark.index == first.end_mark.index:
                continue  # a `---` with nothing after it
            if root is not None:
                message = "This file holds more than one YAML document. Give each its own file, or remove this `---`."
                raise _Unreadable(message, event.start_mark.index)
            root = LocatedNode(self.node(first, 0), first.start_mark.index)
        return ParsedText(self.text, root, None, bool(self.anchors), self.repeats)

    def node(self, event: Any, depth: int) -> Node:
        kind, anchor, expanded = type(event), event.anchor, self.expanded
        if kind is _ALIAS:
            return self.alias(event, depth)
        if anchor:
            self.anchors[anchor] = None
        node = self.scalar(event) if kind is _SCALAR else self.collection(event, depth + 1)
        if anchor:
            self.anchors[anchor] = node, node.size + self.expanded - expanded
        return node

    def scalar(self, event: Any) -> Node:
        value, style, start, end = event.value, event.style, event.start_mark.index, event.end_mark.index
        if style in ("|", ">"):
            end = self.block_scalar_end(start, end, value)
        if event.tag:
            value = self.tagged(event.tag, value, start)
        elif not style:
            value = plain_value(value)
        return Node(value, end - start, style, event.anchor)

    def collection(self, opening: Any, depth: int) -> Collection:
        start = opening.start_mark.index
        if depth > self.max_depth:
            raise _Unreadable(limits.TOO_DEEP, start)
        is_list = type(opening) is _LIST
        node = Collection(FLOW if opening.flow_style else BLOCK, opening.anchor)
        children, starts, next_event = node.children, node.starts, self.next_event
        closing = _LIST_END if is_list else _MAPPING_END
        merges = False
        while type(event := next_event()) is not closing:
            if not is_list:
                key_start = event.start_mark.index
                key = event.value if type(event) is _SCALAR and not event.anchor else self.complex_key(event, depth)
                if key == "<<" and not getattr(event, "style", ""):
                    key, merges = MERGE, True
                node.keys.append(key)
                node.key_starts.append(key_start - start)
                node.key_sizes.append(event.end_mark.index - key_start)
                event = next_event()
            starts.append(event.start_mark.index - start)
            simple = type(event) is _SCALAR and not event.anchor
            children.append(self.scalar(event) if simple else self.node(event, depth))
        braced = node.style == FLOW and event.end_mark.index > event.start_mark.index
        node.size = event.end_mark.index - start if braced else starts[-1] + children[-1].size
        node.value = [child.value for child in children]
        if not is_list:
            node.value = self.merged(node, start) if merges else dict(zip(node.keys, node.value, strict=True))
            self.repeats = self.repeats or merges or len(node.value) < len(children)
        return node

    def merged(self, node: Collection, start: int) -> dict[str, Any]:
        try:
            return mapping_value(node)
        except ValueError as error:
            raise _Unreadable(f"This is not valid YAML: {error}.", start) from None

    def complex_key(self, event: Any, depth: int) -> str:
        key = None if type(event) in (_MAPPING, _LIST) else self.node(event, depth)
        if key is None or isinstance(key.value, dict | list):
            message = "A key must be text, and this one is a list or a mapping. A value like `{{ x }}` needs quotes."
            raise _Unreadable(message, event.start_mark.index)
        return str(getattr(event, "value", key.value))

    def alias(self, event: Any, depth: int) -> Node:
        name, start = event.anchor, event.start_mark.index
        if (anchored := self.anchors.get(name)) is None:
            cause = "stands inside the value that it names" if name in self.anchors else f"has no `&{name}` above it"
            raise _Unreadable(f"This is not valid YAML: the alias `*{name}` {cause}.", start)
        target, size = anchored
        self.expanded += size
        if self.expanded > limits.MAX_ALIAS_CHARACTERS:
            raise _Unreadable(limits.TOO_ALIASED, start)
        if depth + self.height(target.value) > self.max_depth:
            raise _Unreadable(limits.TOO_DEEP, start)
        return Node(target.value, event.end_mark.index - start, ALIAS, name)

    def height(self, value: Any) -> int:
        if not isinstance(value, dict | list):
            return 0
        if id(value) not in self.heights:
            items = value.values() if isinstance(value, dict) else value
            self.heights[id(value)] = 1 + max(map(self.height, items), default=0)
        return self.heights[id(value)]

    def block_scalar_end(self, start: int, end: int, value: str) -> int:
        """libyaml's end takes in the blank lines that follow, which are the value's only if it keeps them."""
        written = self.text[start:end]
        if _KEEPS_BLANK_LINES.match(written):
            return start + len(written.removesuffix("\n").removesuffix("\r"))
        end = line_end(self.text, start + len(written.rstrip(" \t\r\n")))
        lines = value.rstrip("\n")
        for _ in range(lines[len(lines.rstrip(" \t\n")) :].count("\n")):
            end = line_end(self.text, end + (2 if self.text.startswith("\r\n", end) else 1))
        return end

    def tagged(self, tag: str, text: str, start: int) -> Any:
        name = tag.removeprefix(_TAG)
        wanted = {"int": (int,), "float": (int, float, LongDecimal), "bool": (bool,), "null": (type(None),)}.get(name)
        if wanted is None:
            return text
        if type(value := plain_value(text)) not in wanted:
            raise _Unreadable(f"This is not valid YAML: `{text}` does not fit its tag `!!{name}`.", start)
        return read_number(str(value)) if name == "float" and type(value) is int else value


def has_pairs(text: str) -> bool:
    return _PAIR.search(text) is not None and _AS_READ.search(text) is None


def events_with_pairs(text: str) -> Callable[[], Any]:
    r"""For surrogate pairs such as `\ud83d\ude00`, which JSON writers emit and YAML 1.2 allows, but libyaml rejects."""
    next_event: Callable[[], Any] = yaml.CSafeLoader(_PAIR.sub(lambda _: _STAND_IN, text)).get_event

    def restored() -> Any:
        event = next_event()
        if count := len(_AS_READ.findall(getattr(event, "value", ""))):
            # The last ones, since a block scalar's header may have a comment.
            pairs = iter(_PAIR.findall(text, event.start_mark.index, event.end_mark.index)[-count:])
            event.value = _AS_READ.sub(
                lambda found: next(pairs) if found[0] == _STAND_IN else json.loads(f'"{next(pairs)}"'), event.value
            )
        return event

    return restored
