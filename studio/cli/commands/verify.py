import json
import sys
from pathlib import Path
from typing import Any

import click

from studio.cli import options
from studio.cli.terminal import emit, run_job
from studio.contract.wording import printable


@click.command("verify")
@click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="PATH...")
@options.db
@click.option("--server", metavar="NAME", help="One of the contract's servers.")
@options.schema
@click.option("--only", metavar="FILTER", help="Rules of a table, column, id, kind or dimension; commas and * work.")
@click.option("--where", metavar="SQL", help="Check only the rows that meet this condition.")
@click.option(
    "--table", "tables", multiple=True, callback=options.pairs, metavar="NAME=OTHER", help="Read OTHER for NAME."
)
@click.option("--metadata-only", is_flag=True, help="Check tables, columns and types, and read no rows.")
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), metavar="S", help="Seconds for each statement.")
@click.option("--var", "variables", multiple=True, callback=options.pairs, metavar="K=V", help="A value for ${K}.")
@options.output_format("text", "json")
@options.output
def command(paths: tuple[Path, ...], db: str | None, format_: str, output: Path | None, **settings: Any) -> None:
    """Check every rule of the contracts against a database."""
    from studio.api.verifying import verify

    report = run_job(lambda job: verify(paths, db, job=job, **settings))
    text = json.dumps(report.to_json(), indent=2, ensure_ascii=False) if format_ == "json" else printable(str(report))
    emit(text + "\n", output)
    sys.exit(report.exit_status)
