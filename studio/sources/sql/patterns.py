"""ECMA-262 patterns, rewritten for an engine's own flavour.

Classes such as `\\d`, `\\s` and `.` are spelled out, since no two engines agree on them.
"""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import groupby
from typing import NoReturn

from studio.contract.types import patterns as syntax
from studio.contract.types.patterns import LAST, Anchor, Backreference, Characters, Group, Node, Ranges, Repeat
from studio.errors import StudioError

_WORD = "[0-9A-Z_a-z]"
_LONGEST = 200_000


@dataclass(frozen=True)
class Flavour:
    name: str  # for messages
    # How to write a character by its number, as str.format templates: below U+10000, and above. "{:c}" writes itself.
    code_point: tuple[str, str] = (r"\x{{{:X}}}", r"\x{{{:X}}}")
    end: str = "$"  # matches at the very end only, and not before a last line break
    boundaries: tuple[str, str] | None = None  # `\b` and `\B` between ASCII words; None builds them from lookarounds
    lookarounds: bool = True
    backreferences: bool = True
    group: str = "(?:"  # opens a group that need not capture
    most_repeats: int = 65_535  # the largest number allowed in braces
    category: str | None = r"{}"  # what goes in `\p{…}`; None spells a category out
    script: str | None = r"{}"


POSTGRES = Flavour(
    "PostgreSQL", (r"\u{:04X}", r"\U{:08X}"), boundaries=(r"\y", r"\Y"), most_repeats=255, category=None, script=None
)
RE2 = Flavour("RE2", boundaries=(r"\b", r"\B"), lookarounds=False, backreferences=False, most_repeats=1000)
PCRE = Flavour("PCRE", end=r"\z")
JAVA = Flavour("Java", end=r"\z", script="Is{}")
PYTHON = Flavour("Python", (r"\u{:04X}", r"\U{:08X}"), end=r"\Z", category=None, script=None)


def translate(pattern: str, flavour: Flavour) -> str:
    """One pattern that finds a match in the same texts. Raises StudioError when the flavour has none."""
    return _Writer(pattern, flavour).whole(syntax.parse_pattern(pattern))


@lru_cache(maxsize=1024)
def searches(pattern: str, flavour: Flavour) -> tuple[tuple[str, bool], ...]:
    """Translated patterns, each with whether it must be found. A text matches when it satisfies all.

    There are several where the flavour has no lookahead and the pattern starts with some, as in `^(?!test).+`.
    """
    tree = syntax.parse_pattern(pattern)
    start, rest = tree.branches[0][:1], tree.branches[0][1:]
    parts = []
    if not flavour.lookarounds and len(tree.branches) == 1 and start == (Anchor("^"),):
        while rest and isinstance(ahead := rest[0], Group) and ahead.look in ("=", "!"):
            parts.append((Group(((*start, ahead._replace(look=None)),)), ahead.look == "="))
            rest = rest[1:]
        tree = Group(((*start, *rest),))
    return tuple((_Writer(pattern, flavour).whole(part), wanted) for part, wanted in (*parts, (tree, True)))


class _Writer:
    def __init__(self, pattern: str, flavour: Flavour) -> None:
        self.pattern, self.flavour = pattern, flavour
        self.referred: list[int] = []

    def refuse(self, what: str) -> NoReturn:
        raise StudioError(f"The pattern {self.pattern[:200]} cannot run here: {self.flavour.name} patterns {what}.")

    def whole(self, tree: Group) -> str:
        self.referred = sorted({node.number for node in _walk(tree) if isinstance(node, Backreference)})
        return self.branches(tree, set(), looking=False)

    def branches(self, group: Group, captured: set[int], looking: bool) -> str:
        """`captured` has the groups that are sure to have matched by this point."""
        alone = len(group.branches) == 1
        written = []
        for branch in group.branches:
            known = captured if alone else set(captured)
            written.append("".join(self.node(node, known, looking) for node in branch))
        return "|".join(written)

    def node(self, node: Node, captured: set[int], looking: bool) -> str:
        flavour = self.flavour
        match node:
            case Characters():
                return self.characters(node)
            case Anchor("^" | "$" as sign):
                return "^" if sign == "^" else flavour.end
            case Anchor(sign) if flavour.boundaries:
                return flavour.boundaries[sign == "B"]
            case Anchor(sign):
                if not flavour.lookarounds:
                    self.refuse("have no word boundaries")
                after_word, after_other = "!=" if sign == "b" else "=!"
                return f"(?:(?<={_WORD})(?{after_word}{_WORD})|(?<!{_WORD})(?{after_other}{_WORD}))"
            case Group(look=str(look)):
                if not flavour.lookarounds:
                    self.refuse("have no lookbehind, and lookahead only right after a leading ^")
                return f"(?{look}{self.branches(node, set(captured), looking=True)})"
            case Group(number=number):
                inside = self.branches(node, captured, looking)
                if number is None or number not in self.referred:
                    return f"{flavour.group}{inside})"
                captured.add(number)
                return f"({inside})"
            case Backreference(number):
                if not flavour.backreferences:
                    self.refuse("have no backreferences")
                # ECMA-262 lets a reference to an unmatched group succeed; the others fail it.
                if looking or number not in captured:
                    self.refuse("cannot refer back from a lookaround, or to a group that may not have matched")
                return f"(?:\\{self.referred.index(number) + 1})"
            case Repeat():
                return self.repeat(node, self.node(node.node, captured if node.least else set(captured), looking))

    def repeat(self, repeat: Repeat, atom: str) -> str:
        least, most, limit = repeat.least, repeat.most, self.flavour.most_repeats
        if sign := {(0, None): "*", (1, None): "+", (0, 1): "?"}.get((least, most)):
            return atom + sign
        if len(atom) * ((most or least) // limit) > _LONGEST or ((most or least) > limit and self.referred):
            self.refuse(f"cannot repeat this {most or least:,} times")
        written = ""
        while (most or least) > limit:
            now = min(least, limit)
            written += f"{atom}{{{now},{limit}}}"
            least, most = least - now, most and most - limit
        return written + atom + (f"{{{least}}}" if least == most else f"{{{least},{'' if most is None else most}}}")

    def characters(self, characters: Characters) -> str:
        ranges, named = list(characters.ranges), ""
        for name, wanted in characters.properties:
            script = name.removeprefix("sc=")
            # Engines disagree on whether unassigned code points are in a category.
            template = self.flavour.script if script != name else name not in ("C", "Cn") and self.flavour.category
            if template:
                named += f"\\{'p' if wanted else 'P'}{{{template.format(script)}}}"
            elif script != name:
                self.refuse("have no Unicode scripts")
            else:
                ranges += _category(name) if wanted else syntax.complement(_category(name))
        kept = _without_surrogates(syntax.merged(ranges))
        negated = characters.negated
        if not kept and not named:
            kept, negated = ((0, LAST),), not negated
        if not named and (code := syntax.single(Characters(kept, negated=negated))) is not None:
            return self.character(code, r"\^$.|?*+()[]{}")
        listed = ("-".join(self.character(code, r"\^-[]&~|:") for code in dict.fromkeys(pair)) for pair in kept)
        return f"[{'^' if negated else ''}{''.join(listed)}{named}]"

    def character(self, code: int, special: str) -> str:
        character = chr(code)
        if character in special:
            return "\\" + character
        if 32 <= code < 127 or character.isalpha():
            return character
        return self.flavour.code_point[code > 0xFFFF].format(code)


def _walk(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Repeat):
        yield from _walk(node.node)
    elif isinstance(node, Group):
        for branch in node.branches:
            for child in branch:
                yield from _walk(child)


def _without_surrogates(ranges: Ranges) -> Ranges:
    """No stored text holds one, and engines refuse to name one."""
    moved = ((0xE000 if 0xD800 <= a < 0xE000 else a, 0xD7FF if 0xD800 <= b < 0xE000 else b) for a, b in ranges)
    return tuple((low, high) for low, high in moved if low <= high)


@cache
def _category_runs() -> list[tuple[str, int, int]]:
    runs, start = [], 0
    for name, run in groupby(map(unicodedata.category, map(chr, range(LAST + 1)))):
        length = len(list(run))
        runs.append((name, start, start + length - 1))
        start += length
    return runs


def _category(name: str) -> Ranges:
    return syntax.merged((low, high) for each, low, high in _category_runs() if each.startswith(name))
