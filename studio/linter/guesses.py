"""What a misspelt word or a quoted value was meant to be."""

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
    sure: bool  # a slip of the fingers, with no rival


def closest(word: str, choices: Iterable[str]) -> Guess | None:
    if len(word) > _LONGEST_WORD:
        return None
    words = tuple(choices)
    if len(words) > _MOST_COMPARED:
        index = _by_shortening(words)
        words = tuple(dict.fromkeys(each for short in _shortenings(word) for each in index.get(short, ())))
    return _closest(word, words[:_MOST_COMPARED])


def did_you_mean(guess: Guess | None) -> str:
    return f" Did you mean `{guess.word}`?" if guess else ""


def number_in(text: str) -> int | float | None:
    """Not `1,000` or `007`, which have two readings."""
    if len(text) > _LONGEST_WORD or not _NUMBER.fullmatch(text.strip()):
        return None
    number = read_number(text) if re.search("[.eE]", text) else int(text)
    return number if math.isfinite(number) else None


def boolean_in(text: str) -> bool | None:
    return _BOOLEANS.get(text.strip().lower())


def folded(word: str) -> str:
    """Equal for `logical_type`, `LogicalType` and `logicalType`."""
    return re.sub(r"[-_ ]", "", word).casefold()


@lru_cache(8)
def _by_shortening(words: tuple[str, ...]) -> dict[str, list[str]]:
    """Two words that are one slip apart share a shortening, so thousands need not all be compared."""
    index: dict[str, list[str]] = {}
    for word in words:
        for short in _shortenings(word[:_LONGEST_WORD]):
            index.setdefault(short, []).append(word)
    return index


def _shortenings(word: str) -> list[str]:
    plain = folded(word)
    return [plain, *(plain[:at] + plain[at + 1 :] for at in range(len(plain)))]


@lru_cache(4096)
def _closest(word: str, choices: tuple[str, ...]) -> Guess | None:
    plain, by_plain = folded(word), {folded(choice): choice for choice in choices}
    if plain in by_plain:
        return Guess(by_plain[plain], sure=True)
    allowed = 0 if len(plain) < 3 else 1 if len(plain) < 8 else 2
    near = sorted(
        (slips, choice)
        for other, choice in by_plain.items()
        if abs(len(other) - len(plain)) <= allowed
        and len(set(other) ^ set(plain)) <= 2 * allowed
        and (slips := _slips(plain, other)) <= allowed
    )
    if near:
        return Guess(near[0][1], sure=len(near) == 1 or near[0][0] < near[1][0])
    similar = difflib.get_close_matches(plain, by_plain, n=1, cutoff=0.8)
    return Guess(by_plain[similar[0]], sure=False) if similar else None


def _slips(one: str, other: str) -> int:
    """Letters added, dropped, changed or swapped."""
    rows = [list(range(len(other) + 1))]
    for i, letter in enumerate(one, 1):
        row = [i]
        for j, wanted in enumerate(other, 1):
            row.append(min(row[-1] + 1, rows[-1][j] + 1, rows[-1][j - 1] + (letter != wanted)))
            if i > 1 and j > 1 and letter == other[j - 2] and one[i - 2] == wanted:
                row[j] = min(row[j], rows[-2][j - 2] + 1)
        rows.append(row)
    return rows[-1][-1]
