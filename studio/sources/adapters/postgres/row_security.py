"""Whether row-level security hid rows from a statement.

The server is asked: with `row_security` off, it refuses a query to which a policy would apply, whether for the role
itself or for the owner of a view or function.
"""

from collections.abc import Callable, Sequence

from studio.sources.adapters.postgres.catalog import Ask
from studio.sources.adapters.postgres.changes import Read, readable
from studio.sources.adapters.postgres.connection import Denied
from studio.sources.source import HiddenRows


def hidden_rows(
    ask: Ask, sql: str, read: Sequence[Read], read_again: Callable[[], Sequence[Read]] | None
) -> HiddenRows | None:
    """For a statement that has run. `read_again` tells what the last one that was asked has read.

    It is None when `read` may hold tables that the statement did not read.
    """
    secured = {each.name for each in read if each.has_policies}
    if not secured:
        return None
    if not _is_refused(ask, f"EXPLAIN {sql}"):
        # What a function reads is not in the plan, and shows only when it runs.
        in_plan = {each.name for each in read_again()} if read_again else set()
        if secured <= in_plan or not _is_refused(ask, sql):
            return None
    found = readable(ask, [each.name for each in read if each.has_policies or each.is_view])
    tables = [each for each in found if each.policies_apply]
    if len(tables) < len(secured):
        # The others show only through a view.
        tables += [each for each in found if each.kind == "v" and _is_refused(ask, f"EXPLAIN SELECT FROM {each.sql}")]
    if not read_again:
        tables = [each for each in tables if each.name in sql]
    empty = [each.name for each in tables if not ask(f"SELECT 1 FROM {each.sql} LIMIT 1")]
    return HiddenRows(
        tuple(empty or [each.name for each in tables] or sorted(name for _, name in secured)), bool(empty)
    )


def _is_refused(ask: Ask, sql: str) -> bool:
    try:
        ask(f"SET LOCAL row_security = off; {sql}")
    except Denied:
        return True
    return False
