"""SQL written for one engine, prepared for another. sqlglot respells it; this settles what depends on the tables."""

import re
from collections.abc import Mapping
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify_columns import qualify_columns

from studio.engines import engine_with_syntax
from studio.errors import StudioError
from studio.sources import TableInfo, match_name
from studio.sources.sql.dialect import Dialect, identifier
from studio.verification.sql.engine_differences import Differences

_STAND_INS = {"integer": "int", "number": "decimal", "string": "text"}
_WIDE = ("bigint", "hugeint", "ubigint", "uhugeint")


def translate(tree: exp.Expr, syntax: str, dialect: Dialect, tables: Mapping[int, TableInfo]) -> None:
    """In place. `tables` has what is known of the tree's tables, by the `id` of their nodes."""
    _use_actual_names(tree, tables)
    written_for = engine_with_syntax(syntax)
    if written_for.like_escapes != dialect.engine.like_escapes:
        _keep_like_escapes(tree, written_for.like_escapes)
    if written_for.bare_numeric_is_exact:
        _keep_decimal_places(tree)
    if written_for.words_in_time_formats:
        _refuse_unknown_time_formats(tree, dialect)
    _annotate(tree, syntax, tables)
    columns = {column.name: column for table in tables.values() for column in table.columns}
    names = {table.alias_or_name.casefold() for table in tree.find_all(exp.Table)}
    Differences(written_for, dialect, columns, names).settle(tree)
    for division in reversed(list(tree.find_all(exp.Div))):
        if division.args.get("typed") and not sqlglot.Dialect.get_or_raise(dialect.sqlglot_name).TYPED_DIVISION:
            _keep_integer_division(division, dialect)


def _use_actual_names(tree: exp.Expr, tables: Mapping[int, TableInfo]) -> None:
    """Engines fold the case of bare names differently, so each name takes one quoted spelling."""
    columns = {column.name for table in tables.values() for column in table.columns}
    spelling = {name.casefold(): name for name in columns if match_name(name.upper(), columns) == name}
    spelling |= {
        table.name.casefold(): table.name for table in tables.values() if table.name.casefold() not in spelling
    }
    for node in tree.find_all(exp.Identifier):
        if isinstance(node.parent, exp.Table) and node.arg_key != "alias" and node.parent.db:
            continue
        if isinstance(node.parent, exp.Column) and node.arg_key == "table":
            named = (table.name for table in tables.values() if table.name.casefold() == node.name.casefold())
            actual = next(named, spelling.get(node.name.casefold()))
        else:
            actual = node.name if node.name in columns else spelling.get(node.name.casefold())
        if actual:
            node.replace(identifier(actual))


def _keep_like_escapes(tree: exp.Expr, escapes: bool) -> None:
    for like in list(tree.find_all(exp.Like, exp.ILike)):
        pattern = like.expression
        if isinstance(like.parent, exp.Escape) or not pattern.is_string or "\\" not in pattern.name:
            continue
        if escapes:
            like.replace(exp.Escape(this=like.copy(), expression=exp.Literal.string("\\")))
        else:
            pattern.replace(exp.Literal.string(pattern.name.replace("\\", "\\\\")))


def _keep_decimal_places(tree: exp.Expr) -> None:
    """A bare `numeric` keeps every digit in PostgreSQL, three decimal places in DuckDB and none elsewhere."""
    for cast in tree.find_all(exp.Cast):
        if cast.to.is_type("decimal") and not cast.to.expressions:
            cast.set("to", exp.DataType.build("DECIMAL(38, 10)"))


def _refuse_unknown_time_formats(tree: exp.Expr, dialect: Dialect) -> None:
    """sqlglot passes on the codes that it does not know, which would then be printed as they stand."""
    for call in tree.find_all(exp.TimeToStr, exp.StrToDate, exp.StrToTime):
        format_ = call.args.get("format")
        if format_ and format_.is_string and re.search(r'[A-SU-Za-z"]', re.sub(r"%-?\w", "", format_.name)):
            raise StudioError(
                f"A date format in this SQL cannot be translated for {dialect.name}. "
                "Use EXTRACT, or only YYYY, MM, DD, HH24, MI and SS."
            )


def _annotate(tree: exp.Expr, syntax: str, tables: Mapping[int, TableInfo]) -> None:
    """Types are found on a copy, since that takes rewriting every column's name."""
    nodes = list(tree.walk())
    for number, node in enumerate(nodes):
        node.meta["original"] = number
    copy = tree.copy()
    schema: dict[str, Any] = {}
    for node in list(copy.walk()):
        if isinstance(node, exp.Identifier):
            node.set("this", node.name.lower())
        elif isinstance(node, exp.Table) and (table := tables.get(id(nodes[node.meta["original"]]))):
            name = f"table{node.meta['original']}"
            schema[name] = {
                column.name.lower(): _type_of(column.type.name, column.type.logical) for column in table.columns
            }
            node.replace(exp.table_(name, alias=node.alias_or_name.lower()))
    try:
        known = sqlglot.schema.MappingSchema(schema, normalize=False)
        annotate_types(qualify_columns(copy, known, allow_partial_qualification=True), known, dialect=syntax)
    except sqlglot.errors.SqlglotError:
        return
    for node in copy.walk():
        if node.type and "original" in node.meta:
            nodes[node.meta["original"]].type = node.type


def _type_of(name: str, logical: str | None) -> str:
    if name in ("real", "double", "date", "timestamp", "timestamptz", "boolean"):
        return name
    return "bigint" if name in _WIDE else _STAND_INS.get(logical or "", "unknown")


def _keep_integer_division(division: exp.Div, dialect: Dialect) -> None:
    whole = [_is_whole(side) for side in (division.left, division.right)]
    if False in whole:
        division.set("typed", False)
    elif dialect.engine.int_div_takes_fractions:
        division.replace(exp.IntDiv(this=division.left, expression=division.right))
    elif None in whole:
        raise StudioError(
            f"`{division.sql()}` may divide whole numbers, which {dialect.name} does differently. Cast one side."
        )
    else:
        exact = exp.Sub(
            this=division.left.copy(), expression=exp.Mod(this=division.left, expression=division.right.copy())
        )
        quotient = exp.Div(this=exp.Paren(this=exact), expression=division.right)
        division.replace(exp.cast(quotient, "bigint", copy=False))


def _is_date(value: exp.Expr) -> bool:
    return isinstance(value, exp.CurrentDate) or value.is_type("date")


def _is_whole(side: exp.Expr) -> bool | None:
    """None when it is not known. In PostgreSQL a sum of bigints, an average and EXTRACT are decimals."""
    side = side.unnest()
    if isinstance(side, exp.Avg | exp.Extract) or (isinstance(side, exp.Sum) and side.this.is_type("bigint")):
        return False
    if isinstance(side, exp.Sub) and all(map(_is_date, side.iter_expressions())):
        return True
    if isinstance(side, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.IntDiv | exp.Coalesce | exp.Nullif | exp.Abs):
        parts = [_is_whole(part) for part in side.iter_expressions()]
        return False if False in parts else None if None in parts else True
    if side.type is None or side.is_type("unknown"):
        return None
    return side.is_type(*exp.DataType.INTEGER_TYPES)
