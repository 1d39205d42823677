"""Reading and atomic writing of text files."""

import os
import shutil
from pathlib import Path

from studio.errors import StudioError


def read_text(path: Path) -> str:
    """The file's text, with its line endings and byte-order mark."""
    try:
        return path.read_bytes().decode("utf-8")
    except UnicodeDecodeError:
        raise StudioError(f"{path} is not UTF-8 text. Save it as UTF-8 and try again.") from None
    except OSError as error:
        raise StudioError(f"Cannot read {path}: {error.strerror}.") from None


def write_text(path: Path, text: str) -> None:
    """Replace the file in one step, keeping its mode and any symlink to it."""
    target = path.resolve()
    scratch = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with scratch.open("wb") as stream:
                stream.write(text.encode("utf-8"))
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise StudioError(f"Cannot save {path}: {error.strerror}. Choose another path.") from None
