import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from studio.cli.terminal import say

Command = TypeVar("Command", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)

# Eager, so that `-o` can be checked against it.
db = click.option(
    "--db", metavar="SOURCE", is_eager=True, help="A database URL, a file, or a saved connection. Default: STUDIO_DB."
)
schema = click.option("--schema", metavar="NAME", help="The database schema.")
output = click.option("-o", "--output", type=PATH, metavar="FILE", help="Write here instead of standard output.")
force = click.option("--force", is_flag=True, help="Replace the output file if it exists.")
timeout = click.option(
    "--timeout",
    type=click.FloatRange(0, 86400, min_open=True),
    metavar="S",
    help="Seconds for each statement. Default: 600.",
)


def output_format(*names: str) -> Callable[[Command], Command]:
    return click.option("--format", "format_", type=click.Choice(names), default=names[0], help="The kind of output.")


def pairs(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in given):
        raise click.BadParameter("write NAME=VALUE")
    return dict(pair.split("=", 1) for pair in given)


def _values(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    """A name alone takes its value from the environment, if it is set there."""
    split = (each.partition("=") for each in given)
    return {name: value if sign else os.environ[name] for name, sign, value in split if sign or name in os.environ}


variables = click.option(
    "--var",
    "variables",
    multiple=True,
    callback=_values,
    metavar="K[=V]",
    help="A value for ${K}. K alone lets rules read it from the environment.",
)


def run(command: Command) -> Command:
    """For `verify` and `gate`."""
    strict = click.option("--strict", is_flag=True, help="Exit 1 on warnings too, and 2 if a check cannot run here.")
    return source(strict(command))


def source(command: Command) -> Command:
    """Where and how rules run."""
    for option in (
        timeout,
        click.option("--timezone", metavar="ZONE", help="For SQL rules and --where. Default: the database's."),
        variables,
        click.option(
            "--table", "tables", multiple=True, callback=pairs, metavar="NAME=OTHER", help="Read OTHER for NAME."
        ),
        schema,
        click.option("--server", metavar="NAME", help="One of the contract's servers."),
        db,
    ):
        command = option(command)
    return command


def say_left_out(note: str) -> None:
    say(f"Left out: {note}")
