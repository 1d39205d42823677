"""Serializes a quarantined record (`format: 1`): the original message, with a note on its source and breaches.

In a topic the note is a header of the message. In a file the message is a field of the note.
"""

import base64
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from studio.stream.check.checker import BatchChecker
from studio.stream.check.verdicts import Breach
from studio.stream.io.message import Input, Message

FORMAT = 1
HEADER = "contract-studio.quarantine"


@dataclass(frozen=True)
class Quarantined:
    message: Message
    note: dict[str, Any]

    @property
    def repeats(self) -> list[Breach]:
        """The uniqueness rules among those that it broke."""
        return [breach for breach in msgspec.convert(self.note["rules"], list[Breach]) if breach.kind == "duplicates"]

    def judged_again(self, checker: BatchChecker, breaches: Sequence[Breach]) -> "Quarantined":
        """With a new verdict. Its source and the time of its first rejection stay."""
        return Quarantined(self.message, self.note | _verdict(checker, breaches) | {"replayed_at": _now()})

    def for_topic(self) -> Message:
        # Its time is the time of quarantine, so that the topic's retention starts then.
        headers = [*(self.message.headers or ()), (HEADER, msgspec.json.encode(self.note))]
        return msgspec.structs.replace(self.message, headers=headers, timestamp=None)

    def for_file(self) -> Message:
        message = self.message
        headers = [[name, _encode_bytes(value)] for name, value in message.headers or ()]
        fields = {"key": _encode_bytes(message.key), "headers": headers, "value": _encode_bytes(message.value)}
        return Message(msgspec.json.encode(self.note | fields))


def quarantine(message: Message, breaches: Sequence[Breach], checker: BatchChecker, source: Input) -> Quarantined:
    place: dict[str, Any]
    if source.topic:
        place = {
            "topic": source.topic,
            "partition": message.partition,
            "offset": message.offset,
            "timestamp": message.timestamp,
        }
    else:
        place = {"file": source.name.encode(errors="replace").decode(), "line": message.offset}
    return Quarantined(message, {"format": FORMAT, **_verdict(checker, breaches), "time": _now(), "source": place})


def from_topic(stored: Message) -> Quarantined | None:
    """None for whatever is not a quarantined record in a format that this release knows."""
    headers = list(stored.headers or ())
    # The last one is ours: a message may have come with a note from a stream before this one.
    place = max((index for index, (name, _) in enumerate(headers) if name == HEADER), default=None)
    note = None if place is None else _note(headers.pop(place)[1])
    return None if note is None else _restored(note, stored.value, stored.key, headers)


def from_file(line: Message) -> Quarantined | None:
    if (note := _note(line.value)) is None:
        return None
    try:
        headers = [(msgspec.convert(name, str), _decode_bytes(value)) for name, value in note.pop("headers", [])]
        return _restored(note, _decode_bytes(note.pop("value")), _decode_bytes(note.pop("key", None)), headers)
    except (KeyError, TypeError, ValueError):
        return None


class _Source(msgspec.Struct):
    partition: int | None = None
    timestamp: int | None = None


class _Contract(msgspec.Struct):
    id: str | None
    table: str


class _Note(msgspec.Struct):
    """The parts that a replay relies on. Any others are kept as they are."""

    format: int
    contract: _Contract
    rules: list[Breach]
    source: _Source


def _note(text: bytes | None) -> dict[str, Any] | None:
    try:
        note: dict[str, Any] = msgspec.json.decode(text or b"")
        return note if msgspec.convert(note, _Note).format == FORMAT else None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def _restored(note: dict[str, Any], value: bytes | None, key: bytes | None, headers: Any) -> Quarantined:
    source = note["source"]
    return Quarantined(Message(value, None, source.get("partition"), key, headers, source.get("timestamp")), note)


def _verdict(checker: BatchChecker, breaches: Sequence[Breach]) -> dict[str, Any]:
    contract = {"id": checker.contract.id, "version": checker.contract.version, "table": checker.table.physical_name}
    return {"contract": contract, "rules": msgspec.to_builtins(breaches)}


def _now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def _encode_bytes(data: bytes | None) -> str | dict[str, str] | None:
    try:
        return None if data is None else data.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data or b"").decode()}


def _decode_bytes(written: Any) -> bytes | None:
    if written is None or isinstance(written, str):
        return None if written is None else written.encode()
    return base64.b64decode(written["base64"], validate=True)
