"""A second check of users' SQL: its final text, against the server's own catalog of functions."""

import re
from collections.abc import Iterator, Sequence

from studio.sources.adapters.postgres.catalog import Ask, texts
from studio.sources.adapters.postgres.dialect import DIALECT
from studio.sources.sql.guard import call_fault

_TOKEN = re.compile(
    r"""[eE]'(?:[^'\\]|\\.|'')*+'(?!\s*')|(?P<odd>[eE]'|[uU]&"|--|/\*|[;$\x00])|'[^']*'|(?:"[^"]*")+"""
    r"|(?:[A-Za-z_]|[^\x00-\x7f])(?:[\w$]|[^\x00-\x7f])*|\S",
    re.DOTALL,
)
_VOLATILE_BUT_HARMLESS = (
    "random|random_normal|clock_timestamp|timeofday|gen_random_uuid|system|bernoulli|pg_sleep|pg_sleep_for"
    "|pg_(total_)?relation_size|pg_table_size|pg_indexes_size"
)
_UNSAFE = f"""
    SELECT proname, bool_or(pronargs >= 1 AND pronargs - pronargdefaults <= 1) FROM pg_catalog.pg_proc
    WHERE proname = ANY({{}}::name[]) AND provolatile = 'v' AND prorettype <> 'trigger'::regtype
        AND NOT (pronamespace = 'pg_catalog'::regnamespace AND proname ~ '^({_VOLATILE_BUT_HARMLESS})$')
    GROUP BY proname"""


def refusals(ask: Ask, statements: Sequence[str]) -> dict[str, str]:
    calls = {sql: set(_calls(sql)) for sql in statements}
    names = {name for found in calls.values() for name, _ in found}
    takes_one = {row[0]: row[1] for row in ask(_UNSAFE.format(texts(sorted(names))))} if names else {}
    refused = {}
    for sql, found in calls.items():
        if any(token["odd"] for token in _TOKEN.finditer(sql)):
            refused[sql] = "The SQL must be exactly one statement, with plain names."
        for name, with_brackets in sorted(found):
            if re.fullmatch(DIALECT.FORBIDDEN_FUNCTIONS, name) and (with_brackets or _could_be_called(name)):
                refused[sql] = f"The SQL may not {call_fault(name)}."
            elif name in takes_one and (with_brackets or takes_one[name]):
                advice = "If it only reads tables, its owner can declare it STABLE."
                refused[sql] = f"The SQL may not call `{name}`, which is VOLATILE and so may do anything. {advice}"
    return refused


def _calls(sql: str) -> Iterator[tuple[str, bool]]:
    """Each name that may be a function's, and whether brackets follow. PostgreSQL reads `(x).f` as `f(x)`."""
    tokens = ["", *(found[0] for found in _TOKEN.finditer(sql)), ""]
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if (after == "(" or before == ".") and re.fullmatch(r'".*"|[^\x00-@\[-^`{-\x7f][^\']*', token, re.DOTALL):
            # The server folds only ASCII letters, and keeps 63 bytes of a name.
            name = token[1:-1].replace('""', '"').encode() if token[0] == '"' else token.encode().lower()
            yield name[:63].decode(errors="ignore"), after == "("


def _could_be_called(name: str) -> bool:
    """False for what is far more likely a column or a system table. Volatile functions are caught in any case."""
    system_table = name.startswith("pg_") and not re.fullmatch(DIALECT.FORBIDDEN_TABLES, name)
    return not system_table and not name.startswith(("lo_", "txid_"))
