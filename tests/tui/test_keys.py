"""The one registry of keys."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from studio import tui
from studio.tui.features.negotiation.consumer_screen import ConsumerScreen
from studio.tui.features.negotiation.producer_screen import ProducerScreen
from studio.tui.features.save.review import Review
from studio.tui.features.settings.form import SettingsForm
from studio.tui.main.screen import MainScreen

SCREENS = [MainScreen, ProducerScreen, ConsumerScreen, SettingsForm, Review]


@pytest.mark.parametrize("screen", SCREENS)
@pytest.mark.parametrize("part", ["keys", "titles"])
def test_each_key_and_title_means_one_thing(screen, part):
    names = [name for each in screen.ACTIONS for name in (each.keys.split() if part == "keys" else [each.title])]
    assert sorted(names) == sorted(set(names))


@pytest.mark.parametrize("screen", SCREENS)
def test_every_action_has_its_handler(screen):
    for action in screen.ACTIONS:
        name = action.handler
        assert callable(resolve_name(f"studio.tui.features.{name}") if "." in name else getattr(screen, name))


def files_with(pattern):
    files = Path(tui.__file__).parent.rglob("*.py")
    return [file.name for file in files if re.search(pattern, file.read_text(encoding="utf-8"))]


def test_keys_are_bound_in_one_file():
    assert files_with(r"\bBinding\(") == ["keys.py"]


def test_private_modules_of_textual_are_imported_in_one_file():
    assert files_with(r"from textual[\w.]*\._") == ["textual_internals.py"]
