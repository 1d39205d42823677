"""A stream message, and the input and output interfaces."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import msgspec

Headers = list[tuple[str, bytes | None]]
Say = Callable[[str], None]


class Message(msgspec.Struct, frozen=True, gc=False):
    value: bytes | None  # None is a tombstone
    offset: int | None = None  # in a file, the line number
    partition: int | None = None
    key: bytes | None = None
    headers: Headers | None = None
    timestamp: int | None = None  # milliseconds since 1970


@dataclass(frozen=True)
class BatchLimits:
    """A batch closes at whichever comes first."""

    records: int = 1000
    seconds: float = 0.5  # from its first message
    bytes: int = 32 * 2**20


class Input(Protocol):
    topic: str | None
    name: str
    starts_over: bool  # a new run reads it all again, whatever was committed

    def batches(self, limits: BatchLimits) -> Iterator[list[Message]]:
        """Until the input ends or a stop is asked for. While nothing arrives, empty batches mark the time."""

    def commit(self) -> None:
        """Never read again what `batches` has given so far."""


class Output(Protocol):
    name: str

    def send(self, messages: Sequence[Message]) -> None: ...

    def wait(self) -> None:
        """Return once all that was sent is safely stored. Raises StudioError if it never will be."""
