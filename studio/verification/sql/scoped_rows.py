"""The query that selects the rows which break a scoped rule."""

from collections.abc import Sequence

from sqlglot import exp

from studio.contract import Rule
from studio.contract import measures as m
from studio.contract.scopes.figures import Kind
from studio.contract.scopes.scoped_rules import shape_of, unscoped
from studio.contract.threshold import SQL_SIGNS
from studio.document.numbers import exact
from studio.sources.sql.dialect import identifier
from studio.verification.catalog.scope import Scope
from studio.verification.sql.predicates import present
from studio.verification.sql.scoped import ShapeSql, shape_sql
from studio.verification.sql.values import equal, when

_COMPARISONS = {"!=": exp.NEQ, ">": exp.GT, ">=": exp.GTE, "<": exp.LT, "<=": exp.LTE}


def select_scoped_rows(rule: Rule, scope: Scope, names: Sequence[str]) -> exp.Select | None:
    """Of a rule for each group, those in the groups that are outside the limit. None if it counts no such rows."""
    parts = shape_sql(rule.measure, scope, only_scoped=True) if isinstance(rule.measure, m.Query) else None
    if parts is None or (shape := shape_of(rule)) is None or shape.figure.kind is Kind.ROWS:
        return None
    column, plain = scope.dialect.column, unscoped(rule).measure
    keys, one, zero = list(map(column, parts.keys)), exp.convert(1), exp.convert(0)
    if parts.bad:
        is_bad = when(parts.bad, one, zero)
    elif shape.figure.kind is Kind.REPEATS or isinstance(plain, m.Duplicates):
        is_key = shape.figure.kind is Kind.QUERY
        values = [column(scope.column(each).name) for each in plain.reads] if is_key else [parts.counted_value]
        order = exp.Order(expressions=[exp.Ordered(this=values[0].copy())])
        place = exp.Window(this=exp.RowNumber(), partition_by=[each.copy() for each in (*keys, *values)], order=order)
        is_bad = when(exp.and_(present(*values), place > 1), one, zero)
    else:
        return None
    every = [column(name) for name in dict.fromkeys([*names, *parts.keys])]
    rows = scope.select(*every, is_bad.as_(identifier("_bad"))).where(parts.in_scope)
    tests = [equal(column("_bad"), 1)]
    if keys:
        rows = _with_groups(rows, every, keys, scope)
        tests += [_is_outside(rule, parts, scope), column("_rows") >= shape.scope.fewest_rows]
    return exp.select(*map(column, names)).from_(rows.subquery(identifier(scope.table.name))).where(*tests)


def _with_groups(rows: exp.Select, every: list[exp.Expr], keys: list[exp.Expr], scope: Scope) -> exp.Select:
    bad = scope.dialect.column("_bad")
    totals = {"_bad_rows": exp.Sum(this=bad.copy()), "_rows": exp.Count(this=exp.Star())}
    of_group = [
        exp.Window(this=total, partition_by=[key.copy() for key in keys]).as_(identifier(name))
        for name, total in totals.items()
    ]
    return exp.select(*every, bad, *of_group).from_(rows.subquery("marked"))


def _is_outside(rule: Rule, parts: ShapeSql, scope: Scope) -> exp.Expr:
    bad, rows = map(scope.dialect.column, ("_bad_rows", "_rows"))
    limit = exp.Literal.number(f"{exact(rule.threshold.limit):f}")
    sides = (bad * exp.Literal.number("100.0"), rows * limit) if parts.shape.figure.unit == "percent" else (bad, limit)
    return _COMPARISONS[SQL_SIGNS[rule.threshold.negated.operator]](this=sides[0], expression=sides[1])
