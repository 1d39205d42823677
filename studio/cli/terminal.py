"""Output and waiting: results go to standard output, progress and messages to standard error."""

import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import click

from studio.contract.wording import printable
from studio.document.files import write_text
from studio.errors import StudioError
from studio.job import PATIENCE, Job, in_background

T = TypeVar("T")
_PASSWORD = re.compile(r"(:/{1,2}[^\s:/@]*:)\S+(?=@)|([?&;]password=)[^\s&;`]{2,}", re.IGNORECASE)


def say(message: str) -> None:
    # With nobody to tell, the job and its exit status still stand.
    with suppress(OSError):
        click.echo(printable(without_passwords(message)), err=True)


def without_passwords(message: str) -> str:
    """A URL that is typed where a file or a table belongs is quoted back in the complaint."""
    return _PASSWORD.sub(r"\1\2***", message)


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def uses_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def refuse_to_replace(path: Path | None, force: bool) -> None:
    if path and path.exists() and not force:
        raise StudioError(f"{path} already exists. Pass --force to replace it.")


def emit(text: str, path: Path | None = None) -> None:
    """The command's result."""
    if path:
        write_text(path, text)
        say(f"Wrote {path}")
        return
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        # What is still buffered would fail again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A reader such as `head` has all that it wants, which must not change the verdict.
        if not isinstance(error, BrokenPipeError):
            raise StudioError(f"Cannot write to standard output: {error.strerror}.") from None


def run_job(work: Callable[[Job], T]) -> T:
    """Work in another thread, so that Ctrl-C arrives here at once and cancels on the server."""
    from studio.temporary_folders import remove_on_signals  # slow to load, and lint needs none

    remove_on_signals()
    job = Job(_show_progress if sys.stderr.isatty() else None)
    answer = in_background(lambda: work(job))
    try:
        return answer.result()
    finally:
        # Time for the server to stop. Ctrl-C again changes nothing, and a worker that takes longer is left behind.
        deadline = time.monotonic() + PATIENCE + 1
        while not answer.done() and time.monotonic() < deadline:
            with suppress(KeyboardInterrupt, TimeoutError):
                job.cancel()
                answer.exception(deadline - time.monotonic())
        if sys.stderr.isatty():
            sys.stderr.write("\r\x1b[K")


def _show_progress(doing: str, done: int, total: int) -> None:
    sys.stderr.write(f"\r\x1b[K{printable(doing)[:60]}…" + (f" {done:,}/{total:,}" if total else ""))
    sys.stderr.flush()
