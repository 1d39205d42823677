"""Connecting to each engine: its driver, catalog and SQL. An adapter imports its driver only when it connects."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from studio.engines import ENGINES, engine_named
from studio.errors import ConnectionFailed

if TYPE_CHECKING:
    from studio.sources.source import Source
    from studio.sources.sql.dialect import Dialect

_FILES = "local"  # the server type of data files
SQLITE_HEADER = b"SQLite format 3\0"


class Adapter(Protocol):
    """The module `adapters/NAME`, for the engine that `studio/engines/NAME.py` describes."""

    DIALECT: Dialect

    def from_url(self, url: str) -> Source:
        """Returns a source for `NAME://…` without connecting. Raises ConnectionFailed if the URL will not do."""

    def from_server(self, entry: dict[str, Any], folder: Path) -> Source:
        """The same for a contract's `servers` entry, whose relative paths start at `folder`."""


def adapter(name: str) -> Adapter:
    if not (engine := engine_named(name)).has_adapter:
        names = sorted(each for engine in ENGINES for each in (engine.name, *engine.aliases))
        raise ConnectionFailed(f"`{name}` is not a supported database. Use one of: {', '.join(names)}.")
    return cast(Adapter, import_module(f"{__name__}.{'files' if name == _FILES else engine.name}"))


def dialect_of(name: str | None) -> Dialect | None:
    """None for an engine that has no adapter."""
    engine = engine_named(name)
    return adapter(engine.name).DIALECT if engine.has_adapter else None


def dialect_named(name: str) -> Dialect:
    """MariaDB shares MySQL's file and server type, but not all of its SQL."""
    module = adapter(name)
    return cast("Dialect", getattr(module, name.upper(), module.DIALECT))


def database_file(path: str | Path) -> Source:
    """SQLite or DuckDB, by the file's header, since both are often named `.db`."""
    path = Path(path).expanduser()
    try:
        with path.open("rb") as stream:
            header = stream.read(len(SQLITE_HEADER))
    except OSError as error:
        raise ConnectionFailed(f"Cannot read {path}: {error.strerror}.") from None
    is_sqlite = header == SQLITE_HEADER
    if header and not is_sqlite and header[8:12] != b"DUCK":
        raise ConnectionFailed(
            f"{path} is not a DuckDB or SQLite database, nor named as a CSV, TSV, Parquet, JSON or Avro file. "
            "Save a spreadsheet as CSV, and unpack an archive."
        )
    return adapter("sqlite" if is_sqlite else "duckdb").from_server({"database": str(path)}, Path())


def driver(module: str, package: str, extra: str | None = None) -> Any:
    """Imports a driver, or says how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise missing_driver(package, extra) from None
    except ImportError as error:
        raise ConnectionFailed(f"The driver {package} is installed but does not load: {error}") from None


def missing_driver(package: str, extra: str | None = None) -> ConnectionFailed:
    install = f'pip install ".[{extra}]" in the Contract Studio folder' if extra else f"pip install {package}"
    return ConnectionFailed(f"The driver {package} is not installed. Run {install}.")
