"""Expands aliases and merge keys, and moves anchors, so that an edit changes one place only.

Each function changes the text and leaves the data as it is.
"""

import re
from collections.abc import Iterator

from studio.document.layout import put
from studio.document.parse import ParsedText
from studio.document.splice import add_splice, apply_splice, locate, remove_splice, replace_splice
from studio.document.tree import ALIAS, MERGE, KeyPath, LocatedNode

_SPACES_BEFORE_VALUE = re.compile(r"[ \t]+(?=[^\s#])")


def expand_aliases(parsed: ParsedText, path: KeyPath) -> ParsedText:
    """Give each alias and merged key on the path its own copy of the value."""
    for length in range(1, len(path) + 1):
        parent, step = locate(parsed, path[: length - 1]), path[length - 1]
        place = parent.step(step)
        if place is None:
            inherited = {str(step): parent.node.value[step]}
            parsed = apply_splice(parsed, parsed.data, add_splice(parent, parent.width, inherited))
        elif place.node.style == ALIAS:
            parsed = apply_splice(parsed, parsed.data, replace_splice(place, place.node.value))
    return parsed


def expand_merge_keys(parsed: ParsedText, path: KeyPath, key: str | int) -> ParsedText:
    """If a mapping inherits the key, write out all that it inherits, since YAML cannot leave one key out."""
    mapping = locate(parsed, path)
    merged = [mapping.child(index).node.value for index in _merges(mapping)]
    if not any(key in defaults for each in merged for defaults in (each if isinstance(each, list) else [each])):
        return parsed
    for name, value in mapping.node.value.items():
        if (mapping := locate(parsed, path)).step(name) is None:
            parsed = apply_splice(parsed, parsed.data, add_splice(mapping, _merges(mapping)[0], {name: value}))
    while merges := _merges(mapping := locate(parsed, path)):
        parsed = remove_unused(parsed, mapping, merges[0])
    return parsed


def remove_unused(parsed: ParsedText, mapping: LocatedNode, index: int) -> ParsedText:
    """Removes an entry that adds nothing to the data, or first moves an anchor out of it. Call until it is gone."""
    moved = move_shared_anchor(parsed, mapping.child(index), whole=True)
    return apply_splice(parsed, parsed.data, remove_splice(mapping, index)) if moved is parsed else moved


def move_shared_anchor(parsed: ParsedText, edited: LocatedNode, whole: bool) -> ParsedText:
    """Move one anchor that the edit would disturb to its first alias, with the value as it is now.

    Those are the anchors around the edited place and, if the `whole` of it goes, those inside.
    """
    first: dict[int, LocatedNode] = {}
    for target, alias in _aliases(parsed):
        first.setdefault(target.start, alias)
        around = target.start <= edited.start and edited.end <= target.end
        inside = whole and edited.start <= target.start and target.end <= edited.end
        if around or (inside and alias.start >= edited.end):
            return _move_anchor(parsed, target, first[target.start])
    return parsed


def _move_anchor(parsed: ParsedText, target: LocatedNode, alias: LocatedNode) -> ParsedText:
    name = f"&{target.node.anchor}"

    def splice(text: str, blocks: bool) -> str:
        text = replace_splice(alias, alias.node.value, target.node.anchor)(text, blocks)
        start = text.index(name, target.start)
        if spaces := _SPACES_BEFORE_VALUE.match(text, start + len(name)):
            return put(text, start, spaces.end())
        return text[:start].rstrip(" ") + text[start + len(name) :]

    return apply_splice(parsed, parsed.data, splice)


def _aliases(parsed: ParsedText) -> Iterator[tuple[LocatedNode, LocatedNode]]:
    anchored: dict[str, LocatedNode] = {}
    for place in parsed.root.walk() if parsed.root and parsed.has_anchors else ():
        if (name := place.node.anchor) is None:
            continue
        if place.node.style != ALIAS:
            anchored[name] = place
        elif name in anchored:
            yield anchored[name], place


def _merges(mapping: LocatedNode) -> list[int]:
    return [index for index, key in enumerate(mapping.collection.keys) if key is MERGE]
