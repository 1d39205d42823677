"""The `studio` command. Each subcommand is the `command` of one file in `commands`, imported only when it runs."""

import gc
import inspect
import io
import os
import sys
from difflib import get_close_matches
from importlib import import_module
from typing import Any

import click

from studio.cli.commands import SUMMARIES
from studio.errors import StudioError

NOT_DONE = 2
_DEFAULT = "open"


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(SUMMARIES)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        click.Group(commands=[click.Command(name, help=text) for name, text in SUMMARIES.items()]).format_commands(
            ctx, formatter
        )

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUMMARIES:
            return None
        module = import_module(f"studio.cli.commands.{cmd_name}{'_' if cmd_name == 'import' else ''}")
        command: click.Command = module.command
        command.help = f"{SUMMARIES[cmd_name]}\n\n{inspect.cleandoc(command.callback.__doc__ or '')}"
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        named = args and args[0] in (*self.list_commands(ctx), "--help", "-h", "--version")
        if args and not named and args[0].isalpha() and not os.path.exists(args[0]):
            for meant in get_close_matches(args[0], self.list_commands(ctx), n=1, cutoff=0.7):
                ctx.fail(f"`{args[0]}` is not a file, a folder or a command. Did you mean `studio {meant}`?")
        return super().parse_args(ctx, args if named else [_DEFAULT, *args])

    def invoke(self, ctx: click.Context) -> Any:
        from studio.cli.terminal import say, without_passwords

        try:
            return super().invoke(ctx)
        except StudioError as error:
            say(f"Error: {error}")
        except click.UsageError as error:
            raise click.UsageError(without_passwords(error.format_message()), error.ctx) from None
        except OSError as error:
            say(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}.")
        except MemoryError:
            say("Error: There is not enough memory for this job.")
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
    gc.set_threshold(400_000, 50, 100)


def _crashed(*details: Any) -> None:
    """Python's own status for a crash is 1, which here would say that a rule failed."""
    sys.__excepthook__(*details)
    sys.exit(NOT_DONE)


def main() -> None:
    spare_the_collector()
    sys.excepthook = _crashed
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by whoever started us
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        studio(prog_name="studio")
    finally:
        # Else Python goes through every object once more before it exits.
        gc.freeze()
