import sys
from pathlib import Path
from typing import Any

import click

from studio.api.verifications import gate
from studio.cli import options
from studio.cli.report_output import alerting, notify_option, output_option
from studio.cli.terminal import emit, run_job
from studio.contract.wording import printable
from studio.document.numbers import json_text
from studio.verification.webhook import alert_text, post


@click.command("gate")
@click.argument("table")
@click.argument("paths", nargs=-1, type=options.PATH, metavar="[PATH]...")
@options.run
@options.output_format("text", "json")
@output_option
@notify_option
def command(
    table: str, paths: tuple[Path, ...], format_: str, output: Path | None, notify: str | None, **settings: Any
) -> None:
    with alerting(notify):
        verdict = run_job(lambda job: gate(table, paths or ".", job=job, **settings))
    emit((json_text(verdict.to_json()) if format_ == "json" else printable(str(verdict))) + "\n", output)
    if notify and not verdict.ok:
        post(notify, f"{verdict.verdict}\n{alert_text(verdict.report)}")
    sys.exit(verdict.exit_status)
