"""Infers the format or the pattern that nearly all of a column's text follows."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from studio.contract.types.value_formats import TEXT_FORMATS
from studio.drafts.name_hints import has_word, vocabulary, words

_FORMATS = {
    "uuid": "UUIDs",
    "email": "email addresses",
    "ipv4": "IPv4 addresses",
    "date": "ISO dates",
    "date-time": "ISO timestamps",
    "uri": "URLs",
}
_ISO_CODES = (
    (vocabulary("country nation nationality"), "^[A-Z]{2}$", "ISO 3166 country codes"),
    (vocabulary("country nation nationality"), "^[A-Z]{3}$", "ISO 3166 country codes"),
    (vocabulary("currency ccy"), "^[A-Z]{3}$", "ISO 4217 currency codes"),
    (vocabulary("language lang locale"), "^[a-z]{2,3}([-_][A-Za-z]{2,4})?$", "ISO 639 language codes"),
)
_RUNS = re.compile(r"[0-9]+|[A-Za-z]+|.", re.DOTALL)
_GROUPS = re.compile(r"[0-9A-Za-z]+|.", re.DOTALL)
_WORDS = re.compile(r"[a-z]{2} | [A-Za-z][a-z]")
_LONGEST_CODE = 64
_FEWEST_VALUES = 10
_NEARLY_ALL = 0.97


class TextShape(NamedTuple):
    plural: str  # such as "email addresses"
    format: str | None = None
    pattern: str | None = None


def find_shape(name: str, values: Sequence[str], *, personal: bool, counts_up: bool) -> TextShape | None:
    """`counts_up` says that the numbers in the values may still gain digits."""
    distinct = list(dict.fromkeys(values))

    def nearly_all(test: Callable[[str], object]) -> bool:
        if not any(map(test, distinct[:20])):
            return False
        passing = set(filter(test, distinct))
        return sum(value in passing for value in values) >= _NEARLY_ALL * len(values)

    for format_, plural in _FORMATS.items():
        # Any text with a colon is a URI, so only a URL is evidence of one.
        if nearly_all(re.compile(TEXT_FORMATS["url" if format_ == "uri" else format_]).search):
            if format_ in ("date", "date-time"):
                return TextShape(plural, pattern=TEXT_FORMATS[format_])
            return TextShape(plural, format_)
    for names, pattern, plural in _ISO_CODES:
        if has_word(name, names) and nearly_all(re.compile(pattern).search):
            return TextShape(plural, pattern=pattern)
    is_prose = words(name)[-1] in ("name", "title") or sum(bool(_WORDS.search(value)) for value in distinct[:20]) > 10
    for tokens in (_RUNS, _GROUPS) if len(distinct) >= _FEWEST_VALUES and not is_prose else ():
        code = _code_pattern(distinct[:: len(distinct) // 400 + 1], tokens, personal, counts_up)
        if code and nearly_all(re.compile(code).search):
            return TextShape(f"codes like {code}", pattern=code)
    return None


def _code_pattern(values: Sequence[str], tokens: re.Pattern[str], personal: bool, counts_up: bool) -> str | None:
    layouts: dict[tuple[str, ...], list[list[str]]] = defaultdict(list)
    for value in values:
        if 0 < len(value) <= _LONGEST_CODE and value.isascii() and value.isprintable():
            parts = tokens.findall(value)
            kinds = ("9" if tokens is _RUNS and part.isdigit() else "a" if part.isalnum() else part for part in parts)
            layouts[tuple(kinds)].append(parts)
    layout, members = max(layouts.items(), key=lambda each: len(each[1]), default=((), []))
    if len(members) < max(0.9 * len(values), _FEWEST_VALUES) or len(layout) > 12:
        return None
    places = [_usual(texts) for texts in zip(*members, strict=True)]
    pieces = [_piece(texts, personal, counts_up) for texts in places]
    pattern = "".join(pieces)
    # Words are not codes: a code has digits, or capitals of one length.
    if not ("0-9" in pattern or re.fullmatch(r"(\[A-Z\]\{[0-9]+\}\W?)+", pattern)):
        return None
    return None if pattern.endswith("z0-9]+") and len(pieces) == 1 else f"^{pattern}$"


def _usual(texts: Sequence[str]) -> Sequence[str]:
    """Without the one value in a hundred whose length or case is its own: that one is a near miss."""
    for trait in (len, str.islower) if len(texts) >= 100 else ():
        traits = list(map(trait, texts))
        commonest = max(set(traits), key=traits.count)
        unpadded_number = trait is len and all(text.isdigit() and text[0] != "0" for text in texts)
        if traits.count(commonest) >= 0.99 * len(texts) and not unpadded_number:
            texts = [text for text, own in zip(texts, traits, strict=True) if own == commonest]
    return texts


def _piece(texts: Sequence[str], personal: bool, counts_up: bool) -> str:
    first, characters = texts[0], "".join(texts)
    if not first.isalnum():
        return "\\" + first if first in r"\^$.|?*+()[]{}" else first
    # Digits that never vary are often a year, so only letters are taken literally.
    if first.isalpha() and len(set(texts)) == 1 and not personal:
        return first
    ranges = [name for name in ("A-Z", "a-z", "0-9") if re.search(f"[{name}]", characters)]
    if len(ranges) == 2 and "0-9" in ranges and len(characters) > 200 and re.fullmatch("[0-9A-Fa-f]+", characters):
        ranges = ["0-9", "a-f" if "a-z" in ranges else "A-F"]
    kind, lengths = f"[{''.join(ranges)}]", set(map(len, texts))
    if len(lengths) > 1:
        return kind + "+"
    width = lengths.pop()
    if ranges == ["0-9"] and not any(text[0] == "0" for text in texts) and len(set(texts)) > 1:
        # Not padded: it is a number, and may be seen with more digits or fewer.
        if counts_up or (min(texts) < "101".ljust(width, "0") and max(texts) < "9"):
            return kind + ("+" if width < 3 else f"{{{width},}}")
        if width < 4:
            return kind + "+"
    return kind if width == 1 else f"{kind}{{{width}}}"
