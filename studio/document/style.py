"""Detects the indentation and quoting near an entry, so that new text can match them."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

from studio.document.fragments import Style, scalar
from studio.document.lines import line_start
from studio.document.tree import BLOCK, FLOW, Collection, LocatedNode

_NEAREST = 8  # entries on each side
_LOOK_AT = 60  # collections
_QUOTES = ("'", '"')


def style_near(text: str, parent: LocatedNode, index: int, value: Any) -> Style:
    """Returns the style for a value at entry `index`. Each convention is taken from its nearest example."""
    found = _quoting(text, parent, index, value)
    wanted = {"indent", "list_indent", "dash_width", "flow_lists"} if isinstance(value, dict | list) else {"indent"}
    for place in islice(_outwards(parent, index), _LOOK_AT):
        found = {**dict(_conventions(text, place)), **found}
        if wanted <= found.keys():
            break
    return Style(**found)


def column_of(text: str, offset: int) -> int:
    return offset - line_start(text, offset)


def _near(place: LocatedNode, index: int) -> list[int]:
    ranks = range(max(index - _NEAREST, 0), min(index + _NEAREST, place.width))
    return sorted(ranks, key=lambda rank: abs(rank - index + 0.4))


def _outwards(start: LocatedNode, index: int) -> Iterator[LocatedNode]:
    queue, seen = deque([(start, index)]), {start.node}
    while queue:
        place, index = queue.popleft()
        yield place
        children = place.collection.children
        around = [(place.child(rank), 0) for rank in _near(place, index) if isinstance(children[rank], Collection)]
        for neighbour, rank in [*around, *([(place.parent, place.rank)] if place.parent else [])]:
            if neighbour.node not in seen:
                seen.add(neighbour.node)
                queue.append((neighbour, rank))


def _conventions(text: str, place: LocatedNode) -> Iterator[tuple[str, Any]]:
    node, parent = place.collection, place.parent
    if not node.children:
        return
    for start, child in islice(zip(node.starts, node.children, strict=True), 2 * _NEAREST):
        if child.style in _QUOTES:
            yield "quote", child.style
        elif child.value is True or child.value is False:
            word = text[place.start + start : place.start + start + child.size]
            yield "true", "TRUE" if word.isupper() else "True" if word.istitle() else "true"
    if not node.keys and not isinstance(node.children[0], Collection):
        yield "flow_lists", node.style == FLOW
    if node.style != BLOCK:
        return
    head = place.head(0, text)
    gap = text[head + 1 : place.child(0).start]
    if not node.keys and gap and not gap.strip(" "):
        yield "dash_width", len(gap) + 1
    if parent and parent.collection.keys and "?" not in text[line_start(text, head) : head]:
        step = column_of(text, head) - column_of(text, parent.head(place.rank, text))
        yield ("indent", max(step, 1)) if node.keys else ("list_indent", max(step, 0))


def _quoting(text: str, parent: LocatedNode, index: int, value: Any) -> dict[str, Any]:
    """Text gets quotes that it does not need only if all the text beside it has them."""
    mapping: LocatedNode | None = parent
    while mapping is not None and not mapping.collection.keys:
        mapping = mapping.parent
    if mapping and all(text[mapping.head(rank, text)] == '"' for rank in _near(mapping, 0)):
        return {"quote": '"', "quote_all": True, "quote_keys": True}
    near = [parent.collection.children[rank] for rank in _near(parent, index)]
    in_list = not parent.collection.keys
    if in_list and near and isinstance(near[0], Collection):
        near, in_list = near[0].children[: 2 * _NEAREST], False
    texts = [node for node in near if isinstance(node.value, str) and node.style not in ("|", ">")]
    by_choice = (in_list and isinstance(value, str)) or (
        len(texts) > 1 and any(scalar(node.value, Style()) == node.value for node in texts)
    )
    styles = {node.style for node in texts}
    return {"quote": styles.pop(), "quote_all": True} if by_choice and styles in ({"'"}, {'"'}) else {}
