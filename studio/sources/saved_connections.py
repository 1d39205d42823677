"""Connections saved by name, and the login name that each server was drafted with. Never a password."""

import json
import os
from contextlib import suppress
from pathlib import Path

from studio.document.files import read_text, write_text
from studio.errors import StudioError
from studio.locations import config_folder
from studio.sources.source import Source

_FILE, _LOGINS = "connections.json", "logins.json"
_PLACE = ("type", "host", "account", "port", "catalog", "database")


def saved_connections() -> dict[str, str]:
    return _read(_FILE, "connections", "address")


def save_connection(name: str, source: Source) -> None:
    _write(_FILE, "connections", "address", {**saved_connections(), name: source.address})


def forget_connection(name: str) -> None:
    _write(_FILE, "connections", "address", {other: to for other, to in saved_connections().items() if other != name})


def remember_login(source: Source) -> None:
    """A contract is shared, so it names no user. Its author's next run finds the name here."""
    if source.user and (server := _server_key(source)):
        with suppress(StudioError):  # a home that cannot be written to must not cost the draft
            if (logins := _read(_LOGINS, "logins", "user")).get(server) != source.user:
                _write(_LOGINS, "logins", "user", {**logins, server: source.user})


def remembered_login(source: Source) -> str | None:
    """Only where neither the source nor the environment names a user."""
    if source.user or any(map(os.environ.get, source.USER_VARIABLES)) or not (server := _server_key(source)):
        return None
    return _read(_LOGINS, "logins", "user").get(server)


def _server_key(source: Source) -> str | None:
    entry = source.server_entry("", Path()) if source.host else None
    return "/".join(str(entry[key]) for key in _PLACE if entry.get(key)) if entry else None


def _read(file: str, section: str, key: str) -> dict[str, str]:
    path = config_folder() / file
    if not os.path.exists(path):
        return {}
    try:
        return {str(name): str(saved[key]) for name, saved in json.loads(read_text(path))[section].items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise StudioError(f"{path} is damaged. Mend or delete it.") from None


def _write(file: str, section: str, key: str, values: dict[str, str]) -> None:
    content = {"format": 1, section: {name: {key: value} for name, value in values.items()}}
    write_text(config_folder() / file, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
