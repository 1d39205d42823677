"""All that the user can do. Keys, the palette, help and the key reference come from this one table.

Each file here registers its actions with `@action`. They load before the first paint, so each imports screens and
heavy libraries inside its functions.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from studio.tui.app import StudioApp

Handler = Callable[["StudioApp"], None]
GROUPS = ("Draft", "Edit", "Verify", "Share", "Move", "App")
# Within a group, the actions of these files come first, as they are the ones that a first contract needs.
_LEADING = ("connecting", "drafting", "editing", "forms", "verifying", "saving", "moving")
# `ctrl+@` is how many terminals report `ctrl+space`.
_KEY_NAMES = {"escape": "esc", "left": "←", "right": "→", "ctrl+@": ""}


@dataclass(frozen=True)
class Action:
    name: str
    keys: tuple[str, ...]
    group: str
    title: str
    help: str
    run: Handler
    anywhere: bool  # its control keys work inside text fields too

    @property
    def shown_keys(self) -> str:
        return shown_keys(self.keys)


def shown_keys(keys: Sequence[str]) -> str:
    return " ".join(filter(None, (_KEY_NAMES.get(key, key).replace("ctrl+", "^") for key in keys)))


ACTIONS: dict[str, Action] = {}


def action(name: str, keys: str, group: str, title: str, *, anywhere: bool = False) -> Callable[[Handler], Handler]:
    """The function's docstring is its help. To refuse, it raises StudioError with the reason."""

    def register(run: Handler) -> Handler:
        ACTIONS[name] = Action(name, tuple(keys.split()), group, title, run.__doc__ or "", run, anywhere)
        return run

    return register


def load_actions() -> None:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")


def by_group() -> dict[str, list[Action]]:
    def place(each: Action) -> tuple[int, str, int]:
        file = each.run.__module__.rpartition(".")[2]
        return (*_LEADING, file).index(file), file, each.run.__code__.co_firstlineno

    return {group: sorted((each for each in ACTIONS.values() if each.group == group), key=place) for group in GROUPS}
