"""Finding the cursor's key path in half-typed YAML, from indentation alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from studio.document import KeyPath

_LINE = re.compile(r"(?P<margin> *(?:- +|-$)*)(?:(?P<key>[\w$]+):(?: +|$))?(?P<rest>.*)")
_DASH = None


@dataclass(frozen=True)
class Cursor:
    path: KeyPath  # every list index is 0
    data: Any  # the plain settings of each mapping on the path
    start: int  # the column where the word being typed starts
    after_key: bool
    in_brackets: bool


def cursor_at(lines: Sequence[str], row: int, column: int) -> Cursor:
    parts = _parts(lines[row][:column])
    start, rest = parts.start("rest"), parts["rest"]
    steps = [(row, *opener) for opener in _openers(parts)]
    edge, is_dash = (steps[0][1], steps[0][2] is _DASH) if steps else (start, False)
    for above in range(row - 1, -1, -1):
        line = lines[above]
        if line.startswith(" " * (edge + 1)) or line.lstrip()[:1] in ("", "#"):
            continue
        for at, key in reversed(_openers(_parts(line))):
            # A list may stand in the column of its key.
            if at < edge or (at == edge and is_dash and key is not _DASH):
                steps.insert(0, (above, at, key))
                edge, is_dash = at, key is _DASH
        if edge == 0 and not is_dash:
            break
    data: Any = None if parts["key"] else _settings(lines, row, start)
    if in_brackets := rest.startswith("["):
        start += len(rest) - len(re.split(r"[\[,] *", rest)[-1])
        steps.append((row, start, _DASH))
    for line_number, at, key in reversed(steps):
        data = [data] if key is _DASH else {**_settings(lines, line_number, at), key: data}
    path = tuple(0 if key is _DASH else key for _, _, key in steps)
    return Cursor(path, data, start, bool(parts["key"]), in_brackets)


def indent_after(line: str) -> int:
    """Returns the indent of a new line that follows this text."""
    parts = _parts(line)
    margin, rest = parts["margin"], re.sub(r"(?:^| +)#.*", "", parts["rest"]).strip()
    if not parts["key"]:
        return margin.rindex("-") + (2 if re.fullmatch(r"[|>][-+]?", rest) else 0) if "-" in margin else len(margin)
    return len(margin) + (2 if re.fullmatch(r"(?:&\S+ *)?(?:[|>][-+]?)?", rest) else 0)


def _parts(line: str) -> re.Match[str]:
    parts = _LINE.match(line)
    assert parts
    return parts


def _openers(parts: re.Match[str]) -> list[tuple[int, str | None]]:
    """The dashes and the key that a line starts with, and their columns."""
    dashes: list[tuple[int, str | None]] = [(at, _DASH) for at, sign in enumerate(parts["margin"]) if sign == "-"]
    return [*dashes, (parts.start("key"), parts["key"])] if parts["key"] else dashes


def _settings(lines: Sequence[str], row: int, column: int) -> dict[str, Any]:
    """The other keys of the mapping that has a key at this place, with their values as text."""
    found: dict[str, Any] = {}
    deeper = " " * (column + 1)
    opens_here = "-" in lines[row][:column]
    for rows in (() if opens_here else range(row - 1, -1, -1), range(row + 1, len(lines))):
        for other in rows:
            line = lines[other]
            if line.startswith(deeper) or line.lstrip()[:1] in ("", "#"):
                continue
            parts, outside = _parts(line), bool(line[:column].strip())
            if parts["key"] and parts.start("key") == column and not (outside and other > row):
                found[parts["key"]] = parts["rest"].split(" #")[0].strip().strip("'\"")
            if outside:
                break
    return found
