import sys
from pathlib import Path
from typing import Any

import click

from studio.api.compiled_sql import compile_rules
from studio.cli import options
from studio.cli.terminal import emit, refuse_to_replace, say
from studio.contract.labels import describe, subject
from studio.contract.wording import count, printable
from studio.errors import StudioError

_DIALECTS = ("postgres", "duckdb", "sqlite", "mysql", "mariadb", "trino", "snowflake", "bigquery", "sqlserver")


@click.command("sql")
@click.argument("path", type=options.PATH)
@click.option("--dialect", metavar="NAME", help=f"One of {', '.join(_DIALECTS)}. Default: the contract's first server.")
@options.schema
@click.option("--only", metavar="FILTER", help="Rules of a table, column, id, kind or dimension; commas and * work.")
@click.option("--where", metavar="SQL", help="Count only the rows that meet this condition.")
@options.variables
@options.output
@options.force
def command(path: Path, dialect: str | None, output: Path | None, force: bool, **settings: Any) -> None:
    refuse_to_replace(output, force)
    compiled = list(compile_rules(path, dialect, left_out=options.say_left_out, **settings))
    blocks = []
    for each in compiled:
        file = each.contract.document.path or path
        title = f"{file.name}:{each.contract.line(each.rule)}  {subject(each.rule)}: {describe(each.rule)}"
        notes = [title, each.error and f"error: {each.error}", each.skipped and f"skipped: {each.skipped}"]
        # A name with a line break in it must not end the comment.
        comments = "".join(f"-- {printable(' '.join(note.split()))}\n" for note in notes if note)
        blocks.append(f"{comments}{each.sql};\n" if each.sql else comments)
    if not any(each.sql or each.error for each in compiled):
        raise StudioError(f"No rule of {path} needs a query{' and fits the filter' if settings['only'] else ''}.")
    emit("\n".join(["-- Run with the session's time zone set to UTC.\n", *blocks]), output)
    if errors := sum(each.error is not None for each in compiled):
        say(f"{count(errors, 'rule')} could not be written. See the comments that start with `error:`.")
        sys.exit(2)
