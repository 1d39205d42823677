"""Recovery files: unsaved text, stored outside the project so that it survives a crash.

Each run of the app writes files of its own and holds a lock while it lives. So two runs on one contract keep their
texts apart, and neither offers the other's while that is running.
"""

import json
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from studio.document.files import read_text, write_text
from studio.errors import StudioError
from studio.locations import data_folder

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT = 1


class UnsavedText(NamedTuple):
    path: Path
    text: str
    saved_text: str | None  # what the edits were made to; None for a draft


@dataclass(frozen=True)
class RecoveryFile:
    """A recovery file left by a run that has ended."""

    file: Path
    unsaved: UnsavedText
    written_at: datetime

    def discard(self) -> None:
        with suppress(OSError):
            self.file.unlink()
            run = _run_of(self.file)
            if not any(self.file.parent.glob(f"{run}.*.json")):
                self.file.with_name(f"{run}.lock").unlink()


class Recovery:
    """The files of this run. Safe to use from a worker."""

    def __init__(self) -> None:
        self._folder = data_folder() / "recovery"
        self._run = os.urandom(8).hex()
        self._run_lock: BaseFileLock | None = None
        self._written: dict[Path, UnsavedText] = {}
        self._write_lock = threading.Lock()
        self._closed = False

    def holds(self, unsaved: Sequence[UnsavedText]) -> bool:
        return list(self._written.values()) == list(unsaved)

    def keep(self, unsaved: Sequence[UnsavedText], *, last_time: bool = False) -> None:
        """Afterwards, the files of this run hold exactly these texts."""
        with self._write_lock:
            if self._closed:
                return
            self._closed = last_time
            try:
                self._write(unsaved)
            except OSError as error:
                raise StudioError(f"Cannot write to {self._folder}: {error.strerror}.") from None
            finally:
                if last_time and self._run_lock:
                    self._run_lock.release()
                    with suppress(OSError):
                        Path(self._run_lock.lock_file).unlink()

    def _write(self, unsaved: Sequence[UnsavedText]) -> None:
        if unsaved and self._run_lock is None:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._run_lock = _lock(self._folder, self._run)
            self._run_lock.acquire()
        wanted = {self._folder / f"{self._run}.{_digest(each.path)}.json": each for each in unsaved}
        for file, each in wanted.items():
            if self._written.get(file) != each:
                record = {"format": FORMAT, "path": str(each.path), "writtenAt": datetime.now(UTC).isoformat()}
                write_text(file, json.dumps({**record, "text": each.text, "savedText": each.saved_text}), private=True)
        for file in self._written.keys() - wanted.keys():
            file.unlink(missing_ok=True)
        self._written = wanted


def find_recovery_files(opened: Path) -> list[RecoveryFile]:
    """Returns the recovery files for a contract or a folder, newest first."""
    folder, place = data_folder() / "recovery", opened.resolve()
    recovery_files = (_read(file) for file in folder.glob("*.json"))
    here = [each for each in recovery_files if each and _belongs(each.unsaved, place) and not _is_running(each.file)]
    return sorted(here, key=lambda recovered: recovered.written_at, reverse=True)


def _belongs(unsaved: UnsavedText, place: Path) -> bool:
    """A draft has no file to be opened by, so it is offered beside any contract of its folder."""
    beside = unsaved.saved_text is None and unsaved.path.parent == place.parent and not place.is_dir()
    return beside or unsaved.path.is_relative_to(place) or unsaved.path.resolve().is_relative_to(place)


def _read(file: Path) -> RecoveryFile | None:
    """A file that this release cannot read is left alone."""
    try:
        record = json.loads(read_text(file))
        unsaved = UnsavedText(Path(record["path"]), record["text"], record["savedText"])
        whole = (
            record["format"] == FORMAT and isinstance(unsaved.text, str) and isinstance(unsaved.saved_text, str | None)
        )
        return RecoveryFile(file, unsaved, datetime.fromisoformat(record["writtenAt"]).astimezone()) if whole else None
    except (StudioError, ValueError, KeyError, TypeError):
        return None


def _is_running(file: Path) -> bool:
    try:
        with _lock(file.parent, _run_of(file)):
            return False
    except TimeoutError:
        return True
    except OSError:
        return False


def _lock(folder: Path, run: str) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(folder / f"{run}.lock", timeout=0, thread_local=False)


def _run_of(file: Path) -> str:
    return file.name.partition(".")[0]


def _digest(path: Path) -> str:
    return sha256(os.fsencode(path)).hexdigest()[:16]
