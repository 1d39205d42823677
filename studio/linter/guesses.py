"""Spelling suggestions, and parsing of numbers and booleans that were written as text."""

import difflib
import math
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from studio.document.numbers import read_number

_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]*|[1-9][0-9]{0,2}(_[0-9]{3})+)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_LONGEST_WORD = 64
_MOST_COMPARED = 60
_BOOLEANS = {"true": True, "yes": True, "on": True, "y": True, "false": False, "no": False, "off": False, "n": False}


class Guess(NamedTuple):
    word: str
    sure: bool  # a plain typo, with no other word as close


def closest(word: str, choices: Iterable[str]) -> Guess | None:
    if len(word) > _LONGEST_WORD:
        return None
    words = tuple(choices)
    if len(words) > _MOST_COMPARED:
        index = _by_deletion(words)
        words = tuple(dict.fromkeys(each for short in _deletions(word) for each in index.get(short, ())))
    return _closest(word, words[:_MOST_COMPARED])


def hint_for(guess: Guess | None) -> str:
    return f" Did you mean `{guess.word}`?" if guess else ""


def parse_number(text: str) -> int | float | None:
    """Returns None for `1,000` and `007`, which are ambiguous."""
    if len(text) > _LONGEST_WORD or not _NUMBER.fullmatch(text.strip()):
        return None
    number = read_number(text) if re.search("[.eE]", text) else int(text)
    return number if math.isfinite(number) else None


def parse_boolean(text: str) -> bool | None:
    return _BOOLEANS.get(text.strip().lower())


def normalize(word: str) -> str:
    """Equal for `logical_type`, `LogicalType` and `logicalType`."""
    return re.sub(r"[-_ ]", "", word).casefold()


@lru_cache(8)
def _by_deletion(words: tuple[str, ...]) -> dict[str, list[str]]:
    """Words one typo apart are equal after deleting a letter or none, so this index avoids comparing thousands."""
    index: dict[str, list[str]] = {}
    for word in words:
        for short in _deletions(word[:_LONGEST_WORD]):
            index.setdefault(short, []).append(word)
    return index


def _deletions(word: str) -> list[str]:
    plain = normalize(word)
    return [plain, *(plain[:at] + plain[at + 1 :] for at in range(len(plain)))]


@lru_cache(4096)
def _closest(word: str, choices: tuple[str, ...]) -> Guess | None:
    plain, by_plain = normalize(word), {normalize(choice): choice for choice in choices}
    if plain in by_plain:
        return Guess(by_plain[plain], sure=True)
    allowed = 0 if len(plain) < 3 else 1 if len(plain) < 8 else 2
    near = sorted(
        (distance, choice)
        for other, choice in by_plain.items()
        if abs(len(other) - len(plain)) <= allowed
        and len(set(other) ^ set(plain)) <= 2 * allowed
        and (distance := _edit_distance(plain, other)) <= allowed
    )
    if near:
        return Guess(near[0][1], sure=len(near) == 1 or near[0][0] < near[1][0])
    similar = difflib.get_close_matches(plain, by_plain, n=1, cutoff=0.8)
    return Guess(by_plain[similar[0]], sure=False) if similar else None


def _edit_distance(one: str, other: str) -> int:
    """Counts the letters added, dropped, changed or swapped."""
    rows = [list(range(len(other) + 1))]
    for i, letter in enumerate(one, 1):
        row = [i]
        for j, wanted in enumerate(other, 1):
            row.append(min(row[-1] + 1, rows[-1][j] + 1, rows[-1][j - 1] + (letter != wanted)))
            if i > 1 and j > 1 and letter == other[j - 2] and one[i - 2] == wanted:
                row[j] = min(row[j], rows[-2][j - 2] + 1)
        rows.append(row)
    return rows[-1][-1]
