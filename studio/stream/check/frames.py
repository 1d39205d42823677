"""Reads columns and rows of pandas, Polars and Arrow frames, without importing those libraries."""

import math
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

from studio.errors import StudioError

_TICKS = {"s": timedelta(seconds=1), "ms": timedelta(milliseconds=1), "us": timedelta(microseconds=1)}


def columns(frame: Any) -> dict[Any, Any]:
    if type(frame).__name__ not in ("DataFrame", "Table", "RecordBatch") and not hasattr(frame, "iterrows"):
        raise StudioError(f"A {type(frame).__name__} is not a table of records. Pass a data frame or a list.")
    names = list(frame.column_names if library(frame) == "pyarrow" else frame.columns)
    if len(set(names)) < len(names):
        raise StudioError("The data frame has two columns of one name.")
    return {name: frame[name] for name in names}


def values(column: Any, span: range) -> list[Any]:
    """Times are built from integer ticks, since each library's own conversion takes longer than the whole check."""
    own = library(column)
    column = (column.iloc if own == "pandas" else column)[span.start : span.stop]
    match own, str(column.type if own == "pyarrow" else column.dtype):
        case "pandas", kind if kind.startswith(("datetime64", "timestamp")):
            # NumPy lists nanoseconds as plain integers, and NaT as None.
            ticks = column.to_numpy("datetime64[us]").view("timedelta64[ns]").tolist()
            return _moments(ticks, "us", column.dt.tz)
        case "pandas", _:
            # In pandas, NaN and NaT stand for null.
            return list((column.astype(object).where(column.notna(), None) if column.hasnans else column).tolist())
        case "polars", kind if kind.startswith("Datetime"):
            return _moments(column.to_physical().to_list(), column.dtype.time_unit, column.dtype.time_zone)
        case "polars", "Date":
            return _from_ticks(date(1970, 1, 1), timedelta(days=1), column.to_physical().to_list())
        case "polars", _:
            return list(column.to_list())
        case _, kind if kind.startswith("timestamp"):
            return _moments(column.cast("int64").to_pylist(), column.type.unit, column.type.tz)
        case _, "date32[day]":
            return _from_ticks(date(1970, 1, 1), timedelta(days=1), column.cast("int32").to_pylist())
    return list(column.to_pylist())


def _moments(ticks: list[int | None], unit: str, zone: object) -> list[Any]:
    if unit == "ns":
        ticks, unit = [tick and tick // 1000 for tick in ticks], "us"
    return _from_ticks(datetime(1970, 1, 1, tzinfo=None if zone is None else UTC), _TICKS[unit], ticks)


def _from_ticks(epoch: date, tick: timedelta, ticks: list[int | None]) -> list[Any]:
    """A time outside the years 1 to 9999 comes out as infinity, which fits no type."""
    try:
        return [None if count is None else epoch + tick * count for count in ticks]
    except OverflowError:
        return [math.inf] if len(ticks) == 1 else [_from_ticks(epoch, tick, [count])[0] for count in ticks]


def take(frame: Any, indexes: Sequence[int]) -> Any:
    if not indexes:
        return frame[:0]
    return frame[indexes] if library(frame) == "polars" else frame.take(indexes)


def rows(frame: Any) -> list[dict[Any, Any]]:
    listed = {name: values(column, range(len(frame))) for name, column in columns(frame).items()}
    return [{name: own[row] for name, own in listed.items()} for row in range(len(frame))]


def library(given: object) -> str:
    """The frame's library, or an empty text for anything else. By the base class, so that a GeoDataFrame counts."""
    packages = (kind.__module__.partition(".")[0] for kind in type(given).__mro__)
    return next((package for package in packages if package in ("pandas", "polars", "pyarrow")), "")
