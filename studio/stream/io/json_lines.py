"""Reads and writes JSON Lines: files, pipes, and standard input and output."""

import errno
import os
import select
import sys
import time
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BufferedIOBase, FileIO
from pathlib import Path
from typing import BinaryIO

from studio.errors import StudioError
from studio.stream.io.message import BatchLimits, Message, Say
from studio.stream.shutdown import StopRequest

if sys.platform != "win32":
    import fcntl

# A line is held in memory even to quarantine it, so its length needs a limit.
LONGEST_LINE = 256 * 2**20
_CHUNK = 2**16
_PAUSE = 0.2
_OTHER_ENCODINGS = {b"\xff\xfe": "UTF-16", b"\xfe\xff": "UTF-16", b"\x1f\x8b": "compressed with gzip"}


@contextmanager
def os_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StudioError(f"Cannot {doing}: {error.strerror or error}.") from None


class LinesInput:
    """Blank lines are passed over, and so is a byte-order mark, which joined files have on later lines too."""

    topic: str | None = None

    def __init__(self, file: BufferedIOBase, name: str, stop: StopRequest, most_bytes: int | None = None) -> None:
        self.name, self._file, self._stop, self._left = name, file, stop, most_bytes
        self.starts_over = file.seekable()
        self._unfinished = bytearray()
        self._lines = 0

    def batches(self, limits: BatchLimits) -> Iterator[list[Message]]:
        batch: list[Message] = []
        size, due = 0, 0.0
        while (chunk := self._read(min(due - time.monotonic(), _PAUSE) if batch else _PAUSE)) != b"":
            due = due if batch else time.monotonic() + limits.seconds
            batch += self._split(chunk) if chunk else []
            size += len(chunk or b"")
            while len(batch) >= limits.records:
                yield batch[: limits.records]
                del batch[: limits.records]
                size = 0
            if size >= limits.bytes or time.monotonic() >= due or not (batch or chunk):
                yield batch
                batch, size = [], 0
        if batch := batch + self._split(b"\n"):
            yield batch

    def commit(self) -> None:
        """A file has no offsets: a new run reads it from its start."""

    def _read(self, seconds: float) -> bytes | None:
        """Empty at the end of the input, and None when no more has come yet."""
        stopping = self._stop.asked
        if stopping and not self._unfinished:
            return b""
        if not self._is_ready(max(seconds, 0)):
            return b"" if stopping else None
        # On the way out, only the rest of the line is taken, since a pipe cannot be read twice.
        size = 1 if stopping else _CHUNK if self._left is None else min(_CHUNK, self._left)
        with os_errors(f"read {self.name}"):
            chunk = self._file.read1(size)
        self._left = None if self._left is None else self._left - len(chunk)
        return chunk

    def _is_ready(self, seconds: float) -> bool:
        try:
            return bool(select.select([self._file], [], [], seconds)[0])
        except (OSError, ValueError):
            # Not something that can be waited on, such as any file on Windows.
            return True

    def _split(self, chunk: bytes) -> list[Message]:
        if not self._lines and not self._unfinished and (other := _OTHER_ENCODINGS.get(chunk[:2])):
            raise StudioError(f"{self.name} is {other}. JSON Lines must be plain UTF-8.")
        whole, newline, rest = chunk.rpartition(b"\n")
        if not newline:
            self._unfinished += rest
            # A quarantine is read to a known end, and its lines are longer than the messages in them.
            if len(self._unfinished) > LONGEST_LINE and self._left is None:
                raise StudioError(f"Line {self._lines + 1:,} of {self.name} is over 256 MiB. Is it JSON Lines?")
            return []
        text = bytes(self._unfinished) + whole
        lines = text.split(b"\n")
        if not text.isascii():
            lines = [line.removeprefix(BOM_UTF8) for line in lines]
        first, self._unfinished = self._lines + 1, bytearray(rest)
        self._lines += len(lines)
        return [Message(line, number) for number, line in enumerate(lines, first) if line and not line.isspace()]


def as_lines(messages: Sequence[Message]) -> bytes:
    """A tombstone has no line, since a line has no key. In valid JSON a line break is only ever white space."""
    return b"\n".join([*(each.value.replace(b"\n", b" ") for each in messages if each.value is not None), b""])


class PipeOutput:
    """Standard output, a named pipe or a device: whatever is opened once, and cannot be read back."""

    def __init__(self, file: BinaryIO, name: str, stop: StopRequest) -> None:
        # Past any buffer, whose flush at exit would block again on what a write gave up on.
        self._file, self.name, self._stop = getattr(file, "raw", file), name, stop

    def send(self, messages: Sequence[Message]) -> None:
        with os_errors(f"write to {self.name}"), self._stop.blocking_on(self.name):
            _write_all(self._file, as_lines(messages))

    def wait(self) -> None:
        """A pipe acknowledges by taking the bytes. The shell may have made it a file, though."""
        with suppress(OSError):
            os.fsync(self._file.fileno())


class FileOutput:
    """Appends, so that a restart loses nothing. Several processes, and a replay, can share one file."""

    def __init__(self, path: Path, stop: StopRequest, say: Say) -> None:
        self.name, self._path, self._stop, self._say = str(path), path, stop, say
        self._unwritten = bytearray()
        with os_errors(f"write to {path}"), locked(path, stop):
            pass

    def send(self, messages: Sequence[Message]) -> None:
        self._unwritten += as_lines(messages)

    def wait(self) -> None:
        told = False
        with os_errors(f"write to {self.name}"):
            while self._unwritten:
                try:
                    self._append(self._unwritten)
                    self._unwritten = bytearray()
                except OSError as error:
                    if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                        raise
                    if not told:
                        self._say(f"Waiting for {self.name}: {error.strerror}.")
                    told = True
                    self._stop.give_up_if_overdue(self.name)
                    time.sleep(_PAUSE)

    def _append(self, lines: bytearray) -> None:
        with locked(self._path, self._stop) as file:
            size = os.fstat(file.fileno()).st_size
            if size:
                # A process that was killed may have left half a line, which must not swallow the next.
                file.seek(-1, os.SEEK_END)
                lines = lines if file.read(1) == b"\n" else bytearray(b"\n") + lines
            try:
                _write_all(file, lines)
                os.fsync(file.fileno())
            except OSError:
                with suppress(OSError):
                    file.truncate(size)
                raise


def _write_all(file: BinaryIO, lines: bytes | bytearray) -> None:
    rest = memoryview(lines)
    while rest:
        if (written := file.write(rest)) is None:  # a full pipe that its reader made non-blocking
            select.select([], [file], [])
        rest = rest[written or 0 :]


@contextmanager
def locked(path: Path, stop: StopRequest) -> Iterator[FileIO]:
    """Open the file for appending, under an exclusive lock. Windows has no such lock."""
    while True:
        with FileIO(path, "a+") as file:
            if sys.platform != "win32":
                with stop.blocking_on(str(path)):
                    fcntl.flock(file, fcntl.LOCK_EX)
            # Whoever held the lock may have put another file in its place.
            if path.exists() and os.path.samestat(os.fstat(file.fileno()), path.stat()):
                yield file
                return
