"""How a transaction begins: read-only, within the role's own limits, and with no setting that outlasts it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from studio.sources.adapters.postgres.catalog import schema_named, text
from studio.sources.source import LOCK_TIMEOUT, Row, Settings

_LONGEST_SETTING = 2**31 - 1
_IDLE_MARGIN = 600
_FIXED = {
    "DateStyle": "'ISO'",
    "standard_conforming_strings": "on",
    "extra_float_digits": "1",
    # Compiling costs more than it saves on one scan.
    "jit": "off",
}
_SERVER = """SELECT {schema}, current_setting('TimeZone'), pg_backend_pid(),
    current_setting('server_version_num')::int >= 140000 AND version() !~* 'visual c|mingw|windows',
    has_table_privilege('pg_catalog.pg_locks', 'SELECT') AND has_function_privilege('pg_lock_status()', 'EXECUTE'),
    (SELECT json_object_agg(name, setting::bigint) FROM pg_settings WHERE name IN (
        'statement_timeout', 'lock_timeout', 'idle_in_transaction_session_timeout', 'deadlock_timeout')
        OR name = 'work_mem' AND source <> 'default')"""


@dataclass(frozen=True)
class Setup:
    schema: str
    timezone: str
    timeout: float
    lock_limit: float
    lock_turn: float
    sees_locks: bool
    # Behind a pooler, or under a limit on idle transactions: use one connection, and never leave it waiting.
    frugal: bool
    statements: str  # to follow BEGIN; none of them takes a snapshot


def read_setup(ask: Callable[[str], list[Row]], settings: Settings, announced_pid: int) -> Setup:
    named = schema_named(settings.schema) if settings.schema else "current_schema()"
    schema, zone, pid, can_watch_client, sees_locks, given = ask(_SERVER.format(schema=named))[0]

    def within(name: str, seconds: float) -> float:
        """The administrator's limit where it is the tighter one. Zero means that none is set."""
        return min(given[name] / 1000 or seconds, seconds)

    timeout = settings.timeout or within("statement_timeout", settings.seconds)
    lock_limit = within("lock_timeout", min(timeout / 2, LOCK_TIMEOUT))
    # One connection may sit idle for as long as the other's statement runs.
    idle = within("idle_in_transaction_session_timeout", timeout + _IDLE_MARGIN)
    # Locks are awaited in short turns, so that a load that wants what we hold is never ended as a deadlock.
    turn = min(lock_limit, given["deadlock_timeout"] / 2000)

    def local() -> Iterator[tuple[str, object]]:
        for name, seconds in {"statement": timeout, "lock": turn, "idle_in_transaction_session": idle}.items():
            yield f"{name}_timeout", round(min(max(seconds * 1000, 1), _LONGEST_SETTING))
        yield from _FIXED.items()
        if "work_mem" not in given:
            yield "work_mem", "'64MB'"  # hashing beats sorting on disk
        if can_watch_client:
            yield "client_connection_check_interval", "'1s'"  # the server ends a statement whose client has died
        if settings.timezone:
            yield "TimeZone", text(settings.timezone)

    statements = [f"SET LOCAL {name} = {value}" for name, value in local()]
    # A pooler announces a process id of its own making.
    frugal = pid != announced_pid or idle < timeout + _IDLE_MARGIN
    return Setup(
        schema or "public",
        settings.timezone or zone,
        timeout,
        lock_limit,
        turn,
        sees_locks,
        frugal,
        "; ".join(statements),
    )


def search_path(schema: str) -> str:
    """The rest of the path stays, for the functions and types of extensions."""
    path = f"concat_ws(', ', quote_ident({text(schema)}), NULLIF(current_setting('search_path'), ''))"
    return f"SELECT set_config('search_path', {path}, true)"
