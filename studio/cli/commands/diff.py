import json
import os
import sys
from pathlib import Path
from typing import Any

import click

from studio.api.comparisons import compare
from studio.cli import NOT_DONE, options
from studio.cli.terminal import emit, run_job
from studio.contract.wording import printable


@click.command("diff")
@click.argument("old", type=options.PATH)
@click.argument("new", type=options.PATH, required=False)
@click.option("--against", metavar="REF", help="Compare one file or folder with its state at this git ref.")
@options.db
@options.schema
@options.variables
@click.option("--check", is_flag=True, help="Exit 1 if a version is too low for its changes.")
@options.output_format("text", "json", "markdown")
def command(old: Path, new: Path | None, db: str | None, check: bool, format_: str, **settings: Any) -> None:
    """With a database, a new or tightened rule that today's data fails is a major change."""
    db = db or os.environ.get("STUDIO_DB") or None
    diff = run_job(lambda job: compare(old, new, db, job=job, left_out=options.say_left_out, **settings))
    if format_ == "markdown":
        from studio.formats.change_notes import diff_markdown

        emit(diff_markdown(diff))
    else:
        emit(
            (json.dumps(diff.to_json(), indent=2, ensure_ascii=False) if format_ == "json" else printable(str(diff)))
            + "\n"
        )
    sys.exit(NOT_DONE if diff.errors else int(check and diff.too_low))
