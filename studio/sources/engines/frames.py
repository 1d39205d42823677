"""pandas, Polars and Arrow frames, read in place by DuckDB."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from studio.contract import Table
from studio.errors import StudioError
from studio.sources.catalog import TableEntry
from studio.sources.engines.duckdb import DIALECT
from studio.sources.files.session import SCHEMA, LoadingSession
from studio.sources.files.sql_text import name
from studio.sources.job import Job
from studio.sources.source import Session, Source


class Frames(Source):
    """Frames by table name."""

    dialect = DIALECT
    label = address = "frames"

    def __init__(self, frames: Mapping[str, Any]) -> None:
        self._frames = frames

    def connect(self, job: Job, schema: str | None, timeout: float) -> Session:
        return FramesSession(self._frames, job, timeout)

    def server_entry(self, schema: str, folder: Path) -> None:
        return None


class FramesSession(LoadingSession):
    def __init__(self, frames: Mapping[str, Any], job: Job, timeout: float) -> None:
        super().__init__([TableEntry(SCHEMA, table) for table in frames], (), job, timeout)
        self._frames = frames

    def load(self, origin: str, table: str, promised: Table | None) -> None:
        import duckdb

        frame = self._frames[origin]
        # A stream of batches can be read only once.
        kind = "TABLE" if hasattr(frame, "read_next_batch") else "VIEW"
        try:
            self.connection.register(f"frame of {table}", frame)
        except (duckdb.Error, ImportError) as error:
            raise StudioError(f"Cannot read the frame: {str(error).splitlines()[0]}") from None
        self.rows(f"CREATE {kind} {SCHEMA}.{name(table)} AS SELECT * FROM {name(f'frame of {table}')}")
