"""Quotes names and values for the DuckDB statements that load files."""

import glob
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from studio.engines import engine_named

Run = Callable[[str], list[tuple[Any, ...]]]
name = engine_named("duckdb").quoted_name


def text(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def texts(values: Iterable[object]) -> str:
    return f"[{', '.join(map(text, values))}]"


def literal_path(path: Path) -> str:
    """DuckDB reads every path as a glob."""
    return glob.escape(str(path))
