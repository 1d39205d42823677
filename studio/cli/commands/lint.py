import json
import sys
from pathlib import Path

import click

from studio.cli import options
from studio.cli.terminal import emit
from studio.contract.wording import count, printable


@click.command("lint")
@click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="PATH...")
@click.option("--json-schema", type=options.PATH, metavar="FILE", help="A house schema to check as well.")
@options.output_format("text", "json")
def command(paths: tuple[Path, ...], json_schema: Path | None, format_: str) -> None:
    """Check contracts against the standard, without a database."""
    from studio.api.contracts import lint

    problems = lint(paths, json_schema)
    if format_ == "json":
        emit(json.dumps({"problems": [problem.to_json() for problem in problems]}, indent=2, ensure_ascii=False) + "\n")
    else:
        emit("".join(f"{printable(str(line))}\n" for line in [*problems, f"{count(len(problems), 'problem')}."]))
    sys.exit(int(any(problem.level == "error" for problem in problems)))
