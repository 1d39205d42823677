"""pandas, Polars and Arrow frames, read in place by DuckDB."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from studio.contract import Table
from studio.errors import StudioError
from studio.job import Job
from studio.sources.adapters.duckdb import DIALECT
from studio.sources.catalog import TableEntry
from studio.sources.files.session import SCHEMA, LoadingSession
from studio.sources.files.sql_text import name
from studio.sources.source import Session, Settings, Source


class Frames(Source):
    """Frames by table name."""

    reads_by_contract = True
    has_schemas = False
    dialect = DIALECT
    label = address = "frames"

    def __init__(self, frames: Mapping[str, Any]) -> None:
        self._frames = frames

    def connect(self, job: Job, settings: Settings) -> Session:
        return FramesSession(self._frames, job, settings)

    def server_entry(self, schema: str, folder: Path) -> None:
        return None


class FramesSession(LoadingSession):
    def __init__(self, frames: Mapping[str, Any], job: Job, settings: Settings) -> None:
        super().__init__([TableEntry(SCHEMA, table) for table in frames], (), job, settings)
        self._frames = frames

    def load(self, origin: str, table: str, promised: Table | None) -> None:
        import duckdb

        frame = self._frames[origin]
        if hasattr(frame, "reset_index") and hasattr(frame, "columns"):
            frame = _pandas_table(frame, promised)
            # DuckDB would type a column of Python objects by a sample, and round the rest to fit.
            self.rows(f"SET pandas_analyze_sample = {max(len(frame), 1)}")
        # A stream of batches can be read only once.
        kind = "TABLE" if hasattr(frame, "read_next_batch") else "VIEW"
        try:
            self.connection.register(f"frame of {table}", frame)
        except (duckdb.Error, ImportError) as error:
            raise StudioError(f"Cannot read the frame: {str(error).splitlines()[0]}") from None
        self.rows(f"CREATE {kind} {SCHEMA}.{name(table)} AS SELECT * FROM {name(f'frame of {table}')}")


def _pandas_table(frame: Any, promised: Table | None) -> Any:
    """A named index as columns, and the contract's types where pandas has had to use others."""
    if frame.columns.has_duplicates:
        raise StudioError(f"The frame has the column `{frame.columns[frame.columns.duplicated()][0]}` twice.")
    keys = [key for key in frame.index.names if key is not None and key not in frame.columns]
    frame = frame.reset_index(keys) if keys else frame.copy(deep=False)
    for label in frame.columns:
        column, values = promised.column(str(label)) if promised else None, frame[label]
        logical, kind = column.logical_type if column else None, values.dtype.kind
        if logical == "integer" and kind == "f" and values.hasnans:
            known = values.dropna()
            if ((known % 1 == 0) & (known.abs() <= 2**53)).all():
                frame[label] = values.astype("Int64")
        elif logical == "date" and kind == "M" and getattr(values.dtype, "tz", None) is None and values.notna().any():
            known = values.dropna()
            if (known == known.dt.normalize()).all():
                frame[label] = values.dt.date.where(values.notna(), None)
    return frame
