"""Detecting and merging changes to a file on disk, and checking paths to write to."""

from pathlib import Path

from studio.document import Document
from studio.document.files import read_text
from studio.document.merge import Winner, merge
from studio.errors import StudioError
from studio.workspace.open_contract import OpenContract

Stamp = tuple[int, int, int] | None


def stamp(path: Path) -> Stamp:
    """Returns a value that changes on any write. Far cheaper than reading the file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns + status.st_mtime_ns


def unused_path(typed: str, own: Path | None = None) -> Path:
    """Parse a path to write to. It must not exist yet, unless it is the file's `own` path."""
    path = Path(typed.strip()).expanduser()
    if path != own and path.exists():
        raise StudioError(f"{path} already exists. Choose another name.")
    return path


def changed_text(opened: OpenContract) -> str | None:
    """Returns the file's text if it changed since it was opened or saved, else None."""
    if opened.saved_text is None or not opened.path.exists():
        return None
    text = read_text(opened.path, limited=True)
    return None if text == opened.saved_text else text


def clean_merge(opened: OpenContract, on_disk: str) -> str | None:
    """Returns the merged text, or None if lines conflict or the merge breaks the YAML or repeats a key."""
    mine = opened.document
    text, conflicts = merge(opened.saved_text or "", mine.text, on_disk)
    if text in (mine.text, on_disk):
        return text
    merged, theirs = mine.with_text(text), mine.with_text(on_disk)
    return None if conflicts or _error_count(merged) > _error_count(mine) + _error_count(theirs) else text


def forced_merge(opened: OpenContract, on_disk: str, winner: Winner) -> str:
    return merge(opened.saved_text or "", opened.document.text, on_disk, winner).text


def _error_count(document: Document) -> int:
    return len(document.duplicate_keys) + bool(document.error)
