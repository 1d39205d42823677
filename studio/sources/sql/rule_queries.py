"""Reading the SQL that a contract holds: placeholders, variables and syntax. Needs no database."""

import logging
import re
from collections.abc import Callable, Mapping
from contextlib import suppress

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from studio.contract.variables import PLACEHOLDERS, VARIABLE, resolve_variables
from studio.engines import engine_named, engine_with_syntax
from studio.errors import StudioError
from studio.sources.adapters import dialect_of
from studio.sources.sql.dialect import identifier
from studio.sources.sql.guard import guard

# sqlglot logs a warning for syntax that it does not know, which is refused here with a message of our own.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

Names = Mapping[str, str]  # by placeholder: object, schema, and for a rule under a column, property
_PLACEHOLDER = r"\$?\{(" + "|".join(PLACEHOLDERS) + r")\}"
_SAME_AS = {"table": "object", "column": "property"}
_MARK = re.compile("_studio([0-9]+)_")
_ESCAPED_TEXTS = (TokenType.STRING, TokenType.NATIONAL_STRING, TokenType.UNICODE_STRING)
_RAW_TEXTS = (TokenType.BYTE_STRING, TokenType.HEREDOC_STRING, TokenType.RAW_STRING)
_LONGEST = 1_000_000


def check_query(sql: str, dialect: str | None, has_column: bool) -> None:
    """Raises StudioError unless a rule's SQL is one query that only reads."""
    read_unbound(sql, dialect, {"object": "t", "schema": "s", **({"property": "c"} if has_column else {})})


def read_unbound(sql: str, server_type: str | None, names: Names) -> exp.Query:
    """With stand-ins for its variables, and in any common dialect if the server type settles none."""
    own = engine_named(server_type).sqlglot_name
    dialects = [each for name in ([server_type] if own else ["postgres", "duckdb"]) if (each := dialect_of(name))]
    faults: list[StudioError] = []
    for syntax in [own] if own else ["postgres", "duckdb", "mysql", "tsql"]:
        # A variable may stand for a number or for a name.
        for stand_in in ("1", "x") if VARIABLE.search(sql) else ("",):
            variables = {found[1]: stand_in for found in VARIABLE.finditer(sql) if found[2] is None}
            try:
                tree = read_query(sql, syntax, names, names, variables)
            except StudioError as fault:
                faults.append(fault)
            else:
                guard(tree, *dialects, engine_known=own is not None)
                return tree
    raise faults[0]


def read_query(
    sql: str, syntax: str, names: Names, in_text: Names, variables: Mapping[str, str], to_translate: bool = False
) -> exp.Query:
    """Not yet guarded. Placeholders become `names` as quoted names, and `in_text` inside string literals."""
    tree = parse_statement(_filled(sql, syntax, names, in_text, variables), syntax, to_translate)
    if isinstance(tree, exp.Values):
        tree = exp.select("*").from_(exp.Subquery(this=tree, alias=exp.TableAlias(this=identifier("answer"))))
    if isinstance(tree, exp.DML | exp.DDL | exp.Drop | exp.Alter | exp.TruncateTable):
        raise StudioError("The SQL may only read: a SQL rule must be one SELECT.")
    if not isinstance(tree, exp.Query):
        raise StudioError("A SQL rule must be one SELECT.")
    return tree


def parse_statement(sql: str, syntax: str, to_translate: bool = False) -> exp.Expr:
    """Unless it is `to_translate`, the tree is fit only for the engine whose syntax it is."""
    if len(sql) > _LONGEST:
        raise StudioError(f"The SQL is longer than {_LONGEST:,} characters.")
    own = None if to_translate else dialect_of(engine_with_syntax(syntax).name)
    try:
        trees = own.parse(sql) if own else sqlglot.parse(sql, syntax)
        statements = [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]
    except sqlglot.errors.ParseError as error:
        near = f" near `{error.errors[0]['highlight'][:80]}`" if error.errors else ""
        raise StudioError(f"The SQL does not parse{near}.") from None
    except sqlglot.errors.TokenError:
        raise StudioError("The SQL does not parse: a quote or a comment is not closed.") from None
    except RecursionError:
        raise StudioError("The SQL is nested too deeply.") from None
    if len(statements) != 1:
        raise StudioError("The SQL must be exactly one statement.")
    return statements[0]


def _filled(sql: str, syntax: str, names: Names, in_text: Names, variables: Mapping[str, str]) -> str:
    """Each placeholder and variable is first made a word, so that the tokens show what it stands in."""
    holes: list[re.Match[str]] = []

    def mark(found: re.Match[str]) -> str:
        holes.append(found)
        return f"_studio{len(holes) - 1}_"

    marked = re.sub(f"{_PLACEHOLDER}|{VARIABLE.pattern}", mark, sql)
    tokens: list[Token] = []
    with suppress(sqlglot.errors.TokenError):  # parsing reports it
        tokens = sqlglot.tokenize(marked, syntax) if holes else []

    def hole(mark: re.Match[str]) -> re.Match[str]:
        return holes[int(mark[1])] if int(mark[1]) < len(holes) else mark

    def values(text: str, chosen: Names, escape: Callable[[str], str] = str) -> str:
        return _MARK.sub(lambda mark: escape(_value(hole(mark), chosen, variables)), text)

    def quoted(name: str) -> str:
        return identifier(name).sql(syntax)

    pieces, position = [], 0
    for index, token in enumerate(tokens):
        if not _MARK.search(written := marked[token.start : token.end + 1]):
            continue
        before, after = (tokens[i].token_type if 0 <= i < len(tokens) else None for i in (index - 1, index + 1))
        if token.token_type in _ESCAPED_TEXTS:
            written = values(written, in_text, lambda text: exp.Literal.string(text).sql(syntax)[1:-1])
        elif token.token_type in _RAW_TEXTS:
            written = exp.Literal.string(values(token.text, in_text)).sql(syntax)
        elif token.token_type is TokenType.IDENTIFIER or any(hole(mark)[1] for mark in _MARK.finditer(written)):
            whole = _MARK.fullmatch(token.text)
            is_table = whole and hole(whole)[1] in ("object", "table")
            written = quoted(values(token.text, names))
            # With its schema, so that a CTE of the same name cannot stand in for the table.
            if is_table and before not in (TokenType.DOT, TokenType.ALIAS) and after is not TokenType.DOT:
                written = f"{quoted(names['schema'])}.{written}" if names["schema"] else written
        else:
            written = values(written, names)
        pieces += [marked[position : token.start], written]
        position = token.end + 1
    return "".join((*pieces, marked[position:]))


def _value(hole: re.Match[str], names: Names, variables: Mapping[str, str]) -> str:
    if hole[1] not in PLACEHOLDERS:
        return resolve_variables(hole[0], variables)
    if (name := names.get(_SAME_AS.get(hole[1], hole[1]))) is None:
        raise StudioError(f"{hole[0]} stands for a column, so this rule belongs under one.")
    return name
