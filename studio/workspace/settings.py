"""The user's remembered choices."""

import json
from typing import Any

from studio.document.files import read_text, write_text
from studio.errors import StudioError
from studio.locations import config_folder

_FILE = "settings.json"


def read_settings() -> dict[str, Any]:
    path = config_folder() / _FILE
    try:
        return dict(json.loads(read_text(path).removeprefix("\ufeff"))) if path.exists() else {}
    except (ValueError, TypeError):
        raise StudioError(f"{path} is not a JSON object. Mend or delete it.") from None


def remember(name: str, value: Any) -> None:
    write_text(config_folder() / _FILE, json.dumps({"format": 1, **read_settings(), name: value}, indent=2) + "\n")
