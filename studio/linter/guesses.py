"""Spelling suggestions, and parsing of numbers and booleans that were written as text."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from studio.document.numbers import read_number

_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]*|[1-9][0-9]{0,2}(_[0-9]{3})+)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_LONGEST_WORD = 64
_BOOLEANS = {"true": True, "yes": True, "on": True, "y": True, "false": False, "no": False, "off": False, "n": False}


class Guess(NamedTuple):
    word: str
    sure: bool  # a plain typo, with no other word as close


def closest(word: str, choices: Iterable[str]) -> Guess | None:
    return _closest(word, tuple(choices)) if len(word) <= _LONGEST_WORD else None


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
def _by_normalized(choices: tuple[str, ...]) -> dict[str, str]:
    return {normalize(choice): choice for choice in choices}


@lru_cache(4096)
def _closest(word: str, choices: tuple[str, ...]) -> Guess | None:
    from rapidfuzz import distance, fuzz, process  # slow to load, and most contracts have no typo

    plain, by_plain = normalize(word), _by_normalized(choices)
    if plain in by_plain:
        return Guess(by_plain[plain], sure=True)
    allowed = 0 if len(plain) < 3 else 1 if len(plain) < 8 else 2
    found = process.extract(plain, list(by_plain), scorer=distance.OSA.distance, score_cutoff=allowed, limit=None)
    if near := sorted((typos, by_plain[other]) for other, typos, _ in found):
        return Guess(near[0][1], sure=len(near) == 1 or near[0][0] < near[1][0])
    similar = process.extractOne(plain, list(by_plain), scorer=fuzz.ratio, score_cutoff=80)
    return Guess(by_plain[similar[0]], sure=False) if similar else None
