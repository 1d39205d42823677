"""Private temporary folders for copies of people's rows. They are removed however the process ends."""

import os
import shutil
import signal
import subprocess
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
# Its input ends when we do, even where no handler runs: on SIGKILL, or when we were called from another thread.
_WATCHER = "trap '' HUP INT TERM; read -r line; exec rm -rf -- \"$0\""
_in_use: set[Path] = set()


class Scratch:
    """The folder goes on `remove`, or with the last reference to this."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="studio-"))
        _in_use.add(self.path)
        remove_on_signals()
        self.remove = weakref.finalize(self, _remove, self.path, _watcher(self.path), os.getpid())


def remove_on_signals() -> None:
    """Takes effect only in the main thread, so call it there before a worker makes a folder."""
    _swap_handlers(signal.SIG_DFL, _remove_all_and_end)


def _watcher(path: Path) -> subprocess.Popen[bytes] | None:
    quiet = subprocess.DEVNULL
    with suppress(OSError):  # no shell, as on Windows
        command = ["/bin/sh", "-c", _WATCHER, str(path)]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)
    return None


def _remove(path: Path, watcher: subprocess.Popen[bytes] | None, owner: int) -> None:
    if os.getpid() != owner:
        return
    shutil.rmtree(path, ignore_errors=True)
    if watcher:
        with watcher:
            watcher.kill()
    _in_use.discard(path)
    if not _in_use:
        _swap_handlers(_remove_all_and_end, signal.SIG_DFL)


def _swap_handlers(old: object, new: "signal._HANDLER") -> None:
    """A program's own handlers stay as they are."""
    for number in ENDING_SIGNALS:
        if signal.getsignal(number) == old:
            with suppress(ValueError):  # not in the main thread
                signal.signal(number, new)


def _remove_all_and_end(number: int, _: object) -> None:
    for path in list(_in_use):
        shutil.rmtree(path, ignore_errors=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # a container's first process outlives that


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_use.clear)
