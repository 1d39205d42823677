"""The `studio` command. Each subcommand is the `command` of one file in `commands`, imported only when it runs."""

import gc
import io
import pkgutil
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from studio.errors import StudioError

NOT_DONE = 2
_DEFAULT = "open"


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        folder = Path(__file__).with_name("commands")
        return sorted(module.name.rstrip("_") for module in pkgutil.iter_modules([str(folder)]))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"studio.cli.commands.{cmd_name}{'_' if cmd_name == 'import' else ''}")
        command: click.Command = module.command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        named = args and args[0] in (*self.list_commands(ctx), "--help", "-h", "--version")
        return super().parse_args(ctx, args if named else [_DEFAULT, *args])

    def invoke(self, ctx: click.Context) -> Any:
        from studio.cli.terminal import say

        try:
            return super().invoke(ctx)
        except StudioError as error:
            say(f"Error: {error}")
        except KeyboardInterrupt:
            say("Cancelled.")
        raise click.exceptions.Exit(NOT_DONE)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="contract-studio")
def studio() -> None:
    """Draft, edit and verify ODCS data contracts.

    `studio [PATH] [--db SOURCE]` opens the app. New here? Try `studio demo`.
    """


def spare_the_collector() -> None:
    """Imports and parsing make many objects and little garbage, so frequent collection only costs time."""
    gc.set_threshold(100_000, 50, 100)


def main() -> None:
    spare_the_collector()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    studio(prog_name="studio")
