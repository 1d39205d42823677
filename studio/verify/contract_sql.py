"""SQL that someone wrote: placeholders filled, parsed, and held to one query that only reads."""

import re

import sqlglot
from sqlglot import exp

from studio.contract import measures as m
from studio.contract.variables import PLACEHOLDERS, resolve_variables
from studio.errors import StudioError
from studio.sources.engines import ENGINES, engine
from studio.verify.scope import Scope

_PLACEHOLDER = re.compile(r"\$?\{(" + "|".join(PLACEHOLDERS) + r")\}")
_WRITES = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Lock)
_REACHES_OUT = re.compile(r"pg_|lo_|dblink|read_|set_config|query|getenv|glob$|.*_scan$|.*_to_xml")


def parse_query(query: m.Query, scope: Scope) -> exp.Expr:
    dialect = scope.dialect
    written_in = engine(query.dialect).DIALECT if query.dialect in ENGINES else dialect

    def name(found: re.Match[str]) -> str:
        if found[1] in ("object", "table"):
            return written_in.render(written_in.table(scope.table.entry))
        if found[1] == "schema":
            return written_in.render(written_in.column(scope.table.entry.schema))
        if query.field is None:
            raise StudioError(f"{found[0]} stands for a column, so this rule belongs under one.")
        return written_in.render(written_in.column(scope.column(query.field).name))

    tree = _parse(_PLACEHOLDER.sub(name, resolve_variables(query.sql, scope.variables)), written_in.sqlglot_name)
    if not isinstance(tree, exp.Query):
        raise StudioError("A SQL rule must be one SELECT.")
    return tree


def parse_filter(where: str, dialect_name: str) -> exp.Expr:
    tree = _parse(where, dialect_name)
    if not isinstance(tree, exp.Condition):
        raise StudioError("The filter must be a condition, such as `created_at >= '2026-01-01'`.")
    return exp.paren(tree)


def _parse(sql: str, dialect_name: str) -> exp.Expr:
    try:
        statements = [tree for tree in sqlglot.parse(sql, dialect_name) if tree and not isinstance(tree, exp.Semicolon)]
    except sqlglot.errors.ParseError as error:
        near = f" near `{error.errors[0]['highlight']}`" if error.errors else ""
        raise StudioError(f"The SQL does not parse{near}.") from None
    except sqlglot.errors.TokenError:
        raise StudioError("The SQL does not parse: a quote is not closed.") from None
    if len(statements) != 1:
        raise StudioError("The SQL must be exactly one statement.")
    for node in statements[0].walk():
        if isinstance(node, _WRITES):
            raise StudioError("The SQL may only read.")
        if isinstance(node, exp.Func):
            function = (node.name if isinstance(node, exp.Anonymous) else node.sql_name()).lower()
            if _REACHES_OUT.match(function):
                raise StudioError(f"The SQL may not call `{function}`, which reaches beyond the data.")
    return statements[0]
