"""Columns and rows of pandas, Polars and Arrow frames, none of which is imported here."""

from collections.abc import Sequence
from typing import Any

from studio.errors import StudioError


def is_frame(given: object) -> bool:
    return _library(given) in ("pandas", "polars", "pyarrow")


def column_names(frame: Any) -> list[Any]:
    if type(frame).__name__ not in ("DataFrame", "Table", "RecordBatch") and not hasattr(frame, "iterrows"):
        raise StudioError(f"A {type(frame).__name__} is not a table of records. Pass a data frame or a list.")
    names = list(frame.column_names if _library(frame) == "pyarrow" else frame.columns)
    if len(set(names)) < len(names):
        raise StudioError("The data frame has two columns of one name.")
    return names


def column_values(frame: Any, name: Any) -> list[Any]:
    column = frame[name]
    if _library(frame) == "pandas":
        # In pandas, NaN and NaT stand for null.
        return list((column.astype(object).where(column.notna(), None) if column.hasnans else column).tolist())
    return list(column.to_pylist() if _library(frame) == "pyarrow" else column.to_list())


def take(frame: Any, indexes: Sequence[int]) -> Any:
    if not indexes:
        return frame[:0]
    return frame[indexes] if _library(frame) == "polars" else frame.take(indexes)


def rows(frame: Any) -> list[dict[Any, Any]]:
    columns = {name: column_values(frame, name) for name in column_names(frame)}
    return [{name: values[row] for name, values in columns.items()} for row in range(len(frame))]


def _library(given: object) -> str:
    """By the base class, so that a GeoDataFrame counts too."""
    packages = (kind.__module__.partition(".")[0] for kind in type(given).__mro__)
    return next((package for package in packages if package in ("pandas", "polars", "pyarrow")), "")
