"""The query that selects the rows which a measure counts."""

from collections.abc import Sequence

from sqlglot import exp

from studio.contract import measures as m
from studio.sources.sql.dialect import identifier
from studio.verification.catalog.scope import Scope
from studio.verification.sql.predicates import breaks, has_predicate, key_values
from studio.verification.sql.values import all_of, equal, single_value, when


def has_bad_rows(measure: m.Measure, scope: Scope) -> bool:
    return isinstance(measure, m.Duplicates) or has_predicate(measure, scope)


def select_bad_rows(measure: m.Measure, scope: Scope, columns: Sequence[str] | None = None) -> exp.Select:
    """As many rows as the measure counts, in no order. Raises StudioError for a measure that counts none."""
    names = [column.name for column in scope.table.columns] if columns is None else columns
    shown = [scope.dialect.column(name) for name in names]
    if has_predicate(measure, scope) or not isinstance(measure, m.Duplicates):
        return scope.select(*shown).where(breaks(measure, scope), copy=False)
    # Of the rows that share a key, one is not surplus: one outside the filter if there is any.
    keys = key_values(measure.fields, scope)
    in_scope = when(scope.where.copy(), exp.convert(1), exp.convert(0)) if scope.where else None
    order = exp.Order(expressions=[exp.Ordered(this=(in_scope or keys[0]).copy(), nulls_first=False)])
    place = exp.Window(this=exp.RowNumber(), partition_by=keys, order=order)
    every = [scope.dialect.column(column.name) for column in scope.table.columns if column.readable]
    numbered = exp.Select(expressions=[*every, place.as_(identifier("_place"))])
    numbered = numbered.from_(scope.dialect.table(scope.table.entry), copy=False).where(whole_keys(measure, scope))
    surplus = [scope.dialect.column("_place") > 1]
    if in_scope:
        numbered.select(in_scope.as_(identifier("_in_scope")), copy=False)
    tests = [*surplus, *([equal(scope.dialect.column("_in_scope"), 1)] if in_scope else [])]
    rows = numbered.subquery(identifier(scope.table.name), copy=False)
    return exp.Select(expressions=shown).from_(rows, copy=False).where(*tests, copy=False)


def whole_keys(measure: m.Duplicates, scope: Scope) -> exp.Expr:
    """Rows with a null anywhere in the key are left out."""
    return all_of(*(single_value(field, scope).is_present for field in measure.fields))
