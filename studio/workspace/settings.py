"""The user's remembered choices, in settings.json."""

import json
from typing import Any

from studio.document.files import read_text, write_text
from studio.errors import StudioError
from studio.locations import config_folder

_FORMAT = 1


class UserSettings:
    """`failure` says why the file could not be read. The defaults then apply."""

    def __init__(self) -> None:
        self._path = config_folder() / "settings.json"
        self.failure: str | None = None
        try:
            self._values = self._read()
        except StudioError as error:
            self._values, self.failure = {}, str(error)

    def get(self, name: str) -> str:
        return str(self._values.get(name, ""))

    def remember(self, name: str, value: str) -> None:
        self._values[name] = value
        write_text(self._path, json.dumps({"format": _FORMAT, **self._read(), name: value}, indent=2) + "\n")

    def _read(self) -> dict[str, Any]:
        try:
            return dict(json.loads(read_text(self._path).removeprefix("\ufeff"))) if self._path.exists() else {}
        except (ValueError, TypeError):
            raise StudioError(f"{self._path} is not a JSON object. Mend or delete it.") from None
