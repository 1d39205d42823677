"""Options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from studio.errors import StudioError
from studio.sources import Source, open_source

Command = TypeVar("Command", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)

db = click.option("--db", metavar="SOURCE", help="A database URL, a file, or a saved connection. Default: STUDIO_DB.")
schema = click.option("--schema", metavar="NAME", help="The database schema.")
output = click.option("-o", "--output", type=PATH, metavar="FILE", help="Write here instead of standard output.")
force = click.option("--force", is_flag=True, help="Replace the output file if it exists.")


def output_format(*names: str) -> Callable[[Command], Command]:
    return click.option("--format", "format_", type=click.Choice(names), default=names[0], help="The kind of output.")


def pairs(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in given):
        raise click.BadParameter("write NAME=VALUE")
    return dict(pair.split("=", 1) for pair in given)


def optional_source(given: str | None) -> Source | None:
    named = given or os.environ.get("STUDIO_DB")
    return open_source(named) if named else None


def required_source(given: str | None) -> Source:
    if (source := optional_source(given)) is None:
        raise StudioError("Name a database with --db, such as --db postgresql://user@host/database.")
    return source
