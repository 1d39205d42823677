"""Reading and atomic writing of text files."""

import codecs
import os
import stat
from contextlib import suppress
from pathlib import Path

from studio.document.limits import MAX_BYTES, TOO_LARGE
from studio.errors import StudioError

_ANYONE_WRITES = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def read_text(path: Path, *, limited: bool = False) -> str:
    """The file's text, with its line endings and byte-order mark."""
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1 if limited else -1)
    except OSError as error:
        raise StudioError(f"Cannot read {path}: {error.strerror}.") from None
    if limited and len(content) > MAX_BYTES:
        raise StudioError(f"{path} is {TOO_LARGE}.")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise StudioError(f"{path} is UTF-16, which Windows calls “Unicode”, and not UTF-8. Save it as UTF-8.")
    if b"\0" in content[:100]:
        raise StudioError(f"{path} is not UTF-8 text: it is a binary file, or UTF-16. Save it as UTF-8.")
    try:
        return content.decode("utf-8")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise StudioError(f"{path} is not UTF-8 text (see line {line}). Save it as UTF-8.") from None


def write_text(path: Path, text: str, *, private: bool = False) -> None:
    """Replace the file in one step, keeping its mode, its owner and any symlink to it."""
    try:
        content = text.encode("utf-8")
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # a pipe or a device, such as /dev/stdout, must not be replaced
        elif is_read_only(path):
            raise StudioError(f"Cannot save {path}: the file is read-only. Choose another path.")
        else:
            _replace(Path(os.path.realpath(path)), content, private)
    except OSError as error:
        raise StudioError(f"Cannot save {path}: {error.strerror}. Choose another path.") from None
    except UnicodeEncodeError:
        raise StudioError(f"Cannot save {path}: the text holds a character that is not valid Unicode.") from None


def is_read_only(path: Path) -> bool:
    """Replacing a file needs only the folder's permission, so the file's own is asked for here."""
    return path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & _ANYONE_WRITES)


def _replace(target: Path, content: bytes, private: bool) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    old = target.stat() if target.exists() else None
    scratch = target.with_name(f".studio-{os.urandom(6).hex()}.tmp")
    mode = 0o600 if old or private else 0o666
    try:
        with open(scratch, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if old:
            _keep_owner(scratch, old)
            scratch.chmod(stat.S_IMODE(old.st_mode))
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def _keep_owner(file: Path, old: os.stat_result) -> None:
    """Anyone may keep a group that they are in; only root may keep another user."""
    for owner in ((-1, old.st_gid), (old.st_uid, -1)) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(file, *owner)
