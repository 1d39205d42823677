"""Parsing SQL that will run on the engine that it was written for.

sqlglot parses in order to translate, so it writes many calls back in another form, and not always with the same
meaning: SQLite's `mod(7.5, 2)` becomes `7.5 % 2`, which drops the fraction. Here such calls stay as they are written.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, reduce
from inspect import signature
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.parser import Parser

# The planner looks for these, and any spelling of them means the same.
_RECOGNIZED: tuple[str, ...] = (
    "COUNT",
    "COUNT_IF",
    "COUNTIF",
    "SUM",
    "MIN",
    "MAX",
    "AVG",
    "NOW",
    "RANDOM",
    "UNNEST",
    "COALESCE",
)
# DuckDB's WITHIN GROUP is written back rightly only around calls that sqlglot knows.
_RECOGNIZED += ("PERCENTILE_CONT", "PERCENTILE_DISC")
# Parts that are written one after the other. No node of sqlglot's is meant for that, but this one renders so.
Phrase = exp.Opclass


def phrase(*parts: exp.Expr | str) -> exp.Expr:
    """Syntax that sqlglot has no node for. The guard still sees each expression in it."""
    nodes = [exp.Var(this=part) if isinstance(part, str) else part for part in parts]
    return reduce(lambda before, part: Phrase(this=before, expression=part), nodes)


@cache
def keeping_calls(parser: type[Parser], syntax: str) -> type[Parser]:
    """The parser, changed to leave alone each call that sqlglot would write back differently."""
    dialect = sqlglot.Dialect.get_or_raise(syntax)

    def builder(name: str, build: Callable[..., exp.Expr]) -> Callable[[list[Any]], exp.Expr]:
        def call(arguments: list[Any]) -> exp.Expr:
            written = exp.Anonymous(this=name, expressions=arguments)
            written.meta["built_in"] = True
            # A builder fails in many ways on arguments that it does not expect. The engine is the judge of those.
            with suppress(Exception):
                copies = [each.copy() for each in arguments]
                known = build(copies, dialect=dialect) if "dialect" in signature(build).parameters else build(copies)
                if known.sql(dialect) == written.sql(dialect) and not known.error_messages(copies):
                    return known
            return written

        return call

    functions = {
        name: build if name in _RECOGNIZED else builder(name, build) for name, build in parser.FUNCTIONS.items()
    }
    return type(parser.__name__, (parser,), {"FUNCTIONS": functions})
