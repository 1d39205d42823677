import sys
from pathlib import Path
from typing import Any

import click

from studio.api.conversions import export
from studio.cli import options
from studio.cli.terminal import emit, refuse_to_replace, run_job, say
from studio.contract.wording import printable
from studio.errors import StudioError
from studio.formats.account import is_exact, report_lines, summary
from studio.formats.exports.run import destinations, drift
from studio.formats.exports.targets import TARGETS


@click.command("export")
@click.argument("file", type=options.PATH)
@click.option("--to", required=True, type=click.Choice(list(TARGETS)), help="The format.")
@click.option("-o", "--output", type=options.PATH, metavar="PATH", help="A file or a folder. dbt's YAML is spliced.")
@options.force
@click.option("--check", is_flag=True, help="Write nothing; show how PATH differs, and exit 1 if it does.")
@click.option("--strict", is_flag=True, help="Exit 1 unless every rule is carried over exactly.")
@click.option("--db", metavar="SOURCE", help="A database, for real types and names, or for a page's results.")
@click.option("--dialect", metavar="NAME", help="The engine to write SQL for. Default: that of --db, or of the server.")
@click.option("--server", metavar="NAME", help="One of the contract's servers. Default: the first.")
@options.schema
@click.option("--table", metavar="NAME", help="Only this table.")
@options.variables
@click.option("--materialized", type=click.Choice(["table", "view", "incremental"]), help="dbt: how models are built.")
@click.option("--data-source", metavar="NAME", help="Soda: the data source. Default: the server's name.")
@click.option("--future-tables", is_flag=True, help="Grants: also tables made in the schema later.")
def command(file: Path, to: str, force: bool, check: bool, strict: bool, **settings: Any) -> None:
    """Each rule is carried over exactly, or listed with its line and the reason."""
    output = settings["output"]
    if check and output is None:
        raise StudioError("--check compares with a file. Name it with -o.")
    exported = run_job(lambda job: export(file, to, job=job, **settings))
    texts = destinations(exported.files, output, file) if output else {}
    if check:
        for line in report_lines(entry for entry in exported.entries if entry.file in texts):
            say(line)
        sys.exit(_check(texts))
    for path in texts:
        refuse_to_replace(path, force or exported.spliced)
    for path, text in texts.items():
        emit(text, path)
    if output is None:
        emit(exported.text)
    say("\n".join([*report_lines(exported.entries), summary(exported.entries, TARGETS[to].counts)]))
    sys.exit(int(strict and not is_exact(exported.entries)))


def _check(texts: dict[Path, str]) -> int:
    differences = {path: lines for path, text in texts.items() if (lines := drift(path, text))}
    for lines in differences.values():
        emit(printable("\n".join(lines)) + "\n")
    for path in texts:
        say(
            f"✗ {path} has drifted from the contract. Export again."
            if path in differences
            else f"✓ {path} is up to date."
        )
    return int(bool(differences))
