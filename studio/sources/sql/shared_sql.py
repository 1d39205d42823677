"""Pieces of SQL that several engines spell alike."""

import json
from collections.abc import Callable, Collection

from sqlglot import exp

from studio.contract.types.type_names import SqlType

# For engines with no function that names a JSON value's kind. `{}` is the value, written out as JSON.
JSON_KIND_BY_FIRST_CHARACTER = (
    "CASE SUBSTRING({0}, 1, 1) WHEN '{{' THEN 'object' WHEN '[' THEN 'array' WHEN '\"' THEN 'string' "
    "WHEN 't' THEN 'boolean' WHEN 'f' THEN 'boolean' WHEN 'n' THEN 'null' "
    "ELSE CASE WHEN {0} IS NOT NULL THEN 'number' END END"
)


def boolean_text(value: exp.Expr, type_: SqlType | None) -> exp.Expr:
    """`true` and `false`, where booleans are stored as 1 and 0. A value of another type stays as it is."""
    if type_ is None or type_.name != "boolean":
        return value
    return exp.case(value.copy()).when("1", "'true'").when("0", "'false'").else_(exp.cast(value, "text"))


def json_path(key: str) -> exp.Expr:
    return exp.Literal.string("$." + json.dumps(key, ensure_ascii=False))


def qualified_call(node: exp.Expr, built_in: Collection[str] = ()) -> str | None:
    """A function in a schema is someone's own code, which may do anything. `built_in` are prefixes that are not."""
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Func) and node.this.sql().lower() not in built_in:
        return f"call a function of `{node.this.sql()}`, since it may reach beyond the data"
    return None


def uncorrelate_lookups(query: exp.Expr, as_key: Callable[[exp.Expr], exp.Expr] = lambda value: value) -> None:
    """In place: a relationship's EXISTS becomes an IN.

    SQLite and MySQL scan the parent again for each row unless an index fits, but build a lookup table for an IN.
    """
    for exists in list(query.find_all(exp.Exists)):
        select = exists.this
        if not (pairs := _key_pairs(select)):
            continue
        theirs, ours = [as_key(pair.left) for pair in pairs], [as_key(pair.right) for pair in pairs]
        keys = exp.select(*theirs).from_(select.args["from_"].this)
        keys.where(*(key.is_(exp.null()).not_() for key in theirs), copy=False)
        found = exp.In(this=exp.Tuple(expressions=ours) if len(ours) > 1 else ours[0], query=exp.Subquery(this=keys))
        exists.replace(exp.Paren(this=exp.and_(*(key.is_(exp.null()).not_() for key in ours), found)))


def _key_pairs(select: exp.Expr) -> list[exp.EQ]:
    """Of `SELECT 1 FROM t AS parent WHERE parent.a = other.a AND …`. Empty for any other query."""
    if {key for key, value in select.args.items() if value} != {"expressions", "from_", "where"}:
        return []
    alias, condition = select.args["from_"].this.alias, select.args["where"].this
    parts = list(condition.flatten()) if isinstance(condition, exp.And) else [condition]
    pairs = [
        part
        for part in parts
        if isinstance(part, exp.EQ)
        and {column.table for column in part.left.find_all(exp.Column)} == {alias}
        and {column.table for column in part.right.find_all(exp.Column)}.isdisjoint((alias, ""))
    ]
    plain = alias.startswith("parent") and select.expressions[0].is_number
    return pairs if plain and len(pairs) == len(parts) else []
