"""Replays quarantined records: those that now pass are sent on, and the rest stay."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from studio.errors import StudioError
from studio.stream.check.checker import BatchChecker
from studio.stream.io.json_lines import LinesInput, as_lines, locked, os_errors
from studio.stream.io.message import BatchLimits, Input, Message, Output
from studio.stream.monitor import BrokenRules
from studio.stream.quarantine import Quarantined, from_file, from_topic
from studio.stream.shutdown import StopRequest


@dataclass
class ReplayCounts:
    passed: int = 0
    failed: int = 0
    duplicates: int = 0
    foreign: int = 0  # of another contract or table
    unknown: int = 0  # not quarantined records, or in a later format
    broken: BrokenRules = field(default_factory=BrokenRules)


@dataclass(frozen=True)
class Replay:
    checker: BatchChecker
    clean: Output | None  # None for a dry run
    duplicates: bool = False  # whether to send on records that were rejected as duplicates
    counts: ReplayCounts = field(default_factory=ReplayCounts)

    def of_topic(self, source: Input, back: Output | None) -> None:
        """A topic cannot lose one message, so what stays is written to its end again."""
        for batch in source.batches(BatchLimits()):
            kept = self._send_on(batch, from_topic, Quarantined.for_topic)
            if back:
                back.send(kept)
                back.wait()
                source.commit()

    def of_file(self, path: Path, stop: StopRequest) -> None:
        """The file is replaced in one step at the end, so a crash repeats records and loses none."""
        if path.exists() and not path.is_file():
            raise StudioError(f"{path} is not a plain file, so it cannot keep the records that stay.")
        with os_errors(f"replay {path}"), path.open("rb") as file:
            # Under the lock, no line is half written.
            with locked(path, stop) if self.clean else nullcontext():
                end = os.fstat(file.fileno()).st_size
            batches = LinesInput(file, str(path), stop, end).batches(BatchLimits())
            kept = (self._send_on(batch, from_file, Quarantined.for_file) for batch in batches)
            if self.clean is None:
                for _ in kept:
                    pass
                return
            with _rewriting(path.resolve(), file, stop) as rewritten:
                rewritten.writelines(map(as_lines, kept))

    def _send_on(
        self,
        batch: Sequence[Message],
        read: Callable[[Message], Quarantined | None],
        write: Callable[[Quarantined], Message],
    ) -> list[Message]:
        """Send the records that now pass, and wait for them. Returns those that stay in quarantine."""
        staying = dict(enumerate(batch))
        tried = [
            (place, record) for place, stored in enumerate(batch) if self._may_try(record := read(stored)) and record
        ]
        checked = self.checker.check([record.message.value for _, record in tried])
        breaches = {rejected.index: rejected.breaches for rejected in checked.rejected}
        passed = []
        for index, (place, record) in enumerate(tried):
            broken = [each for each in breaches.get(index, ()) if not (self.duplicates and each.kind == "duplicates")]
            if broken:
                # A duplicate alone passes, so what made it one has to be remembered.
                staying[place] = write(record.judged_again(self.checker, [*broken, *record.repeats]))
                self.counts.broken.add(broken)
            else:
                passed.append(record.message)
                del staying[place]
        self.counts.passed += len(passed)
        self.counts.failed += len(tried) - len(passed)
        if self.clean:
            self.clean.send(passed)
            self.clean.wait()
        return list(staying.values())

    def _may_try(self, record: Quarantined | None) -> bool:
        if record is None:
            self.counts.unknown += 1
        elif not self._is_own(record):
            self.counts.foreign += 1
        elif record.repeats and not self.duplicates:
            self.counts.duplicates += 1
        else:
            return True
        return False

    def _is_own(self, record: Quarantined) -> bool:
        """A contract's only table may have been renamed since."""
        contract, noted = self.checker.contract, record.note["contract"]
        has_table = len(contract.tables) == 1 or contract.table(noted["table"]) == self.checker.table
        return noted["id"] == contract.id and has_table


@contextmanager
def _rewriting(path: Path, old: IO[bytes], stop: StopRequest) -> Iterator[IO[bytes]]:
    """A new file to take the place of `old`, with whatever has not been read from it, or has been added since."""
    descriptor, scratch = tempfile.mkstemp(".tmp", f".{path.name}.", path.parent)
    try:
        with open(descriptor, "wb") as new:
            yield new
            with locked(path, stop) as current:
                if not os.path.samestat(os.fstat(current.fileno()), os.fstat(old.fileno())):
                    raise StudioError(f"Another program replaced {path} during the replay, so it is left as it is.")
                shutil.copyfileobj(old, new)
                new.flush()
                os.fsync(descriptor)
                shutil.copymode(path, scratch)
                os.replace(scratch, path)
    finally:
        Path(scratch).unlink(missing_ok=True)
