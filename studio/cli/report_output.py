"""Getting a report to where it was asked for."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from studio.cli.terminal import emit, say, uses_colour
from studio.errors import Cancelled, ConnectionFailed, StudioError
from studio.formats.reports import render_report
from studio.formats.reports.text_report import render
from studio.verification import Report
from studio.verification.webhook import alert_text, post


@contextmanager
def alerting(notify: str | None) -> Iterator[None]:
    """A run that never starts has no report, and silence would be taken for a pass."""
    try:
        yield
    except StudioError as error:
        if notify and not isinstance(error, Cancelled):
            cause = "its database could not be reached" if isinstance(error, ConnectionFailed) else "it could not run"
            try:
                post(notify, f"Data contract check: nothing was checked, because {cause}. The job's log says why.")
            except StudioError as unsent:
                say(f"Error: {unsent}")
        raise


def deliver(report: Report, format_: str, output: Path | None, notify: str | None) -> None:
    if format_ == "text" and output is None and uses_colour():
        emit(render(report, colour=True))
    else:
        emit(render_report(report, format_), output)
    if output:
        say(report.headline)
    if notify and not report.ok:
        post(notify, alert_text(report))
