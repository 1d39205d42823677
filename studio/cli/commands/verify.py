import sys
from pathlib import Path
from typing import Any

import click

from studio.api.verifications import verify
from studio.cli import options
from studio.cli.report_output import alerting, deliver, notify_option, output_option
from studio.cli.terminal import run_job
from studio.formats.reports import REPORT_FORMATS


@click.command("verify")
@click.argument("paths", nargs=-1, type=options.PATH, metavar="[PATH]...")
@options.run
@click.option("--only", metavar="FILTER", help="Rules of a table, column, id, kind or dimension; commas and * work.")
@click.option("--where", metavar="SQL", help="Check only the rows that meet this condition.")
@click.option("--metadata-only", is_flag=True, help="Check tables, columns and types, and read no rows.")
@click.option(
    "--samples", type=click.IntRange(0, 1000), default=0, metavar="N", help="Show N failing rows for each rule."
)
@options.output_format(*REPORT_FORMATS)
@output_option
@notify_option
def command(paths: tuple[Path, ...], format_: str, output: Path | None, notify: str | None, **settings: Any) -> None:
    with alerting(notify):
        report = run_job(lambda job: verify(paths or ".", job=job, **settings))
    deliver(report, format_, output, notify)
    sys.exit(report.exit_status)
