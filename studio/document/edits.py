"""Set, insert, remove and rename by path. Each returns text that parses to exactly the intended data, or raises."""

from collections.abc import Callable
from difflib import SequenceMatcher
from typing import Any

from studio.document import fragments
from studio.document.anchors import expand_aliases, expand_merge_keys, move_shared_anchor, remove_unused
from studio.document.layout import Unspliceable, put
from studio.document.lines import newline_of
from studio.document.parse import ParsedText
from studio.document.splice import Splice, add_splice, apply_splice, locate, remove_splice, replace_splice
from studio.document.tree import ALIAS, FLOW, KeyPath, LocatedNode
from studio.document.values import ABSENT, changed, dotted, has_entry, same, value_at
from studio.errors import EditRefused


def set_value(
    parsed: ParsedText, path: KeyPath, value: Any, after: str | None = None, before: str | None = None
) -> ParsedText:
    old = value_at(parsed.data, path, ABSENT)
    if old is not ABSENT:
        return _replace(parsed, path, old, value)
    parent, step = value_at(parsed.data, path[:-1]), path[-1]
    if isinstance(step, int):
        return insert(parsed, path, value)
    if parent is None or parent == {}:
        return set_value(parsed, path[:-1], {step: value}, after, before)
    if not isinstance(parent, dict):
        raise EditRefused(f"Cannot add `{step}`: {dotted(path[:-1])} is not a mapping.")
    return _add_key(parsed, path, value, after, before)


def insert(parsed: ParsedText, path: KeyPath, value: Any) -> ParsedText:
    items, index = value_at(parsed.data, path[:-1]), path[-1] if path else None
    items = [] if items is None else items
    if not isinstance(items, list) or not isinstance(index, int) or not 0 <= index <= len(items):
        raise EditRefused(f"Cannot insert at {dotted(path)}: there is no such place in a list.")
    if not items:
        return set_value(parsed, path[:-1], [value])
    intended = changed(parsed.data, path[:-1], [*items[:index], value, *items[index:]])
    return _edit(parsed, path[:-1], None, intended, lambda parent: add_splice(parent, index, [value]))


def remove(parsed: ParsedText, path: KeyPath) -> ParsedText:
    require_entry(parsed, path, "remove")
    parsed = expand_merge_keys(without_shadowed(expand_aliases(parsed, path[:-1]), path), path[:-1], path[-1])
    intended = changed(parsed.data, path, ABSENT)
    return _edit(parsed, path[:-1], path[-1], intended, lambda parent: remove_splice(parent, _entry(parent, path).rank))


def rename(parsed: ParsedText, path: KeyPath, name: str) -> ParsedText:
    require_entry(parsed, path, "rename")
    mapping = value_at(parsed.data, path[:-1])
    if name == path[-1]:
        return parsed
    if not isinstance(mapping, dict) or name in mapping:
        cause = f"`{name}` is there already" if isinstance(mapping, dict) else "a list item has no key"
        raise EditRefused(f"Cannot rename {dotted(path)}: {cause}.")
    parsed = expand_merge_keys(without_shadowed(expand_aliases(parsed, path[:-1]), path), path[:-1], path[-1])

    def rename_splice(parent: LocatedNode) -> Splice:
        index = _entry(parent, path).rank
        start = parent.head(index, parsed.text)

        def splice(text: str, _: bool) -> str:
            style = fragments.Style(quote=text[start], quote_keys=True) if text[start] in "'\"" else fragments.Style()
            return put(text, start, parent.key_end(index), fragments.key(name, style, parent.node.style == FLOW))

        return splice

    renamed = {name if key == path[-1] else key: value for key, value in mapping.items()}
    return _edit(parsed, path[:-1], None, changed(parsed.data, path[:-1], renamed), rename_splice)


def without_shadowed(parsed: ParsedText, path: KeyPath) -> ParsedText:
    """Remove the earlier copies of a repeated key, which no reader sees."""
    while (parent := locate(parsed, path[:-1])).collection.keys.count(path[-1]) > 1:  # type: ignore[arg-type]
        parsed = remove_unused(parsed, parent, parent.collection.keys.index(str(path[-1])))
    return parsed


def require_entry(parsed: ParsedText, path: KeyPath, verb: str) -> None:
    if not path or not has_entry(value_at(parsed.data, path[:-1]), path[-1]):
        raise EditRefused(f"Cannot {verb} {dotted(path)}: it is not there.")


def _entry(parent: LocatedNode, path: KeyPath) -> LocatedNode:
    if (place := parent.step(path[-1])) is None:
        raise Unspliceable
    return place


def _add_key(parsed: ParsedText, path: KeyPath, value: Any, after: str | None, before: str | None) -> ParsedText:
    def add(parent: LocatedNode) -> Splice:
        above, below = (None if name is None else parent.step(name) for name in (after, before))
        index = above.rank + 1 if above else below.rank if below else parent.width
        return add_splice(parent, index, {str(path[-1]): value})

    return _edit(parsed, path[:-1], None, changed(parsed.data, path, value), add)


def _replace(parsed: ParsedText, path: KeyPath, old: Any, value: Any) -> ParsedText:
    if same(old, value):
        return parsed
    if old and value and isinstance(old, dict) and isinstance(value, dict):
        return _update_mapping(parsed, path, old, value)
    if old and value and isinstance(old, list) and isinstance(value, list):
        return _update_list(parsed, path, old, value)
    if not path:
        return _replace_root(parsed, value)

    def replace(parent: LocatedNode) -> Splice:
        if (place := parent.step(path[-1])) is None:
            return add_splice(parent, parent.width, {str(path[-1]): value})
        return replace_splice(place, value, None if place.node.style == ALIAS else place.node.anchor)

    return _edit(parsed, path[:-1], path[-1], changed(parsed.data, path, value), replace)


def _update_mapping(parsed: ParsedText, path: KeyPath, old: dict[str, Any], new: dict[str, Any]) -> ParsedText:
    above = None
    for key, value in new.items():
        parsed = set_value(parsed, (*path, key), value, above, next(iter(old)))
        above = key
    for key in old:
        parsed = parsed if key in new else remove(parsed, (*path, key))
    return parsed


def _update_list(parsed: ParsedText, path: KeyPath, old: list[Any], new: list[Any]) -> ParsedText:
    """Unchanged items keep their text. A removed scalar's comment is removed with it."""
    matcher = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)))
    for change, start, end, first, last in reversed(matcher.get_opcodes()):
        if change == "equal":
            continue
        gone, come = old[start:end], new[first:last]
        if len(gone) == len(come) and all(isinstance(item, dict | list) for item in gone):
            for index, item in enumerate(come, start):
                parsed = set_value(parsed, (*path, index), item)
            continue
        for index, item in enumerate(come, end):
            parsed = insert(parsed, (*path, index), item)
        for index in reversed(range(start, end)):
            parsed = remove(parsed, (*path, index))
    return parsed


def _replace_root(parsed: ParsedText, value: Any) -> ParsedText:
    def splice(text: str, blocks: bool) -> str:
        new = fragments.block(value, fragments.Style(block_scalars=blocks)).replace("\n", newline_of(text))
        if parsed.root is None:
            return text.lstrip("\r\n") + new
        return put(text, parsed.root.start, parsed.root.end, new.removesuffix("\n").removesuffix("\r"))

    return apply_splice(parsed, value, splice)


def _edit(
    parsed: ParsedText, path: KeyPath, lost: str | int | None, intended: Any, splice_in: Callable[[LocatedNode], Splice]
) -> ParsedText:
    """Splices the collection at the path. `lost` is the key or index whose old value is discarded, if any."""
    parsed = expand_aliases(parsed, path)
    while True:
        parent = locate(parsed, path)
        try:
            return apply_splice(parsed, intended, splice_in(parent))
        except Unspliceable:
            gone = None if lost is None else parent.step(lost)
            moved = move_shared_anchor(parsed, gone or parent, whole=gone is not None)
            if moved is parsed:
                return _rewritten(parsed, parent, intended)
            parsed = moved


def _rewritten(parsed: ParsedText, collection: LocatedNode, intended: Any) -> ParsedText:
    """The last resort for rare syntax: write one collection anew, provided that no comment is lost."""
    if "#" in parsed.text[collection.start : collection.end] or collection.parent is None:
        raise Unspliceable
    return apply_splice(parsed, intended, replace_splice(collection, value_at(intended, collection.path)))
