"""Options that several commands share."""

import codecs
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from studio.cli.terminal import say
from studio.contract.discovery import is_contract_text
from studio.errors import StudioError
from studio.sources import Source, open_source
from studio.sources.files.file_search import file_format
from studio.verification.webhook import check_address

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
    """Where and how rules run, for `verify` and `gate`."""
    for option in (
        click.option("--strict", is_flag=True, help="Exit 1 on warnings too, and 2 if a check cannot run here."),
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


def _webhook(_context: click.Context, _parameter: click.Parameter, url: str | None) -> str | None:
    if url is not None:
        check_address(url)
    return url


def _replaceable(context: click.Context, _parameter: click.Parameter, path: Path | None) -> Path | None:
    source = context.params.get("db") or os.environ.get("STUDIO_DB") or ""
    is_source = path and os.path.realpath(path) == os.path.realpath(source)
    if path and os.path.isfile(path) and (is_source or not _may_be_a_report(path)):
        raise StudioError(f"A report would replace {path}. Choose another name.")
    return path


def _may_be_a_report(path: Path) -> bool:
    """A contract, a database or a file of rows is none."""
    with path.open("rb") as stream:
        head = stream.read(1_000_000)
    suffix = path.suffix.lower()
    is_utf16 = head.startswith(codecs.BOM_UTF16_LE)  # as PowerShell's `>` leaves an earlier report
    is_data = (b"\0" in head and not is_utf16) or (file_format(path) is not None and suffix != ".json")
    return not (is_data or suffix in (".yaml", ".yml") or is_contract_text("", head))


notify = click.option("--notify", metavar="URL", callback=_webhook, help="Post failures to this Slack-style webhook.")
report_output = click.option(
    "-o", "--output", type=PATH, metavar="FILE", callback=_replaceable, help="Write the report here."
)


def say_left_out(note: str) -> None:
    say(f"Left out: {note}")


def optional_source(given: str | None) -> Source | None:
    named = given or os.environ.get("STUDIO_DB")
    return open_source(named) if named else None


def required_source(given: str | None) -> Source:
    if (source := optional_source(given)) is None:
        raise StudioError("Name a database with --db, such as --db postgresql://user@host/database.")
    return source
