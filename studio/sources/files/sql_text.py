"""Quotes names and values for the DuckDB statements that load files."""

import glob
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

Run = Callable[[str], list[tuple[Any, ...]]]


def text(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def name(value: str) -> str:
    return '"' + value.replace('"', '""') + '"'


def texts(values: Iterable[object]) -> str:
    return f"[{', '.join(map(text, values))}]"


def literal_path(path: Path) -> str:
    """DuckDB reads every path as a glob."""
    return glob.escape(str(path))
