"""Reading an ECMA-262 pattern into a tree.

Patterns match code points, as with the `u` flag. Punctuation may be escaped freely and a stray brace is itself, as in
browsers. An escaped letter with no meaning is refused, since it is nearly always another flavour's syntax.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, NoReturn

from studio.errors import StudioError

Ranges = tuple[tuple[int, int], ...]
LAST = 0x10FFFF
_DEEPEST = 100


class Characters(NamedTuple):
    ranges: Ranges = ()
    properties: tuple[tuple[str, bool], ...] = ()  # a general category or `sc=Script`, and whether it is wanted
    negated: bool = False


class Anchor(NamedTuple):
    sign: str  # ^, $, b or B


class Group(NamedTuple):
    branches: tuple[tuple[Node, ...], ...]
    number: int | None = None  # when it captures
    look: str | None = None  # =, !, <= or <!


class Repeat(NamedTuple):
    node: Node
    least: int
    most: int | None


class Backreference(NamedTuple):
    number: int


Node = Characters | Anchor | Group | Repeat | Backreference


def merged(ranges: Iterable[tuple[int, int]]) -> Ranges:
    result: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if result and low <= result[-1][1] + 1:
            result[-1] = (result[-1][0], max(high, result[-1][1]))
        else:
            result.append((low, high))
    return tuple(result)


def complement(ranges: Ranges) -> Ranges:
    edges = [-1, *(edge for pair in ranges for edge in pair), LAST + 1]
    return tuple((low + 1, high - 1) for low, high in zip(edges[::2], edges[1::2], strict=True) if high - low > 1)


def _spans(*spans: str) -> Ranges:
    return merged((ord(span[0]), ord(span[-1])) for span in spans)


_LINE_ENDS = _spans("\n", "\r", "\u2028\u2029")
_CLASSES = {
    "d": _spans("09"),
    "w": _spans("09", "AZ", "_", "az"),
    "s": _spans("\t\r", "\u2000\u200a", *" \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"),
}
_CONTROLS = {"t": 9, "n": 10, "v": 11, "f": 12, "r": 13}
_CATEGORY_NAMES = """
    L Letter, Lu Uppercase_Letter, Ll Lowercase_Letter, Lt Titlecase_Letter, Lm Modifier_Letter, Lo Other_Letter,
    M Mark Combining_Mark, Mn Nonspacing_Mark, Mc Spacing_Mark, Me Enclosing_Mark, N Number, Nd Decimal_Number digit,
    Nl Letter_Number, No Other_Number, P Punctuation punct, Pc Connector_Punctuation, Pd Dash_Punctuation,
    Ps Open_Punctuation, Pe Close_Punctuation, Pi Initial_Punctuation, Pf Final_Punctuation, Po Other_Punctuation,
    S Symbol, Sm Math_Symbol, Sc Currency_Symbol, Sk Modifier_Symbol, So Other_Symbol, Z Separator, Zs Space_Separator,
    Zl Line_Separator, Zp Paragraph_Separator, C Other, Cc Control cntrl, Cf Format, Co Private_Use, Cn Unassigned"""
_CATEGORIES = {name: names.split()[0] for names in _CATEGORY_NAMES.split(",") for name in names.split()}
_PLAIN_PROPERTIES = {"Any": ((0, LAST),), "ASCII": ((0, 127),), "ASCII_Hex_Digit": _spans("09", "AF", "af")}
_QUANTIFIER = r"([*+?])|\{([0-9]{1,9})(,([0-9]{0,9}))?\}"
_NAME = r"<((?![0-9])[\w$]+)>"


@lru_cache(maxsize=8192)
def parse_pattern(pattern: str) -> Group:
    """Raises StudioError with the reason."""
    reader = _Reader(pattern)
    branches = reader.branches("", 0)
    if reader.take(r"\)"):
        reader.fail("a `)` closes no group")
    return Group(branches)


class _Reader:
    def __init__(self, pattern: str) -> None:
        self.pattern, self.position, self.opened = pattern, 0, 0
        openings = re.finditer(rf"\\.|\[(?:\\.|[^\]\\])*\]|(\((?!\?)|\(\?{_NAME})", pattern, re.DOTALL)
        self.group_names = [found[2] for found in openings if found[1]]

    def fail(self, reason: str) -> NoReturn:
        shown = self.pattern if len(self.pattern) <= 200 else self.pattern[:200] + "…"
        raise StudioError(f"The pattern {shown} is broken: {reason}.")

    def take(self, expression: str) -> re.Match[str] | None:
        if found := re.compile(expression, re.DOTALL).match(self.pattern, self.position):
            self.position = found.end()
        return found

    def branches(self, flags: str, depth: int) -> tuple[tuple[Node, ...], ...]:
        if depth > _DEEPEST:
            self.fail(f"its groups are nested more than {_DEEPEST} deep")
        branches: list[list[Node]] = [[]]
        while self.position < len(self.pattern) and self.pattern[self.position] != ")":
            if self.take(r"\|"):
                branches.append([])
            else:
                branches[-1].append(self.repeated(self.atom(flags, depth)))
        return tuple(map(tuple, branches))

    def repeated(self, node: Node) -> Node:
        # Whether a pattern matches does not depend on greed, so a lazy `?` is dropped.
        if not (found := self.take(rf"(?:{_QUANTIFIER})\??")):
            return node
        if isinstance(node, Anchor) or (isinstance(node, Group) and node.look):
            self.fail(f"`{found[0]}` has nothing to repeat")
        if found[1]:
            return Repeat(node, int(found[1] == "+"), 1 if found[1] == "?" else None)
        least, most = int(found[2]), int(found[4]) if found[4] else None if found[3] else int(found[2])
        if most is not None and most < least:
            self.fail(f"the numbers in `{found[0]}` are out of order")
        return Repeat(node, least, most)

    def atom(self, flags: str, depth: int) -> Node:
        if found := self.take(_QUANTIFIER):
            self.fail(f"`{found[0]}` has nothing to repeat")
        if found := self.take(r"\{,[0-9]+\}"):
            self.fail(f"ECMA-262 needs both numbers in `{found[0]}`; write {{0{found[0][1:]}")
        if self.take(r"\("):
            return self.group(flags, depth)
        if found := self.take(r"([\^$])|\\([bB])"):
            return _line_anchor(found[1]) if found[1] and "m" in flags else Anchor(found[1] or found[2])
        if self.take(r"\."):
            return Characters(((0, LAST),)) if "s" in flags else Characters(_LINE_ENDS, negated=True)
        if found := self.take(rf"\\([1-9][0-9]{{0,8}})|\\k{_NAME}"):
            number = int(found[1] or (found[2] in self.group_names and self.group_names.index(found[2]) + 1))
            if not 0 < number <= len(self.group_names):
                self.fail(f"`{found[0]}` refers to no group")
            if "i" in flags:
                self.fail("a backreference cannot be checked where case is ignored")
            return Backreference(number)
        characters = self.bracket() if self.take(r"\[") else self.character()
        return _in_any_case(characters) if "i" in flags else characters

    def group(self, flags: str, depth: int) -> Group:
        number = look = None
        if found := self.take(r"\?(<?[=!])"):
            look = found[1]
        elif found := self.take(r"\?([ims]*)(?:-([ims]+))?:"):
            flags = "".join(set(flags + found[1]) - set(found[2] or ""))
        elif self.take(rf"\?{_NAME}|(?!\?)"):
            number = self.opened = self.opened + 1
        elif found := self.take(r"\?([a-z]+)\)"):
            self.fail(f"ECMA-262 has no `({found[0]}`; write (?{found[1]}:…) around the part that it is for")
        else:
            self.fail(f"ECMA-262 has no `({self.pattern[self.position : self.position + 2]}` group")
        branches = self.branches(flags, depth + 1)
        if not self.take(r"\)"):
            self.fail("a `(` is not closed")
        return Group(branches, number, look)

    def bracket(self) -> Characters:
        negated = bool(self.take(r"\^"))
        parts: list[Characters] = []
        while not self.take(r"\]"):
            if self.position == len(self.pattern):
                self.fail("a `[` is not closed")
            if found := self.take(r"\[:[a-z]+:\]"):
                self.fail(f"ECMA-262 has no `{found[0]}`; write a range, such as [A-Za-z]")
            start = self.position
            first = self.character()
            if not self.take(r"-(?=[^\]])"):
                parts.append(first)
                continue
            last = self.character()
            low, high = single(first), single(last)
            if low is None or high is None:
                parts += [first, _one(ord("-")), last]
            elif low > high:
                self.fail(f"the range `{self.pattern[start : self.position]}` is out of order")
            else:
                parts.append(Characters(((low, high),)))
        ranges = (pair for part in parts for pair in (complement(part.ranges) if part.negated else part.ranges))
        return Characters(merged(ranges), tuple(each for part in parts for each in part.properties), negated)

    def character(self) -> Characters:
        if found := self.take(r"[^\\]|\\[^A-Za-z0-9]"):
            return _one(ord(found[0][-1]))
        if found := self.take(r"\\([dwsDWS])"):
            return Characters(_CLASSES[found[1].lower()], negated=found[1].isupper())
        if found := self.take(r"\\([tnvfrb])"):
            return _one(_CONTROLS.get(found[1], 8))
        if found := self.take(r"\\c([A-Za-z])|\\0(?![0-9])"):
            return _one(ord(found[1]) % 32 if found[1] else 0)
        if found := self.take(r"\\u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})"):
            return _one(ord(bytes.fromhex(found[1] + found[2]).decode("utf-16-be")))
        if found := self.take(r"\\x([0-9a-fA-F]{2})|\\u([0-9a-fA-F]{4})|\\u\{([0-9a-fA-F]{1,8})\}"):
            if (code := int(found[1] or found[2] or found[3], 16)) > LAST:
                self.fail(f"`{found[0]}` is not a character")
            return _one(code)
        if found := self.take(r"\\([pP])\{(?:(gc|General_Category)=|(sc|Script)=)?(\w+)\}"):
            wanted, name = found[1] == "p", found[4]
            if found[3] or name in _CATEGORIES:
                return Characters(properties=((f"sc={name}" if found[3] else _CATEGORIES[name], wanted),))
            if name in _PLAIN_PROPERTIES:
                return Characters(_PLAIN_PROPERTIES[name], negated=not wanted)
            self.fail(f"`{found[0]}` is not a general category, such as \\p{{L}}, or a \\p{{Script=…}}")
        escape = self.pattern[self.position : self.position + 2]
        advice = {r"\A": "; write ^", r"\Z": "; write $", r"\z": "; write $"}.get(escape, "")
        return self.fail("it ends in a backslash" if escape == "\\" else f"ECMA-262 has no `{escape}` here{advice}")


def single(characters: Characters) -> int | None:
    """The code point of a set that holds exactly one."""
    if characters.negated or characters.properties or len(characters.ranges) != 1:
        return None
    low, high = characters.ranges[0]
    return low if low == high else None


def _one(code: int) -> Characters:
    return Characters(((code, code),))


def _line_anchor(sign: str) -> Group:
    return Group(((Characters(_LINE_ENDS, negated=True),),), look="<!" if sign == "^" else "!")


def _in_any_case(characters: Characters) -> Characters:
    # No character past U+1E943 has a case.
    letters = (chr(code) for low, high in characters.ranges for code in range(low, min(high, 0x1E943) + 1))
    cases = (ord(other) for letter in letters for other in (letter.lower(), letter.upper()) if len(other) == 1)
    properties = tuple(("L" if name in ("Lu", "Ll", "Lt") else name, wanted) for name, wanted in characters.properties)
    return characters._replace(ranges=merged((*characters.ranges, *((c, c) for c in cases))), properties=properties)


def matches_everything(pattern: str) -> bool:
    try:
        return any(map(_branch_matches_everything, parse_pattern(pattern).branches))
    except StudioError:
        return False


def _branch_matches_everything(nodes: tuple[Node, ...]) -> bool:
    """A search finds the empty text anywhere. Between `^` and `$` it takes a run of any characters."""
    if len(nodes) == 1 and isinstance(nodes[0], Group) and not nodes[0].look:
        return any(map(_branch_matches_everything, nodes[0].branches))
    starts, ends = nodes[:1] == (Anchor("^"),), nodes[-1:] == (Anchor("$"),)
    inner = nodes[starts : len(nodes) - ends]
    return all(map(_may_be_empty, inner)) and (not (starts and ends) or any(map(_is_any_text, inner)))


def _may_be_empty(node: Node) -> bool:
    if isinstance(node, Group):
        return not node.look and any(all(map(_may_be_empty, branch)) for branch in node.branches)
    return isinstance(node, Repeat) and (node.least == 0 or _may_be_empty(node.node))


def _is_any_text(node: Node) -> bool:
    """`.*` counts, though it stops at a line's end."""
    if isinstance(node, Group):
        return any(len(branch) == 1 and _is_any_text(branch[0]) for branch in node.branches)
    if not (isinstance(node, Repeat) and node.most is None and isinstance(node.node, Characters)):
        return False
    ends = {code for span in _LINE_ENDS for code in span}
    refused = node.node.ranges if node.node.negated else complement(node.node.ranges)
    return not node.node.properties and all(last - first < 2 and {first, last} <= ends for first, last in refused)
