"""Locking a contract's tables on MySQL before its snapshot is taken.

A snapshot that is older than a RENAME sees the new table half loaded, and gives no error. Any read of a table holds
off RENAME, TRUNCATE and ALTER until the transaction ends, so a query of no rows locks them all first.
"""

from collections.abc import Callable, Iterable

from studio.errors import QueryFailed
from studio.sources.source import Locked

_MOST_IN_A_QUERY = 200


class TableLocks:
    """Tables are named in SQL, with their database."""

    def __init__(self, send: Callable[[str], object]) -> None:
        self._send = send
        self._tried: set[str] = set()
        self.held: list[str] = []
        self.busy: list[str] = []  # another session kept them past the lock limit
        self.rows_were_read = False

    def hold(self, tables: Iterable[str]) -> bool:
        """Returns whether the transaction began anew, which lets a change slip in after what it had read."""
        if not (new := [table for table in dict.fromkeys(tables) if table not in self._tried]):
            return False
        self._tried.update(new)
        if self.rows_were_read:
            self.held += filter(self.is_there, new)
            return False
        try:
            self._begin_with([*self.held, *new])
        except QueryFailed as failure:
            if not failure.own_fault and not isinstance(failure, Locked):
                raise
            if isinstance(failure, Locked) and len(new) == 1:
                self.busy += new
            new = [table for table in new if table not in self.busy and self.is_there(table)]
            self._begin_with([*self.held, *new])
        self.held += new
        return True

    def is_there(self, table: str) -> bool:
        """Waits for a change of the table that is under way."""
        try:
            self._read_nothing([table])
        except Locked:
            self.busy.append(table)
        except QueryFailed as failure:
            if not failure.own_fault:
                raise
        else:
            return True
        return False

    def _begin_with(self, tables: list[str]) -> None:
        # In MySQL 8, reading the catalog has already taken a snapshot.
        self._send("ROLLBACK")
        for start in range(0, len(tables), _MOST_IN_A_QUERY):
            self._read_nothing(tables[start : start + _MOST_IN_A_QUERY])

    def _read_nothing(self, tables: list[str]) -> None:
        self._send(" UNION ALL ".join(f"SELECT 1 FROM {table} WHERE FALSE" for table in tables))
