"""Guessing which column says when a row arrived."""

import re
from collections.abc import Mapping

from studio.contract import measures as m
from studio.contract.model import Contract
from studio.contract.tables import Column
from studio.contract.types.type_names import parse_type

DATED = ("date", "timestamp")
_ARRIVAL = re.compile(r"creat|insert|load|ingest|event|occur|receiv|record|order|placed|^(ts|time|timestamp|day|date)$")
_OTHER_MOMENT = re.compile(r"updat|modif|delet|expir|birth|due|until|valid_?to|(^|_)end|ship|clos|cancel")


def time_columns(contract: Contract, name: str, nullable: Mapping[str, bool] | None = None) -> tuple[str, ...]:
    """The likeliest first. `nullable` has the database's date and timestamp columns; without it, the contract's do."""
    table = contract.table(name)
    columns = table.columns if table else ()
    if nullable is None:
        nullable = {c.physical_name: not c.settings.get("required") for c in columns if c.logical_type in DATED}
    levels = (rule.measure for rule in contract.rules if rule.table == name)
    fresh = {level.field.column.casefold() for level in levels if isinstance(level, m.Freshness | m.Due)}
    partitions = {column.physical_name.casefold() for column in columns if column.settings.get("partitioned")}

    def unlikeliness(column: str) -> tuple[bool, ...]:
        folded = column.casefold()
        marks = folded not in fresh, folded not in partitions, not _ARRIVAL.search(folded)
        return not may_tell_arrival(column), *marks, nullable[column]

    return tuple(sorted(nullable, key=unlikeliness))


def holds_times(column: Column, dialect: str | None) -> bool:
    """Whether the contract says so: by either type, or by the format of its text."""
    types = column.logical_type, parse_type(column.physical_type or "", dialect).logical
    return any(each in DATED for each in types) or column.options.get("format") in ("date", "date-time")


def may_tell_arrival(column: str) -> bool:
    return _OTHER_MOMENT.search(column.casefold()) is None
