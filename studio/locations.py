"""Where shipped files and the user's own settings live."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).parent


def shipped(name: str) -> Path:
    """A data folder: inside the package in a wheel, beside it in a checkout."""
    return _PACKAGE / name if (_PACKAGE / name).is_dir() else _PACKAGE.parent / name


def config_folder() -> Path:
    """Settings, saved connections and themes."""
    return _user_folder("config")


def data_folder() -> Path:
    """Recovery files and the demo."""
    return _user_folder("data")


def _user_folder(kind: str) -> Path:
    if home := os.environ.get("STUDIO_HOME"):
        return Path(home) / kind
    from platformdirs import PlatformDirs

    folders = PlatformDirs("contract-studio", appauthor=False)
    return folders.user_config_path if kind == "config" else folders.user_data_path
