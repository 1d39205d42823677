"""Write the key and command references from the code: `python -m docs.references`."""

from pathlib import Path

import click

from studio.cli import studio
from studio.tui import keys

_NOTE = "<!-- Written by `python -m docs.references`. -->"


def key_page():
    parts = [
        f"# Keys\n\n{_NOTE}",
        "Plain keys work outside text fields. `:` or `^p` finds any action by name, also those without a key. "
        "Lists move with the arrows, `j` and `k`, page up and down, home and end, and the mouse.",
    ]
    for group, actions in keys.MAIN.items():
        rows = (f"| {_in_code(a.shown_keys)} | {a.title} | {a.help} |" for a in actions)
        parts.append(f"## {group}\n\n| Key | Action | |\n| --- | --- | --- |\n" + "\n".join(rows))
    for title, own in keys.BY_SCREEN.items():
        rows = (f"| {_in_code(each.shown_keys)} | {each.title} |" for each in own)
        parts.append(f"## {title}\n\n| Key | Action |\n| --- | --- |\n" + "\n".join(rows))
    return "\n\n".join(parts) + "\n"


def _in_code(shown):
    return " ".join(f"`{key}`" for key in shown.split())


def commands():
    root = click.Context(
        studio, info_name="studio", terminal_width=110, max_content_width=110, help_option_names=["-h", "--help"]
    )
    parts = [f"# Commands\n\n{_NOTE}", "`studio` alone is `studio open`. [CI](ci.md) has the exit statuses."]
    for name in studio.list_commands(root):
        command = studio.get_command(root, name)
        parts.append(f"## {name}\n\n```\n{command.get_help(click.Context(command, root, name))}\n```")
    return "\n\n".join(parts) + "\n"


PAGES = {"keys.md": key_page, "commands.md": commands}

if __name__ == "__main__":
    for page, write in PAGES.items():
        Path(__file__).with_name(page).write_text(write(), encoding="utf-8")
