"""Suggests rules from the database's declared constraints."""

import re
from collections.abc import Iterator
from decimal import Decimal

import sqlglot
from sqlglot import exp

from studio.contract import Spelling
from studio.contract import measures as m
from studio.contract.types.value_formats import NUMBER_TYPES
from studio.drafts.descriptions import FILLED
from studio.drafts.suggested_rules import Candidate, DraftedTable, are, propose
from studio.sources import ColumnInfo, TableInfo

_SIGNS: dict[type[exp.Expr], m.Comparison] = {exp.GTE: ">=", exp.GT: ">", exp.LTE: "<=", exp.LT: "<"}
_MIRRORED: dict[type[exp.Expr], type[exp.Expr]] = {exp.GTE: exp.LTE, exp.GT: exp.LT, exp.LTE: exp.GTE, exp.LT: exp.GT}
# Patterns that every engine reads as ECMA-262 does.
_PORTABLE_PATTERN = re.compile(r"(?:\\[^0-9A-Za-z]|\\d|\[(?![:=.])|\((?!\?)|[^\\\[(])*")
_BREAKS = ("breaks what the database declares", "break what the database declares")


def declared(subject: DraftedTable, catalog_dialect: str) -> Iterator[Candidate]:
    table, constraints = subject.table, subject.constraints

    def state(measure: m.Measure, about: str, promise: str, reason: str, fault: tuple[str, str] = _BREAKS) -> Candidate:
        return propose(subject.rule(measure, about, promise), "catalog", "high", reason, fault)

    def fields(names: tuple[str, ...]) -> tuple[m.Field, ...]:
        return tuple(map(m.Field, names))

    if constraints.primary_key:
        key = m.Duplicates(fields(constraints.primary_key))
        rule = subject.rule(key, "unique", "No two rows share the key.", spelling=Spelling.PRIMARY_KEY)
        yield propose(rule, "catalog", "high", "The primary key.", _BREAKS)
    for column in table.columns:
        field = m.Field(column.name)
        if not column.nullable:
            yield state(m.Nulls(field), "nulls", FILLED, "Declared NOT NULL.", are("null"))
        if column.labels:
            rule = subject.rule(m.Invalid(field, m.value_list(column.labels)), "values", "Is one of the listed values.")
            yield propose(rule, "catalog", "high", "The labels of its enum.", _BREAKS, listed=column.labels)
        if column.type.name in ("varchar", "char") and column.type.parameters and column.type.parameters[0] > 0:
            longest = m.Size(field, "characters", "<=", column.type.parameters[0])
            yield state(longest, "max_length", "Fits its declared length.", f"Declared {column.type_name}.")
    for names in constraints.unique:
        yield state(m.Duplicates(fields(names)), "unique", "No two rows share these values.", "Declared unique.")
    for foreign in constraints.foreign_keys:
        orphans = m.Orphans(fields(foreign.columns), foreign.parent, foreign.parent_columns, foreign.parent_schema)
        yield state(orphans, "exists", f"Exists in {foreign.parent}.", "A foreign key.")
    for check in constraints.checks:
        yield from _check(subject, check, catalog_dialect)


def _check(subject: DraftedTable, check: str, dialect: str) -> Iterator[Candidate]:
    """Each part of a CHECK becomes a native rule if it is one, and a SQL rule if not."""
    try:
        condition = sqlglot.parse_one(check, dialect)
    except sqlglot.errors.SqlglotError:
        return
    tidy = condition.transform(lambda node: _without_needless_casts(node, subject.table)).unnest()
    for part in tidy.flatten() if isinstance(tidy, exp.And) else [tidy]:
        text = part.sql(dialect)
        reason = f"Declared CHECK ({text})."
        for measure, listed in (native := list(_native(part, subject.table))):
            promise = "Is one of the listed values." if listed else f"Declared: {measure.promise}."
            rule = subject.rule(measure, "values" if listed else "check", promise)
            yield propose(rule, "catalog", "high", reason, _BREAKS, listed=listed)
        if not native:
            names = dict.fromkeys(column.name for column in part.find_all(exp.Column))
            read = list(filter(None, map(subject.table.column, names)))
            field = m.Field(read[0].name) if len(read) == 1 else None
            query = subject.count_of(exp.Not(this=exp.paren(part)), field)
            about = "check" if field else "_".join([*(column.name for column in read[:3]), "check"])
            promise = f"Every row meets {text}." if len(text) <= 80 else "Meets a declared check."
            rule = subject.rule(query, about, promise, stated_dimension="consistency")
            yield propose(rule, "catalog", "high", reason, _BREAKS)


def _without_needless_casts(node: exp.Expr, table: TableInfo) -> exp.Expr:
    """PostgreSQL hands back `status IN ('a')` as `(status)::text = ANY ((ARRAY['a'::varchar])::text[])`."""
    if not isinstance(node, exp.Cast) or node.to.find(exp.DataTypeParam):
        return node
    inner, to_text = node.this.unnest(), node.to.is_type(*exp.DataType.TEXT_TYPES)
    column = table.column(inner.name) if isinstance(inner, exp.Column) else None
    if isinstance(inner, exp.Array) and node.find_ancestor(exp.Any, exp.All):
        return exp.Array(expressions=[_without_needless_casts(each, table) for each in inner.expressions])
    if to_text and (inner.is_string or (column and column.type.is_text)):
        return inner  # type: ignore[no-any-return]
    return node


def _native(part: exp.Expr, table: TableInfo) -> Iterator[tuple[m.Measure, tuple[m.Scalar, ...]]]:
    """The measures that say exactly what the condition says, each with its list in the declared order."""
    if isinstance(part, exp.Between) and not part.args.get("symmetric"):
        low = exp.GTE(this=part.this.copy(), expression=part.args["low"].copy())
        high = exp.LTE(this=part.this.copy(), expression=part.args["high"].copy())
        both = [*_native(low, table), *_native(high, table)]
        yield from both if len(both) == 2 else ()
    elif listed := _listed(part, table):
        yield m.Invalid(m.Field(listed[0].name), m.value_list(listed[1])), listed[1]
    elif isinstance(part, exp.Not) or (isinstance(part, exp.Is) and part.args.get("negate")):
        test = part.this.unnest() if isinstance(part, exp.Not) else part
        plain = isinstance(test, exp.Is) and isinstance(test.expression, exp.Null)
        if plain and (test is part or not test.args.get("negate")) and (column := _column(test.this, table)):
            yield m.Nulls(m.Field(column.name)), ()
    elif isinstance(part, exp.Binary):
        kind: type[exp.Expr] = type(part)
        left, right = part.this.unnest(), part.expression.unnest()
        if _constant(left) is not None and kind in _MIRRORED:
            kind, left, right = _MIRRORED[kind], right, left
        if (limit := _constant(right)) is not None:
            yield from ((measure, ()) for measure in _comparison(kind, left, limit, table))


def _comparison(kind: type[exp.Expr], left: exp.Expr, limit: m.Scalar, table: TableInfo) -> Iterator[m.Measure]:
    if column := _column(left, table):
        field, numeric = m.Field(column.name), column.type.logical in NUMBER_TYPES
        dated = column.type.logical == "date" and re.fullmatch(r"\d{4}-\d\d-\d\d", str(limit))
        if kind in _SIGNS and (dated or (numeric and not isinstance(limit, str))):
            yield m.Bound(field, _SIGNS[kind], limit)
        elif column.type.is_text and kind is exp.NEQ and limit == "":
            yield m.Size(field, "characters", ">=", 1)
        elif column.type.is_text and kind is exp.RegexpLike and _PORTABLE_PATTERN.fullmatch(str(limit)):
            yield m.Invalid(field, pattern=str(limit))
    elif isinstance(left, exp.Length) and not left.args.get("binary") and isinstance(limit, int):
        if (column := _column(left.this, table)) and column.type.is_text:
            if kind in (exp.GTE, exp.GT, exp.EQ):
                yield m.Size(m.Field(column.name), "characters", ">=", max(limit + (kind is exp.GT), 0))
            if kind in (exp.LTE, exp.LT, exp.EQ):
                yield m.Size(m.Field(column.name), "characters", "<=", max(limit - (kind is exp.LT), 0))
    elif isinstance(left, exp.Mod) and kind is exp.EQ and limit == 0 and (column := _column(left.this, table)):
        step = _constant(left.expression)
        if isinstance(step, int | float) and step > 0:
            yield m.MultipleOf(m.Field(column.name), step)


def _listed(part: exp.Expr, table: TableInfo) -> tuple[ColumnInfo, tuple[m.Scalar, ...]] | None:
    pairs: list[tuple[exp.Expr, exp.Expr]] = []
    for option in part.flatten() if isinstance(part, exp.Or) else [part]:
        if isinstance(option, exp.In) and option.expressions:
            pairs += [(option.this, each) for each in option.expressions]
        elif isinstance(option, exp.EQ):
            among = option.expression.this.unnest() if isinstance(option.expression, exp.Any) else None
            items = among.expressions if isinstance(among, exp.Array) else [option.expression]
            pairs += [(option.this, each) for each in items]
        else:
            return None
    columns, values = {_column(left, table) for left, _ in pairs}, [_constant(right) for _, right in pairs]
    column = columns.pop() if len(columns) == 1 else None
    if column is None or None in values or not (column.type.is_text or column.type.logical in NUMBER_TYPES):
        return None
    return column, tuple(dict.fromkeys(value for value in values if value is not None))


def _column(node: exp.Expr, table: TableInfo) -> ColumnInfo | None:
    node = node.unnest()
    widened = isinstance(node, exp.Cast) and node.to.is_type("decimal", "double") and not node.to.expressions
    inner = node.this.unnest() if widened else node
    column = table.column(inner.name) if isinstance(inner, exp.Column) else None
    return column if column and (not widened or column.type.logical in NUMBER_TYPES) else None


def _constant(node: exp.Expr) -> m.Scalar | None:
    numeric = False
    while isinstance(node := node.unnest(), exp.Cast):
        numeric, node = numeric or node.to.is_type(*exp.DataType.NUMERIC_TYPES), node.this
    if isinstance(node, exp.Neg):
        inner = _constant(node.this)
        return -inner if isinstance(inner, int | float) else None
    if not isinstance(node, exp.Literal):
        return None
    if node.is_string and not numeric:
        return node.name
    if not re.fullmatch(r"-?[0-9]*\.?[0-9]+([eE][-+]?[0-9]{1,2})?", node.name):
        return None
    number = Decimal(node.name)
    if number == int(number):
        return int(number)
    return float(number) if Decimal(str(float(number))) == number else None
