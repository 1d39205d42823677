"""Quotes SQL names only where they need it, and makes unique identifiers."""

import re
from collections.abc import Iterable

from studio.engines import engine_named

_PLAIN = re.compile(r"[a-z_][a-z0-9_]*")
# Words that some engine refuses as a bare name. One list, so that a name is written alike for all of them.
_RESERVED_WORDS = """
    account all alter analyse analyze and anti any array as asc asof asymmetric at authorization between binary both by
    case cast check collate collation column concurrently connect connection constraint contains create cross cube
    current current_catalog current_date current_role current_schema current_time current_timestamp current_user
    database default deferrable define delete desc describe distinct do drop else end enum escape except exclude exists
    extract false fetch following for foreign freeze from full glob grant group grouping groups hash having if ignore
    ilike in increment initially inner insert intersect interval into is isnull issue join lambda lateral leading left
    like limit localtime localtimestamp lookup merge minus natural new no not notnull null nulls of offset on only or
    order organization outer over overlaps partition pivot placing positional preceding primary qualify range recursive
    references regexp respect returning revoke right rlike rollup row rows sample schema select semi session_user set
    show similar some start struct summarize symmetric system_user table tablesample then to trailing trigger true
    try_cast unbounded union unique unnest unpivot update user using values variadic verbose view when whenever where
    window with within
"""
RESERVED = frozenset(_RESERVED_WORDS.split())


def needs_quotes(name: str, dialect: str | None = None) -> bool:
    folded = name.lower() if engine_named(dialect).folds_names == "upper" and name.isupper() else name
    return not _PLAIN.fullmatch(folded) or folded in RESERVED


def sql_name(name: str, dialect: str | None = None) -> str:
    if not needs_quotes(name, dialect):
        return name
    engine = engine_named(dialect)
    return engine.quoted_name(engine.stored_name(name) if _PLAIN.fullmatch(name) else name)


def with_column_named(sql: str, name: str, dialect: str | None) -> str:
    """Other engines put a one-word name for `{property}` without quotes, so one that needs them is written out."""
    # A name in capitals is as likely to be one that the engine folds, and only the placeholder finds that.
    if not (re.fullmatch(r"\w+", name) and needs_quotes(name.lower() if name.isupper() else name, dialect)):
        return sql
    return re.sub(r"('[^']*')|\{property\}", lambda found: found[1] or sql_name(name, dialect), sql)


def unique_name(name: str, taken: set[str]) -> str:
    """Returns the name, numbered if it is taken, and adds it to `taken`."""
    free, number = name, 1
    while free.casefold() in taken:
        number += 1
        free = f"{name}_{number}"
    taken.add(free.casefold())
    return free


def identifiers(names: Iterable[str], fine: str = "[A-Za-z_][A-Za-z0-9_]*") -> dict[str, str]:
    """For each name, a distinct one of ASCII letters, digits and underscores. Those that match `fine` stay."""
    made = {name: name for name in names}
    taken = {name.casefold() for name in made}
    for name in made:
        if not re.fullmatch(fine, name):
            plain = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_") or "unnamed"
            made[name] = unique_name(f"_{plain}" if plain[0].isdigit() else plain, taken)
    return made
