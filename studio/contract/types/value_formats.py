"""What each named `format` accepts."""

from studio.contract.types.date_patterns import date_regex

NUMBER_TYPES = ("integer", "number")
TIME_TYPES = ("date", "timestamp", "time")
_HEX = "[0-9a-fA-F]"
_OCTET = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(\.{_OCTET}){{3}}"
_LABEL = "[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
ISO_DAY = date_regex("yyyy-MM-dd")
_TIME = r"([01][0-9]|2[0-3]):[0-5][0-9]:([0-5][0-9]|60)(\.[0-9]+)?([Zz]|[+-][0-9]{2}:[0-9]{2})?"
_GROUP = f"{_HEX}{{1,4}}"
_IPV6 = "|".join(
    [
        f"({_GROUP}:){{7}}{_GROUP}",
        f"({_GROUP}:){{1,7}}:",
        *(f"({_GROUP}:){{1,{before}}}(:{_GROUP}){{1,{7 - before}}}" for before in range(1, 7)),
        f":((:{_GROUP}){{1,7}}|:)",
        f"(({_GROUP}:){{6}}|::({_GROUP}:){{0,5}}|"
        + "|".join(f"({_GROUP}:){{{before}}}:({_GROUP}:){{0,{5 - before}}}" for before in range(1, 6))
        + f"){_IPV4}",
    ]
)
_PERIOD = "([0-9]+Y([0-9]+M)?([0-9]+D)?|[0-9]+M([0-9]+D)?|[0-9]+D)"
_SECONDS = r"[0-9]+(\.[0-9]+)?S"
_HOURS = f"T([0-9]+H([0-9]+M)?({_SECONDS})?|[0-9]+M({_SECONDS})?|{_SECONDS})"

TEXT_FORMATS = {
    "email": r"^[^@\s]+@[^@\s.]+(\.[^@\s.]+)+$",
    "uuid": f"^{_HEX}{{8}}-{_HEX}{{4}}-{_HEX}{{4}}-{_HEX}{{4}}-{_HEX}{{12}}$",
    "uri": r"^[A-Za-z][A-Za-z0-9+.-]*:\S+$",
    "url": r"^[A-Za-z][A-Za-z0-9+.-]*://\S+$",
    "hostname": rf"^{_LABEL}(\.{_LABEL})*\.?$",
    "ipv4": f"^{_IPV4}$",
    "ipv6": f"^({_IPV6})$",
    "byte": "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$",
    "date": f"^{ISO_DAY}$",
    "time": f"^{_TIME}$",
    "date-time": f"^{ISO_DAY}[Tt ]{_TIME}$",
    "duration": f"^P([0-9]+W|{_PERIOD}({_HOURS})?|{_HOURS})$",
}
# The standard names these, and any text fits them.
OPEN_FORMATS = ("password", "binary")
_ALIASES = {"datetime": "date-time", "timestamp": "date-time", "iso8601": "date-time", "base64": "byte", "guid": "uuid"}

NUMBER_FORMATS: dict[str, tuple[float, float]] = {
    **{f"i{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64, 128)},
    **{f"u{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64, 128)},
    "f32": (-3.4028234663852886e38, 3.4028234663852886e38),
    "f64": (-1.7976931348623157e308, 1.7976931348623157e308),
}


def iso_pattern(kind: str, zoned: bool | None, day: str = ISO_DAY) -> str:
    """How a record writes a date, a time or a timestamp. Beyond RFC 3339, seconds and an offset's minutes may go."""
    offset = "([Zz]|[+-]([01][0-9]|2[0-3])(:?[0-5][0-9])?)"
    clock = (
        r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]+)?)?" + {None: offset + "?", True: offset, False: ""}[zoned]
    )
    return {"date": day, "time": clock, "timestamp": f"{day}[Tt ]{clock}"}[kind]


def format_with_pattern(pattern: str | None) -> str | None:
    return next((name for name, known in TEXT_FORMATS.items() if known == pattern), None)


def text_pattern(name: str, logical_type: str = "string") -> str | None:
    """The ECMA-262 pattern of a named format or a date pattern; None when it is neither."""
    if known := TEXT_FORMATS.get(_ALIASES.get(name.lower(), name.lower())):
        return known
    # On text, a word such as `hash` must not pass for a date pattern.
    if logical_type not in TIME_TYPES and not any(letters in name for letters in ("yy", "YY", "uuuu", "HH", "hh:")):
        return None
    try:
        return f"^{date_regex(name)}$"
    except ValueError:
        return None


def format_fault(name: str, logical_type: str = "string") -> str | None:
    """Why a format cannot be checked, or None when it can."""
    if name in NUMBER_FORMATS or text_pattern(name, logical_type):
        return None
    if name in OPEN_FORMATS:
        return f"Any text fits the format `{name}`."
    if logical_type in TIME_TYPES:
        try:
            date_regex(name)
        except ValueError as problem:
            return str(problem)
    return f"`{name}` is not a known format. Give a `pattern` to check it."
