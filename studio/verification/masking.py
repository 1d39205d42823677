"""Which of a table's values may be shown without being asked for."""

from studio.contract import Contract

MASK = "•••"


def is_open(contract: Contract, table: str, column: str) -> bool:
    """Nobody has classified a column that the contract does not list, so it may hold anything."""
    listed = [c for each in contract.tables if each.physical_name == table for c in each.columns]
    same = [c for c in listed if c.physical_name == column] or [
        c for c in listed if c.physical_name.casefold() == column.casefold()
    ]
    return bool(same) and not any(each.is_personal for each in same)
