"""The `format` of a date or time: a pattern of Java's DateTimeFormatter, such as `dd/MM/yyyy HH:mm`."""

import re
from collections.abc import Iterator

_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_OFFSET = "[+-](0[0-9]|1[0-5])"
_MINUTE = "[0-5][0-9]"
# Each run of letters as a pattern, and as a directive of strptime. Years, months and days depend on each other.
_FIELDS = {
    "HH": ("([01][0-9]|2[0-3])", "%H"),
    "H": ("([01]?[0-9]|2[0-3])", "%H"),
    "hh": ("(0[1-9]|1[0-2])", "%I"),
    "h": ("(0?[1-9]|1[0-2])", "%I"),
    **{letter * 2: (_MINUTE, f"%{letter.upper()}") for letter in "ms"},
    **{letter: ("[0-5]?[0-9]", f"%{letter.upper()}") for letter in "ms"},
    **{"S" * digits: (f"[0-9]{{{digits}}}", "%f") for digits in range(1, 10)},
    "a": ("[AaPp][Mm]", "%p"),
    **dict.fromkeys(("E", "EE", "EEE"), (f"({'|'.join(day[:3] for day in _DAYS.split())})", "%a")),
    "EEEE": (f"({_DAYS.replace(' ', '|')})", "%A"),
    "X": (f"(Z|{_OFFSET}({_MINUTE})?)", "%z"),
    "XX": (f"(Z|{_OFFSET}{_MINUTE})", "%z"),
    **dict.fromkeys(("XXX", "ZZZZZ"), (f"(Z|{_OFFSET}:{_MINUTE})", "%z")),
    "x": (f"{_OFFSET}({_MINUTE})?", "%z"),
    "xx": (f"{_OFFSET}{_MINUTE}", "%z"),
    "xxx": (f"{_OFFSET}:{_MINUTE}", "%z"),
    # Java means +0100 here, and people who write it mean any offset.
    **dict.fromkeys(("Z", "ZZ", "ZZZ"), (f"(Z|{_OFFSET}:?{_MINUTE})", "%z")),
    **dict.fromkeys(("z", "zz", "zzz"), ("[A-Z]{1,5}", "%Z")),
    "VV": ("[A-Za-z][A-Za-z0-9_/+-]*", "%Z"),
}
_CALENDAR = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
# `YYYY-MM-DD` is ISO 8601's own way to say it, and nobody means Java's week-based year and day of the year.
_ALIASES = {"uuuu": "yyyy", "YYYY": "yyyy", "y": "yyyy", "uu": "yy", "YY": "yy", "DD": "dd"}
_FOURTH = "(0[48]|[2468][048]|[13579][26])"
_YEARS = {"yyyy": "([1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])", "yy": "[0-9]{2}"}
_LEAP_YEARS = {"yyyy": f"([0-9]{{2}}{_FOURTH}|{_FOURTH}00)", "yy": f"(00|{_FOURTH})"}
# The months, days (with @ for a leading zero) and years that go together.
_REAL_DATES = (
    (range(1, 13), "(@[1-9]|1[0-9]|2[0-8])", _YEARS),
    ((1, *range(3, 13)), "(29|30)", _YEARS),
    ((1, 3, 5, 7, 8, 10, 12), "31", _YEARS),
    ((2,), "29", _LEAP_YEARS),
)


def date_regex(pattern: str) -> str:
    """ECMA-262, without anchors, for real dates written so. Raises ValueError with the reason."""
    parts = list(_parts(pattern))
    if not any(is_field for is_field, _ in parts):
        raise ValueError(f"`{pattern}` is not a date pattern, such as yyyy-MM-dd.")
    dated = [index for index, (is_field, text) in enumerate(parts) if is_field and text in _CALENDAR]
    start, end = (dated[0], dated[-1] + 1) if dated else (0, 0)
    if any(is_field and text in "[]" for is_field, text in parts[start:end]):
        start, end = 0, len(parts)
    dates = dict.fromkeys(_regex(parts[start:end], choice) for choice in range(len(_REAL_DATES)))
    return _regex(parts[:start], 0) + (f"({'|'.join(dates)})" if dated else "") + _regex(parts[end:], 0)


def strptime_format(pattern: str) -> str | None:
    """None for a pattern with optional parts. Raises ValueError with the reason."""
    directives = _CALENDAR | {letters: directive for letters, (_, directive) in _FIELDS.items()}
    parts = list(_parts(pattern))
    if (True, "[") in parts:
        return None
    return "".join(directives[text] if is_field else text.replace("%", "%%") for is_field, text in parts)


def strptime_formats(pattern: str) -> list[str]:
    """With all the pattern's optional parts, and with none."""
    whole = (strptime_format(re.sub(optional, "", pattern)) or "" for optional in (r"[][]", r"\[.*\]"))
    return list(dict.fromkeys(whole))


def is_iso_8601(pattern: str) -> bool:
    return bool(re.match(r"(yyyy|YYYY|uuuu)-MM-(dd|DD)($|\[?[T ']+HH:mm)|HH:mm($|\[?:ss)", pattern))


def _parts(pattern: str) -> Iterator[tuple[bool, str]]:
    """Runs of letters and brackets (true), and literal text (false)."""
    depth = 0
    for found in re.finditer(r"'((?:[^']|'')*)'|([A-Za-z])\2*|.", pattern, re.DOTALL):
        text = _ALIASES.get(found[0], found[0])
        if found[1] is not None:
            yield False, found[1].replace("''", "'") or "'"
        elif text in ("[", "]"):
            depth += 1 if text == "[" else -1
            yield True, text
        elif text in _FIELDS or text in _CALENDAR:
            yield True, text
        elif (found[2] and text != "T") or text == "'":
            raise ValueError(f"`{text}` in `{pattern}` is not part of a date pattern, such as yyyy-MM-dd HH:mm:ss.")
        else:
            yield False, text
        if depth < 0:
            break
    if depth:
        raise ValueError(f"The brackets in the date pattern `{pattern}` do not pair up.")


def _regex(parts: list[tuple[bool, str]], choice: int) -> str:
    months, days, years = _REAL_DATES[choice]
    names = [_MONTHS.split()[month - 1] for month in months]
    spelled = {
        **{letters: regex for letters, (regex, _) in _FIELDS.items()},
        **years,
        "MMMM": f"({'|'.join(names)})",
        "MMM": f"({'|'.join(name[:3] for name in names)})",
        "MM": f"({'|'.join(f'{month:02}' for month in months)})",
        "M": f"({'|'.join(f'0?{month}' if month < 10 else str(month) for month in months)})",
        "dd": days.replace("@", "0"),
        "d": days.replace("@", "0?"),
        "[": "(",
        "]": ")?",
    }
    return "".join(spelled[text] if is_field else re.escape(text) for is_field, text in parts)
