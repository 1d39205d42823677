"""Finds the header among the first rows of a CSV file."""

import re
from collections.abc import Sequence

Row = tuple[str, ...]
_VALUES = re.compile(
    r"(?P<number>[-+]?[0-9]+([.,][0-9]+)?)|(?P<date>[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}([ T].*)?)"
    r"|(?P<email>[^@\s]+@[^@\s]+\.\w+)"
)


def header_index(rows: Sequence[Row], wanted: set[str]) -> int | None:
    """The row with the contract's names, else the first wide one that is no title. None if all rows are empty."""
    filled = [sum(map(bool, row)) for row in rows]
    most = max(filled, default=0)
    # A data frame's index has no heading, and counts all the same.
    indexed = [len(row) == most == 2 and not row[0] and bool(row[1]) for row in rows]
    wide = [index for index, cells in enumerate(filled) if cells * 2 > most or indexed[index]]
    for index in wide:
        if known(rows[index], wanted) * 2 > min(len(wanted), filled[index]):
            return index
    while len(wide) > 2 and _is_title(rows, wide):
        del wide[0]
    return next(iter(wide), None)


def known(names: Row, wanted: set[str]) -> int:
    return sum(name.casefold() in wanted for name in names)


def is_data(row: Row, below: Row) -> bool:
    """Whether a row holds values like those below it. Years, sizes and question numbers are headings all the same."""
    kinds = [(_kind(cell), _kind(other)) for cell, other in zip(row, below, strict=False) if cell and other]
    values = [cell for cell in row if _kind(cell)]
    if not any(kind for kind, _ in kinds) or any(kind != other for kind, other in kinds):
        return False
    if not all(value.isdecimal() and len(value) <= 4 for value in values):
        return True
    numbers = list(map(int, values))
    counts_up = numbers == sorted(set(numbers)) and (len(numbers) > 2 or numbers[-1] - numbers[0] == 1)
    return not (counts_up or numbers == [0] or all(1900 <= number <= 2100 for number in numbers))


def _is_title(rows: Sequence[Row], wide: list[int]) -> bool:
    """A comment, a row set apart from the table, or one narrower than it, above a full row of words."""
    row, following, *rest = (rows[index] for index in wide)
    if not all(following) or any(map(_kind, following)):
        return False
    set_apart = wide[1] > wide[0] + 1 and wide[2] == wide[1] + 1
    if (set_apart or row[0].startswith("# ")) and any(map(_kind, rest[0])):
        return True
    width = max(index for index, cell in enumerate(row, 1) if cell)
    return bool(row[0]) and width < len(following) and all(any(other[width:]) for other in rest)


def _kind(cell: str) -> str | None:
    found = _VALUES.fullmatch(cell)
    return found.lastgroup if found else None
