"""Getting a report to where it was asked for."""

from pathlib import Path

from studio.cli.terminal import emit, say, uses_colour
from studio.formats.reports import render_report
from studio.verify import Report


def deliver(report: Report, format_: str, output: Path | None, notify: str | None) -> None:
    if format_ == "text" and output is None and uses_colour():
        from studio.formats.reports.text_report import render

        emit(render(report, colour=True))
    else:
        emit(render_report(report, format_), output)
    if output:
        say(report.headline)
    if notify and not report.ok:
        from studio.verify.webhook import alert_text, post

        post(notify, alert_text(report))
