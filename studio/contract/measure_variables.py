"""The variables in a measure's SQL, pattern, bound or listed values."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from studio.contract import measures as m
from studio.contract.variables import has_variables, resolve_variables

_TEXT_PARTS = ("sql", "pattern", "limit")


def variable_texts(measure: m.Measure) -> list[str]:
    """Those parts of a measure that use variables: its SQL, pattern, bound or listed values."""
    parts = (*(getattr(measure, name, None) for name in _TEXT_PARTS), *(getattr(measure, "values", None) or ()))
    return [part for part in parts if isinstance(part, str) and "${" in part and has_variables(part)]


def resolve_measure(measure: m.Measure, variables: Mapping[str, str]) -> m.Measure:
    """For a measure other than SQL, where a value must be written to suit its place."""
    if not variable_texts(measure):
        return measure

    def resolved(part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(map(resolved, part))
        return resolve_variables(part, variables) if isinstance(part, str) else part

    names = (name for name in (*_TEXT_PARTS, "values") if hasattr(measure, name))
    return replace(measure, **{name: resolved(getattr(measure, name)) for name in names})
