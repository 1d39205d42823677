"""Parses JSON messages into columns, and says why a message is not a record."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate, repeat
from operator import attrgetter
from typing import Any

import msgspec

from studio.stream.check.parts import PART_ROWS, BatchPart, spans
from studio.stream.check.verdicts import Breach, without

MOST_BYTES = 16 * 2**20
MOST_DEPTH = 64

# So few values stay in the processor's cache while they are sorted into columns, which halves the time.
_SLICE_VALUES = 4000
_MOST_EXTRA_KEYS = 200
_TEXTS = (bytes, str, bytearray, memoryview)
_ALL_BUT_BRACKETS = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[^][{}"]++', re.DOTALL)
_ESCAPES = re.compile(rb"\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.", re.IGNORECASE)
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
_SHALLOW = _within_depth(4)
_decode_shallow = msgspec.json.Decoder(dict[str, _SHALLOW]).decode  # type: ignore[valid-type]


@lru_cache(maxsize=32)
def _struct_decoder(keys: tuple[str, ...]) -> Callable[[bytes | str], Any] | None:
    """For shallow objects with no other keys. They are read twice as fast into structs as into dicts."""
    fields = [(f"key{place}", _SHALLOW, msgspec.field(default=None, name=key)) for place, key in enumerate(keys)]
    try:
        return msgspec.json.Decoder(msgspec.defstruct("Record", fields, forbid_unknown_fields=True, gc=False)).decode
    except (TypeError, ValueError):
        return None  # a struct's keys cannot hold quotes or control characters


def kind_name(kind: type) -> str:
    """The type's name in JSON. Never the value itself, which may be personal."""
    return next((words for known, words in _WORDS if issubclass(kind, known)), f"a Python {kind.__name__}")


@dataclass
class ParsedBatch:
    """A batch's items, and what parsing found besides records."""

    items: Sequence[Any]
    extra_keys: set[Any] = field(default_factory=set)
    unreadable: dict[int, Breach] = field(default_factory=dict)
    tombstones: list[int] = field(default_factory=list)

    @property
    def indexes(self) -> Sequence[int]:
        """The index of each record among the items."""
        others, every = sorted([*self.unreadable, *self.tombstones]), range(len(self.items))
        return without(every, others) if others else every


class MessageParser:
    def __init__(self, names: Sequence[str] = (), every_digit: bool = False) -> None:
        """With `every_digit`, a number that a float would round is read as a Decimal."""
        self._names, self._every_digit = tuple(names), every_digit
        self._slice = min(max(_SLICE_VALUES // (len(names) or 1), 50), 500)
        self._getters = {name: attrgetter(f"key{place}") for place, name in enumerate(names)}
        self._decode = msgspec.json.Decoder(float_hook=_exact_number if every_digit else None).decode

    def parts(self, parsed: ParsedBatch) -> Iterator[BatchPart]:
        """The records' columns. `parsed` is filled in as they are read."""
        for span in spans(range(len(parsed.items)), PART_ROWS):
            columns: dict[str, list[Any]] = {name: [] for name in self._names}
            rows = sum(self._add(some, columns, parsed) for some in spans(span, self._slice))
            yield BatchPart(rows, columns.__getitem__)

    def _add(self, span: range, columns: dict[str, list[Any]], parsed: ParsedBatch) -> int:
        items = parsed.items[span.start : span.stop]
        kinds = set(map(type, items))
        short_texts = kinds <= {bytes, str} and not self._every_digit and max(map(len, items)) <= MOST_BYTES // 4
        if short_texts and (structs := self._as_structs(items, parsed.extra_keys)):
            for name, values in columns.items():
                values += map(self._getters[name], structs)
            return len(structs)
        records = items if kinds == {dict} else self._read_shallow(items) if short_texts else self._read_each(items)
        if set(map(type, records)) != {dict}:
            records = _sort_out(span, records, parsed)
        parsed.extra_keys |= set().union(*records).difference(self._names)
        for name, values in columns.items():
            values += map(dict.get, records, repeat(name))
        return len(records)

    def _as_structs(self, items: Sequence[Any], extra_keys: set[Any]) -> list[Any] | None:
        """None unless each is an object, with only keys that the contract or an earlier record has."""
        if len(extra_keys) <= _MOST_EXTRA_KEYS and (decode := _struct_decoder((*self._names, *extra_keys))):
            with suppress(msgspec.DecodeError, UnicodeError):
                return list(map(decode, items))
        return None

    def _read_each(self, items: Sequence[Any]) -> list[Any]:
        return [self._read(item) if isinstance(item, _TEXTS) else item for item in items]

    def _read_shallow(self, items: Sequence[Any]) -> list[Any]:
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


def _sort_out(span: range, read: Sequence[Any], parsed: ParsedBatch) -> list[Any]:
    records = []
    for index, record in zip(span, read, strict=True):
        if type(record) is dict:
            records.append(record)
        elif isinstance(record, Breach):
            parsed.unreadable[index] = record
        elif parsed.items[index] is None:
            parsed.tombstones.append(index)
        elif isinstance(record, Mapping):
            records.append(dict(record))
        else:
            parsed.unreadable[index] = _fault("object", f"is {kind_name(type(record))}, not an object")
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
    if text.startswith((b"\xff\xfe", b"\xfe\xff", b"{\0", b"\0{")):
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
    if b"\\u" in text and any(escape[1] for escape in _ESCAPES.finditer(text)):
        return _fault("json", "holds half a surrogate pair, as when text is cut in the middle of an emoji")
    cause = str(error).removeprefix("JSON is malformed: ").replace("Input data was truncated", "it ends too soon")
    return _fault("json", f"is not JSON: {cause}" if text.strip() else "is empty")


@lru_cache(maxsize=1024)
def _fault(name: str, what: str) -> Breach:
    return Breach(f"message.{name}", "message", None, f"The message {what}.")
