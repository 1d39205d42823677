"""One file an engine. Each has `DIALECT`, `from_url(url)` and `from_server(entry, folder)`, and imports its driver
only when it connects."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from studio.errors import ConnectionFailed

if TYPE_CHECKING:
    from studio.sources.dialect import Dialect
    from studio.sources.source import Source

# URL schemes and ODCS server types, with the file of each.
ENGINES = {"postgres": "postgres", "postgresql": "postgres", "duckdb": "duckdb"}


class Engine(Protocol):
    DIALECT: Dialect

    def from_url(self, url: str) -> Source: ...

    def from_server(self, entry: dict[str, Any], folder: Path) -> Source: ...


def engine(name: str) -> Engine:
    if name not in ENGINES:
        raise ConnectionFailed(f"`{name}` is not a supported database. Use one of: {', '.join(sorted(ENGINES))}.")
    return cast(Engine, import_module(f"{__name__}.{ENGINES[name]}"))


def missing_driver(package: str, extra: str | None = None) -> ConnectionFailed:
    install = f'pip install ".[{extra}]" in the Contract Studio folder' if extra else f"pip install {package}"
    return ConnectionFailed(f"The driver {package} is not installed. Run {install}.")
