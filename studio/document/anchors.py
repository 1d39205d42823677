"""Undoing the sharing that anchors, aliases and merge keys bring, so that an edit changes one place only.

Each function changes the text and leaves the data as it is.
"""

import re
from collections.abc import Iterator

from studio.document.layout import put
from studio.document.parse import ParsedText
from studio.document.splice import adding, checked, locate, removing, replacing
from studio.document.tree import ALIAS, MERGE, KeyPath, LocatedNode

_SPACES_BEFORE_VALUE = re.compile(r"[ \t]+(?=[^\s#])")


def written_out(parsed: ParsedText, path: KeyPath) -> ParsedText:
    """Give each alias and merged key on the path its own copy of the value."""
    for length in range(1, len(path) + 1):
        parent, step = locate(parsed, path[: length - 1]), path[length - 1]
        place = parent.step(step)
        if place is None:
            parsed = checked(parsed, parsed.data, adding(parent, parent.width, {str(step): parent.node.value[step]}))
        elif place.node.style == ALIAS:
            parsed = checked(parsed, parsed.data, replacing(place, place.node.value))
    return parsed


def unmerged(parsed: ParsedText, path: KeyPath, key: str | int) -> ParsedText:
    """If a mapping inherits the key, write out all that it inherits, since YAML cannot leave one key out."""
    mapping = locate(parsed, path)
    merged = [mapping.child(index).node.value for index in _merges(mapping)]
    if not any(key in defaults for each in merged for defaults in (each if isinstance(each, list) else [each])):
        return parsed
    for name, value in mapping.node.value.items():
        if (mapping := locate(parsed, path)).step(name) is None:
            parsed = checked(parsed, parsed.data, adding(mapping, _merges(mapping)[0], {name: value}))
    while merges := _merges(mapping := locate(parsed, path)):
        parsed = remove_unused(parsed, mapping, merges[0])
    return parsed


def remove_unused(parsed: ParsedText, mapping: LocatedNode, index: int) -> ParsedText:
    """Removes an entry that adds nothing to the data, or first moves an anchor out of it. Call until it is gone."""
    moved = handed_over(parsed, mapping.child(index), whole=True)
    return checked(parsed, parsed.data, removing(mapping, index)) if moved is parsed else moved


def handed_over(parsed: ParsedText, edited: LocatedNode, whole: bool) -> ParsedText:
    """Move one anchor that the edit would disturb to its first alias, with the value as it is now.

    Those are the anchors around the edited place and, if the `whole` of it goes, those inside.
    """
    first: dict[int, LocatedNode] = {}
    for target, alias in _aliases(parsed):
        first.setdefault(target.start, alias)
        around = target.start <= edited.start and edited.end <= target.end
        inside = whole and edited.start <= target.start and target.end <= edited.end
        if around or (inside and alias.start >= edited.end):
            return _hand_over(parsed, target, first[target.start])
    return parsed


def _hand_over(parsed: ParsedText, target: LocatedNode, alias: LocatedNode) -> ParsedText:
    name = f"&{target.node.anchor}"

    def splice(text: str, blocks: bool) -> str:
        text = replacing(alias, alias.node.value, target.node.anchor)(text, blocks)
        start = text.index(name, target.start)
        if spaces := _SPACES_BEFORE_VALUE.match(text, start + len(name)):
            return put(text, start, spaces.end())
        return text[:start].rstrip(" ") + text[start + len(name) :]

    return checked(parsed, parsed.data, splice)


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
