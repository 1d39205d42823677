"""A share on a growing table has two readings: of all its rows, or of each day's."""

from contextlib import suppress
from dataclasses import replace

from studio.contract import Contract, Rule
from studio.contract.scopes.figures import Kind
from studio.contract.scopes.scope import Window
from studio.contract.scopes.scoped_rules import scope_of, shape_of, with_scope
from studio.contract.time_columns import may_tell_arrival, time_columns
from studio.errors import EditRefused


def arrival_column(contract: Contract, table: str) -> str | None:
    """None for a table that does not seem to grow."""
    return next(filter(may_tell_arrival, time_columns(contract, table)), None)


def is_daily(rule: Rule) -> bool:
    return (window := scope_of(rule).window) is not None and window.is_yesterday


def other_reading(rule: Rule, contract: Contract, column: str | None) -> Rule | None:
    """Daily for a share of the whole table, and the reverse. None for any other rule."""
    scope = scope_of(rule)
    if rule.unit != "percent" or not (is_daily(rule) or (column and not scope.window)):
        return None
    with suppress(EditRefused):
        other = with_scope(rule, replace(scope, window=None if scope.window else Window(column or "")), contract)
        shape = shape_of(other) or shape_of(rule)
        return other if shape and shape.figure.kind in (Kind.BAD_ROWS, Kind.REPEATS) else None
    return None
