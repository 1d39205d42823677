"""Opens text files, compressed or not, and detects the truncated ones that DuckDB would accept."""

import gzip
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from studio.errors import StudioError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".zst": zstd.open}
_BLOCK = 2**20


@contextmanager
def opened(path: Path, encoding: str | None = None) -> Iterator[IO[Any]]:
    """Bytes, or with an encoding text, less any byte-order mark."""
    as_text = {"encoding": encoding.replace("utf-8", "utf-8-sig"), "newline": ""} if encoding else {}
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rt" if encoding else "rb", **as_text) as file:
            yield file
    except UnicodeError:
        raise StudioError(f"{path.name} is not {str(encoding).upper()} text. Save it as UTF-8.") from None
    except EOFError:
        raise cut_short(path) from None
    except (OSError, zlib.error, zstd.ZstdError) as error:
        raise StudioError(f"Cannot read {path.name}: {getattr(error, 'strerror', None) or error}.") from None


def cut_short(path: Path) -> StudioError:
    return StudioError(f"{path.name} is cut short. Write or copy it again.")


def require_whole(path: Path) -> None:
    if path.suffix.lower() == ".zst":
        last_character(path)


def first_bytes(path: Path) -> bytes:
    with opened(path) as file:
        return bytes(file.read(_BLOCK).lstrip()[:3])


def last_character(path: Path) -> bytes:
    """Apart from white space."""
    last = b""
    with opened(path) as file:
        if path.suffix.lower() not in _OPENERS:
            file.seek(max(0, path.stat().st_size - _BLOCK))
        while block := file.read(_BLOCK):
            last = block.rstrip()[-1:] or last
    return last


def utf8_copy(path: Path, encoding: str, target: Path) -> Path:
    with opened(path, encoding) as file, target.open("w", encoding="utf-8", newline="") as copy:
        shutil.copyfileobj(file, copy)
    return target
