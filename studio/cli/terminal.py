"""Output and waiting: results go to standard output, progress and messages to standard error."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import click

from studio.contract.wording import printable
from studio.document.files import write_text
from studio.errors import StudioError
from studio.sources import Job

T = TypeVar("T")


def say(message: str) -> None:
    click.echo(printable(message), err=True)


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
    else:
        sys.stdout.write(text)


def run_job(work: Callable[[Job], T]) -> T:
    """Work in another thread, so that Ctrl-C arrives here at once and cancels on the server."""
    job = Job(_show_progress if sys.stderr.isatty() else None)
    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(work, job).result()
        except KeyboardInterrupt:
            job.cancel()
            raise
        finally:
            if sys.stderr.isatty():
                sys.stderr.write("\r\x1b[K")


def _show_progress(doing: str, done: int, total: int) -> None:
    sys.stderr.write(f"\r\x1b[K{printable(doing)[:60]}…" + (f" {done:,}/{total:,}" if total else ""))
    sys.stderr.flush()
