"""Connections saved by name. They hold an address and never a password."""

import json

from studio.document.files import read_text, write_text
from studio.errors import StudioError
from studio.locations import config_folder
from studio.sources.source import Source

_FILE = "connections.json"


def saved_connections() -> dict[str, str]:
    path = config_folder() / _FILE
    if not path.exists():
        return {}
    try:
        return {str(name): str(saved["address"]) for name, saved in json.loads(read_text(path))["connections"].items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise StudioError(f"{path} is damaged. Mend or delete it.") from None


def save_connection(name: str, source: Source) -> None:
    _write({**saved_connections(), name: source.address})


def forget_connection(name: str) -> None:
    _write({other: address for other, address in saved_connections().items() if other != name})


def _write(addresses: dict[str, str]) -> None:
    content = {"format": 1, "connections": {name: {"address": address} for name, address in addresses.items()}}
    write_text(config_folder() / _FILE, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
