"""Refusing users' SQL unless it is one read-only query.

What runs is serialized from the tree that is checked here, and each session checks that text again with
`Session.refusals`.
"""

import re

from sqlglot import exp

from studio.errors import StudioError
from studio.sources.sql.dialect import Dialect

_WRITES = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.NextValueFor, exp.Describe, exp.Summarize)


def guard(tree: exp.Expr, *dialects: Dialect, engine_known: bool = True) -> None:
    """Raises StudioError if the SQL does more than read tables, in any of the dialects.

    Until the engine is known, a table function that is merely unfamiliar to one of them passes.
    """
    for node in tree.walk():
        if isinstance(node, _WRITES):
            raise StudioError("The SQL may only read.")
        if isinstance(node, exp.Lock):
            raise StudioError("The SQL may only read, so it may not lock rows.")
        for dialect in dialects:
            if fault := _reach(node, dialect, engine_known) or dialect.refuses(node):
                raise StudioError(f"The SQL may not {fault.rstrip('.')}.")


def call_fault(name: str) -> str:
    return f"call `{name}`, which reaches beyond the data"


def _reach(node: exp.Expr, dialect: Dialect, engine_known: bool) -> str | None:
    if isinstance(node, exp.SessionParameter | exp.Parameter | exp.Placeholder):
        return "use parameters or the server's variables; write ${NAME} for a variable of the run"
    if isinstance(node, exp.Func):
        names = _names(node)
        if any(re.fullmatch(dialect.FORBIDDEN_FUNCTIONS, name) for name in names):
            return call_fault(names[0])
        allowed = dialect.TABLE_FUNCTIONS
        if engine_known and allowed is not None and _stands_for_table(node) and allowed.isdisjoint(names):
            return f"read from the function `{names[0]}`"
    elif isinstance(node, exp.Table) and node.name:
        for name in (node.name, f"{node.db}.{node.name}"):
            if re.fullmatch(dialect.FORBIDDEN_TABLES, name.lower(), re.DOTALL):
                return f"read `{name}`, which reaches beyond the data"
    return None


def _names(function: exp.Func) -> list[str]:
    anonymous = isinstance(function, exp.Anonymous | exp.AnonymousAggFunc)
    return [name.lower() for name in ([function.name] if anonymous else function.sql_names())]


def _stands_for_table(node: exp.Expr) -> bool:
    while isinstance(node.parent, exp.Dot):
        node = node.parent
    return node.arg_key == "this" and isinstance(node.parent, exp.Table | exp.Lateral | exp.TableFromRows)
