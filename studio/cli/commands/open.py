from pathlib import Path

import click

from studio.cli import options
from studio.cli.terminal import is_interactive
from studio.contract.variables import AllowedVariables
from studio.errors import StudioError
from studio.tui.app import StudioApp
from studio.verification import Options


@click.command("open")
@click.argument("path", type=options.PATH, default=".")
@options.db
@options.variables
def command(path: Path, db: str | None, variables: dict[str, str]) -> None:
    if not path.exists():
        raise StudioError(f"`{path}` is not a file, a folder or a command. See `studio --help`.")
    if not is_interactive():
        raise StudioError("The app needs a terminal. For scripts, see `studio --help`.")
    StudioApp(path, db, options=Options(variables=AllowedVariables(variables))).run_in_terminal()
