"""Incremental parsing: reads only the entries whose lines changed.

Whole entries of a block collection mean the same alone as in place, provided that the first starts in the old column
and that none defines an anchor. Whenever that is in doubt, the entries around them are read, and at last the whole.
"""

import re
from bisect import bisect_left, bisect_right
from dataclasses import replace

from studio.document import limits
from studio.document.lines import line_start, next_line, shared_ends
from studio.document.parse import BOM, ParsedText, parse
from studio.document.tree import BLOCK, Collection, LocatedNode, mapping_value

# Markers of a document, and line breaks that `line_start` does not know.
_NEEDS_THE_WHOLE = re.compile(f"^(?:---|\\.\\.\\.|%)|\r(?!\n)|[\x85\u2028\u2029{BOM}]", re.MULTILINE)
_SHORT = 10_000


def reparse(old: ParsedText, text: str) -> ParsedText:
    """The same as `parse(text)`. What did not change is shared with the old parse, data included."""
    if text == old.text:
        return old
    if old.root is not None and len(text) <= limits.MAX_BYTES:
        head, tail = shared_ends(old.text, text)
        start, end = line_start(old.text, head), len(old.text) - tail
        if not (_starts_line(old.text, end) and _starts_line(text, len(text) - tail)):
            end = next_line(old.text, end)
        if (combined := _PartialParse(old, text, start, end).within(old.root, len(old.text), 0)) is not None:
            return combined
    return parse(text)


def _starts_line(text: str, offset: int) -> bool:
    return offset == 0 or text[offset - 1] == "\n"


class _PartialParse:
    """The whole lines from `start` to `end` of the old text are the ones that changed."""

    def __init__(self, old: ParsedText, text: str, start: int, end: int) -> None:
        self.old, self.text, self.start, self.end = old, text, start, end
        self.growth = len(text) - len(old.text)

    def within(self, place: LocatedNode, bound: int, depth: int) -> ParsedText | None:
        """`bound` is the start of the first line after the collection that has content."""
        if place.node.style != BLOCK or place.node.anchor:
            return None
        count, text = place.width, self.old.text

        def top(index: int) -> int:
            return line_start(text, place.head(index, text)) if index < count else bound

        if self.start < top(0):
            return None
        first = bisect_right(range(count + 1), self.start, key=top) - 1
        stop = bisect_left(range(count + 1), self.end, key=top)
        if stop > count or (stop < count and text[top(stop) : place.head(stop, text)].strip(" ")):
            return None
        if stop > 0 and stop - first <= 1 and (deeper := self.within(place.child(stop - 1), top(stop), depth + 1)):
            return deeper
        for index in range(first, max(first - 2, -1), -1):
            if combined := self._entries(place, range(index, stop), top(index), top(stop), depth):
                return combined
        return None

    def _entries(self, place: LocatedNode, entries: range, start: int, end: int, depth: int) -> ParsedText | None:
        old, node = self.old, place.collection
        if end - start > max(len(old.text) // 2, _SHORT):
            return None  # if this failed too, as half-typed text does, the whole would be read twice over
        before, after = old.text[start:end], self.text[start : end + self.growth]
        if not _starts_line(old.text, start) or (old.has_anchors and "&" in before):
            return None
        if _NEEDS_THE_WHOLE.search(after) or _NEEDS_THE_WHOLE.search(before):
            return None
        first_head = place.head(0, old.text)
        margin = old.text[line_start(old.text, first_head) : first_head]
        if entries.start > 0:
            margin = " " * len(margin)
        if margin.strip(" -") or (before and not before.startswith(margin)):
            return None
        if not after and not margin.strip() and len(entries) < place.width:
            return self._combined(place, entries, LocatedNode(Collection(BLOCK, None), 0), old)
        if not after.startswith(margin):
            return None
        part = parse(" " * len(margin) + after[len(margin) :], depth)
        new = part.root
        if new is None or part.has_anchors or new.node.style != BLOCK or type(new.node.value) is not type(node.value):
            return None
        if new.start != len(margin) or new.head(0, part.text) != len(margin):
            return None
        return self._combined(place, entries, LocatedNode(new.node, start + new.start), part)

    def _combined(self, place: LocatedNode, entries: range, new: LocatedNode, part: ParsedText) -> ParsedText | None:
        repeats = self.old.may_repeat_keys or part.may_repeat_keys
        try:
            node = self._with_entries(place, entries, new)
            repeats = repeats or len(node.value) != len(node.children)
            while (parent := place.parent) is not None:
                node, place = self._with_child(parent.collection, place.rank, node), parent
        except ValueError:
            return None
        return replace(self.old, text=self.text, root=LocatedNode(node, place.start), may_repeat_keys=repeats)

    def _with_entries(self, place: LocatedNode, entries: range, new: LocatedNode) -> Collection:
        old, added, shift = place.collection, new.collection, new.start - place.start
        low, high = entries.start, entries.stop

        def offsets(kept: list[int], fresh: list[int]) -> list[int]:
            return kept[:low] + [each + shift for each in fresh] + [each + self.growth for each in kept[high:]]

        node = Collection(BLOCK, None)
        node.children = old.children[:low] + added.children + old.children[high:]
        node.keys = old.keys[:low] + added.keys + old.keys[high:]
        node.key_sizes = old.key_sizes[:low] + added.key_sizes + old.key_sizes[high:]
        node.starts, node.key_starts = offsets(old.starts, added.starts), offsets(old.key_starts, added.key_starts)
        return _with_size_and_value(node)

    def _with_child(self, old: Collection, index: int, child: Collection) -> Collection:
        def offsets(kept: list[int]) -> list[int]:
            return kept[: index + 1] + [each + self.growth for each in kept[index + 1 :]]

        node = Collection(BLOCK, None)
        node.children = [*old.children[:index], child, *old.children[index + 1 :]]
        node.keys, node.key_sizes = old.keys, old.key_sizes
        node.starts, node.key_starts = offsets(old.starts), offsets(old.key_starts)
        return _with_size_and_value(node)


def _with_size_and_value(node: Collection) -> Collection:
    node.size = node.starts[-1] + node.children[-1].size
    node.value = mapping_value(node) if node.keys else [child.value for child in node.children]
    return node
