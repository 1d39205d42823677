"""From JSON messages to records, or to the reason why a message is not one."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import accumulate, repeat
from typing import Any

import msgspec

from studio.stream.verdicts import Breach

MOST_BYTES = 16 * 2**20
MOST_DEPTH = 64

# So few records stay in the processor's cache while their columns are taken out, which halves the time.
_SLICE = 500
_TEXTS = (bytes, str, bytearray, memoryview)
_ALL_BUT_BRACKETS = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[^][{}"]++', re.DOTALL)
_WORDS = (
    (bool, "a boolean"),
    (int, "an integer"),
    (float | Decimal, "a number"),
    (str, "a string"),
    (Mapping, "an object"),
    (list | tuple, "an array"),
    (type(None), "null"),
)


def _within_depth(levels: int) -> Any:
    scalars = str | int | float | bool | None
    inner = _within_depth(levels - 1) if levels else None
    return scalars | list[inner] | dict[str, inner] if levels else scalars  # type: ignore[valid-type]


# What this accepts cannot be too deep, so its brackets need no counting, which takes as long as the parsing.
_decode_shallow = msgspec.json.Decoder(_within_depth(5)).decode


def kind_of(value: object) -> str:
    """In JSON's words. Never the value itself, which may be personal."""
    return next((words for kind, words in _WORDS if isinstance(value, kind)), f"a Python {type(value).__name__}")


@dataclass
class Parsed:
    """None, a tombstone, is neither a record nor unreadable."""

    columns: dict[str, list[Any]]
    indexes: list[int] = field(default_factory=list)  # of each record among the items
    keys: set[Any] = field(default_factory=set)  # all that any record has
    unreadable: dict[int, Breach] = field(default_factory=dict)


class Parser:
    def __init__(self, names: Sequence[str] = (), every_digit: bool = False) -> None:
        """With `every_digit`, a number that a float would round is read as a Decimal."""
        self._names, self._every_digit = names, every_digit
        self._decode = msgspec.json.Decoder(float_hook=_exact_number if every_digit else None).decode

    def parse(self, items: Sequence[Any]) -> Parsed:
        parsed = Parsed({name: [] for name in self._names})
        for start in range(0, len(items), _SLICE):
            some = items[start : start + _SLICE]
            records = self._read_all(some)
            if set(map(type, records)) == {dict}:
                parsed.indexes += range(start, start + len(some))
            else:
                records = _sort_out(some, records, start, parsed)
            parsed.keys.update(*records)
            for name, values in parsed.columns.items():
                values += map(dict.get, records, repeat(name))
        return parsed

    def _read_all(self, items: Sequence[Any]) -> list[Any]:
        all_text = set(map(type, items)) <= {bytes, str}
        if self._every_digit or not all_text or max(map(len, items)) > MOST_BYTES // 4:
            return [self._read(item) if isinstance(item, _TEXTS) else item for item in items]
        records: list[Any] = []
        left = iter(items)
        while len(records) < len(items):
            try:
                records += map(_decode_shallow, left)
            except (msgspec.DecodeError, UnicodeError):
                records.append(self._read(items[len(records)]))
        return records

    def _read(self, text: bytes | str | bytearray | memoryview) -> Any:
        if type(text) is not bytes:
            text = text.encode(errors="surrogatepass") if isinstance(text, str) else bytes(text)
        if len(text) > 2 * MOST_DEPTH:
            if len(text) > MOST_BYTES:
                return _fault("size", f"has {len(text):,} bytes; the limit is {MOST_BYTES:,}")
            if text.count(b"{") + text.count(b"[") > MOST_DEPTH and _is_too_deep(text):
                return _fault("depth", f"is nested more than {MOST_DEPTH} levels deep")
        try:
            return self._decode(text)
        except (msgspec.ValidationError, OverflowError):
            return _fault("number", "holds a number that is out of range")
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            return _why_not_json(text, error)


def _sort_out(items: Sequence[Any], read: list[Any], start: int, parsed: Parsed) -> list[Any]:
    records = []
    for index, (item, record) in enumerate(zip(items, read, strict=True), start):
        if type(record) is dict or isinstance(record, Mapping):
            parsed.indexes.append(index)
            records.append(record if type(record) is dict else dict(record))
        elif isinstance(record, Breach):
            parsed.unreadable[index] = record
        elif item is not None:
            parsed.unreadable[index] = _fault("object", f"is {kind_of(record)}, not an object")
    return records


def _exact_number(text: str) -> float | Decimal:
    number = float(text)
    if math.isinf(number):
        raise OverflowError
    return number if len(text) <= 15 or not number else Decimal(text)


def _is_too_deep(text: bytes) -> bool:
    steps = (1 if bracket in b"[{" else -1 for bracket in _ALL_BUT_BRACKETS.sub(b"", text))
    return any(depth > MOST_DEPTH for depth in accumulate(steps))


def _why_not_json(text: bytes, error: Exception) -> Breach:
    if text.startswith((b"\xff\xfe", b"\xfe\xff")):
        return _fault("encoding", "is UTF-16, not UTF-8")
    if text.startswith(b"\0\0"):
        return _fault("json", "is not plain JSON: it starts like Avro or Protobuf from a schema registry")
    if text.startswith(b"\xef\xbb\xbf"):
        return _fault("json", "is not JSON: it starts with a byte-order mark")
    if text.strip() in (b"[", b"{"):
        return _fault("json", "is only a bracket. JSON Lines has one whole record on each line")
    try:
        text.decode()
    except UnicodeDecodeError as undecodable:
        return _fault("encoding", f"is not UTF-8 (byte {undecodable.start:,})")
    cause = str(error).removeprefix("JSON is malformed: ").replace("Input data was truncated", "it ends too soon")
    return _fault("json", f"is not JSON: {cause}" if text.strip() else "is empty")


def _fault(name: str, what: str) -> Breach:
    return Breach(f"message.{name}", "message", None, f"The message {what}.")
