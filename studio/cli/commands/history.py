import sys
from datetime import date, datetime
from pathlib import Path
from typing import Any

import click

from studio.api.histories import history
from studio.cli import options
from studio.cli.report_output import output_option
from studio.cli.terminal import emit, run_job
from studio.formats.history_reports import HISTORY_FORMATS
from studio.verification.history.record import DAYS

_DAY = click.DateTime(["%Y-%m-%d"])


def _as_date(_context: click.Context, _parameter: click.Parameter, given: datetime | None) -> date | None:
    return given.date() if given else None


@click.command("history")
@click.argument("paths", nargs=-1, type=options.PATH, metavar="[PATH]...")
@options.source
@click.option("--only", metavar="FILTER", help="Rules of a table, column, id, kind or dimension; commas and * work.")
@click.option("--days", type=click.IntRange(1), metavar="N", help=f"How many, up to yesterday. Default: {DAYS}.")
@click.option("--from", "first", type=_DAY, callback=_as_date, metavar="DAY", help="The first day, as 2027-03-01.")
@click.option("--to", "last", type=_DAY, callback=_as_date, metavar="DAY", help="The last day. Default: yesterday.")
@click.option("--time-column", metavar="NAME", help="The column that gives a row its day. Default: a guess.")
@click.option("--replay", is_flag=True, help="Run SQL of no known shape once for each day, on large tables too.")
@click.option("--check", is_flag=True, help="Exit 1 if a rule failed on any of the days. Implies --replay.")
@options.output_format(*HISTORY_FORMATS)
@output_option
def command(paths: tuple[Path, ...], format_: str, output: Path | None, check: bool, **settings: Any) -> None:
    settings["replay"] |= check
    report = run_job(lambda job: history(paths or ".", job=job, **settings))
    emit(HISTORY_FORMATS[format_](report), output)
    sys.exit(report.exit_status(check))
