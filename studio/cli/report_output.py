"""Getting a report to where it was asked for."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from studio.cli import options
from studio.cli.terminal import emit, say, uses_colour
from studio.contract.discovery import is_contract_text
from studio.errors import Cancelled, ConnectionFailed, StudioError
from studio.formats.reports import render_report
from studio.formats.reports.text_report import render
from studio.sources.files.file_search import file_format
from studio.verification import Report
from studio.verification.webhook import alert_text, check_address, post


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


def _webhook(_context: click.Context, _parameter: click.Parameter, url: str | None) -> str | None:
    if url is not None:
        check_address(url)
    return url


def _replaceable(context: click.Context, _parameter: click.Parameter, path: Path | None) -> Path | None:
    source = context.params.get("db") or os.environ.get("STUDIO_DB") or ""
    is_source = path and os.path.realpath(path) == os.path.realpath(source)
    if path and os.path.isfile(path) and (is_source or not _may_be_a_report(path)):
        raise StudioError(f"A report would replace {path}. Choose another name.")
    return path


def _may_be_a_report(path: Path) -> bool:
    """A contract, a database or a file of rows is none."""
    with path.open("rb") as stream:
        head = stream.read(1_000_000)
    suffix = path.suffix.lower()
    is_utf16 = head.startswith(codecs.BOM_UTF16_LE)  # as PowerShell's `>` leaves an earlier report
    is_data = (b"\0" in head and not is_utf16) or (file_format(path) is not None and suffix != ".json")
    return not (is_data or suffix in (".yaml", ".yml") or is_contract_text("", head))


notify_option = click.option(
    "--notify", metavar="URL", callback=_webhook, help="Post failures to this Slack-style webhook."
)


output_option = click.option(
    "-o", "--output", type=options.PATH, metavar="FILE", callback=_replaceable, help="Write the report here."
)
