"""Decides when a scan is large or billed enough to ask first. A table of unknown size counts as large."""

from collections.abc import Sequence

from studio.contract import wording
from studio.errors import StudioError
from studio.sources import Source, TableEntry

LARGE = 5_000_000
VERY_LARGE = 20_000_000


class CostlyScan(StudioError):
    """No row has been read yet. The message says what would be."""


def reason_to_ask(source: Source, listing: Sequence[TableEntry], table: str, counted: int | None = None) -> str | None:
    """Why no query on the table may run unasked, or None if one may.

    `listing` is the source's, and `counted` the table's rows by an earlier run without a filter.
    """
    if source.billed:
        return "Queries here are billed"
    name = table.casefold()
    named = [entry for entry in listing if name in (entry.name.casefold(), f"{entry.schema}.{entry.name}".casefold())]
    # What is not listed is a partition of a table that is, or a single file under another name.
    entries = named or [entry for entry in listing if entry.kind != "view"]
    # A view's few rows may be worked out from many.
    sizes = [
        counted if entry.size_in_rows is None and entry.kind != "view" else entry.size_in_rows for entry in entries
    ]
    if any(size is not None and size > LARGE for size in sizes or [counted]):
        return "This table is large"
    return "This table's size is unknown" if None in (sizes or [counted]) else None


def stop_if_costly(source: Source, entries: Sequence[TableEntry]) -> None:
    unsized = [entry.name for entry in entries if entry.size_in_rows is None]
    # The tables of one SQLite file each give its whole size.
    stored = {(entry.stored_bytes, entry.size_in_rows or 0) for entry in entries if entry.estimated_rows is None}
    rows = sum(entry.estimated_rows or 0 for entry in entries)
    if rows + sum(size for _, size in stored) < VERY_LARGE and not unsized and not source.billed:
        return
    tables = entries[0].name if len(entries) == 1 else wording.count(len(entries), "table")
    size = f" ({'at least' if stored else 'about'} {rows:,} rows)" if rows else ""
    more = f" and {len(unsized) - 3} more" * (len(unsized) > 3)
    unknown = f" The size of {', '.join(unsized[:3])}{more} is unknown." if unsized else ""
    billed = f" {source.label} bills for what is read." if source.billed else ""
    raise CostlyScan(
        f"Suggesting rules from the data reads every row of {tables}{size}, several times over.{unknown}{billed}"
    )
