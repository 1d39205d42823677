"""What reading the rows would take, for the choice before a very large or billed scan."""

from collections.abc import Sequence

from studio.contract import wording
from studio.errors import StudioError
from studio.sources import Source, TableEntry

VERY_LARGE = 20_000_000


class CostlyScan(StudioError):
    """No row has been read yet. The message says what would be."""


def stop_if_costly(source: Source, entries: Sequence[TableEntry]) -> None:
    rows = sum(entry.estimated_rows or 0 for entry in entries)
    if rows < VERY_LARGE and not source.billed:
        return
    tables = entries[0].name if len(entries) == 1 else wording.count(len(entries), "table")
    known = all(entry.estimated_rows for entry in entries)
    size = f" ({'about' if known else 'at least'} {rows:,} rows)" if rows else ""
    billed = f" {source.label} bills for what is read." if source.billed else ""
    raise CostlyScan(f"Suggesting rules from the data reads every row of {tables}{size}, several times over.{billed}")
