"""The one predicate of each row-level measure: "this row breaks the rule".

Counts, failing rows, daily history, stream verdicts and exported tests all come from here. A predicate is true for a
bad row, and false or null for any other. It may name the table, so the table takes no alias.
"""

from collections.abc import Sequence
from functools import lru_cache

from sqlglot import exp

from studio.contract import Rule
from studio.contract import measures as m
from studio.contract.read.resolved_rules import resolve_measure
from studio.errors import StudioError
from studio.sources.adapters import dialect_of
from studio.sources.sql.dialect import Key, identifier, operand
from studio.sources.sql.rule_queries import read_unbound
from studio.verification.catalog.scope import Parent, Scope
from studio.verification.sql.shapes import Counting, counted_rows
from studio.verification.sql.user_sql import counting, whole_table_query
from studio.verification.sql.value_tests import type_tests, value_breaks
from studio.verification.sql.values import (
    EACH,
    Value,
    all_of,
    any_of,
    anywhere,
    column_value,
    equal,
    is_null,
    last_value,
    single_value,
    when,
)


def breaks(measure: m.Measure, scope: Scope) -> exp.Expr:
    """Raises StudioError when the measure has no predicate, or cannot apply to its column."""
    measure = runnable(measure, scope)
    if isinstance(measure, m.Query) and (counted := _counting(measure, scope)):
        return counted.condition
    if isinstance(measure, m.Orphans):
        return _orphan(measure, scope)
    if isinstance(measure, m.Duplicates) and has_predicate(measure, scope):
        return _repeats_within_row(measure.fields, scope)
    if not isinstance(measure, m.ValueMeasure | m.ColumnType) or not has_predicate(measure, scope):
        raise StudioError(f"This {measure.kind} rule is not about single rows.")
    field, misfit = measure.field, _misfit(measure.field, scope)
    if misfit and isinstance(measure, m.ColumnType):
        return any_of(misfit, *type_tests(measure, column_value(field, scope), scope))
    resolved = resolve_measure(measure, scope.variables)
    broken = anywhere(column_value(field, scope), field.steps, lambda value: value_breaks(resolved, value, scope))
    return (
        all_of(broken, equal(when(misfit, exp.convert(1), exp.convert(0)), 0))
        if misfit and isinstance(measure, m.Absence)
        else broken
    )


def has_predicate(measure: m.Measure, scope: Scope) -> bool:
    """Whether the measure counts rows that can be told one at a time. `breaks` may still refuse a column's type."""
    try:
        match measure := runnable(measure, scope):
            case m.Query():
                return _counting(measure, scope) is not None
            case m.ColumnType(field):
                if _misfit(field, scope):
                    return bool(measure.logical or measure.physical)
                return bool(type_tests(measure, last_value(field, scope), scope))
            case m.Duplicates(fields):
                return all(field.repeats for field in fields)
    except StudioError:
        return False
    return isinstance(measure, m.ValueMeasure | m.Orphans)


def runnable(measure: m.Measure, scope: Scope) -> m.Measure:
    """SQL that spells a built-in measure runs as written. Where the engine has no such SQL, that measure runs."""
    if not isinstance(measure, m.Query) or (spelled := measure.spells) is None or measure.field is None:
        return measure
    type_, needed = scope.column(measure.field).type, None
    match spelled:
        case m.Age():
            fits, needed = type_.logical in ("date", "timestamp"), "EPOCH"
        case m.Size(_, "items"):
            fits, needed = type_.name == "array", "ARRAY_LENGTH"
        case m.Size():
            fits, needed = type_.is_text or type_.name == "bytea", "LENGTH"
        case m.MultipleOf() if type_.name in ("real", "double"):
            # Not every engine can cast every float, and SQLite has no decimals to cast one to.
            fits, needed = "CAST" not in measure.sql, "MOD of floats"
        case m.MultipleOf(_, step):
            fits, needed = type_.name != "money" and (not step % 1 or scope.dialect.HAS_DECIMALS), "MOD"
        case _:
            fits = type_.name != "money"
    engines = (scope.dialect, dialect_of(measure.dialect) or scope.dialect)
    has_function = needed is None or all(needed in each.SPELLING_FUNCTIONS for each in engines)
    return measure if fits and has_function and not type_.is_json and not measure.field.steps else spelled


def counted_in(rule: Rule) -> str | None:
    """`rows` or `percent` for a rule that counts bad rows, else None. Needs no database.

    A SQL rule that no count of zero would satisfy, such as "at least ten paid orders", counts good rows.
    """
    if not isinstance(rule.measure, m.Query):
        return rule.unit if rule.measure.counts_rows else None
    return _sql_unit(rule.measure, rule.table) if rule.threshold.holds(0) else None


def key_values(fields: tuple[m.Field, ...], scope: Scope) -> list[exp.Expr]:
    """A key's columns, in a form that compares exactly."""
    return [single_value(field, scope).key for field in fields]


def present(*values: exp.Expr) -> exp.Expr:
    return all_of(*(exp.Not(this=is_null(value.copy())) for value in values))


def _misfit(field: m.Field, scope: Scope) -> exp.Expr | None:
    misfits = scope.column(field).misfits
    return exp.paren(misfits.condition) if misfits and not field.steps else None


def _counting(query: m.Query, scope: Scope) -> Counting | None:
    return counting(whole_table_query(query, scope), scope)


@lru_cache(maxsize=8192)
def _sql_unit(query: m.Query, table: str) -> str | None:
    try:
        tree = read_unbound(query.sql, query.dialect, {"object": table, "schema": "schema", "property": "property"})
    except StudioError:
        return None
    counted = counted_rows(tree, lambda named: named.name.casefold() == table.casefold(), table)
    return counted.unit if counted else None


def _repeats_within_row(fields: tuple[m.Field, ...], scope: Scope) -> exp.Expr:
    """The fields are in the items of one array."""
    field = fields[0]
    last = max(index for index, step in enumerate(field.steps) if step in EACH)

    def repeats(holder: Value) -> exp.Expr:
        array, name, item = holder.each(field.steps[last])
        parts = [anywhere(item, each.steps[last + 1 :], lambda value: value.key) for each in fields]
        key = parts[0] if len(parts) == 1 else when(present(*parts), exp.Anonymous(this="ROW", expressions=parts))
        return scope.dialect.fill(scope.dialect.REPEATS, array, name, key)

    return anywhere(column_value(field, scope), field.steps[:last], repeats)


def _orphan(measure: m.Orphans, scope: Scope) -> exp.Expr:
    dialect, parent = scope.dialect, _parent(measure, scope)
    alias = "parent" if scope.table.name.lower() != "parent" else "parent_row"
    parents = Scope(dialect, parent.table)

    def holds(field: m.Field, key: Value) -> exp.Expr:
        column = column_value(field, parents, alias=alias)
        return anywhere(column, field.steps, lambda theirs: _same_key(theirs, key, parents, scope))

    def unmatched(keys: Sequence[Value]) -> exp.Expr:
        same = [holds(field, key) for field, key in zip(parent.columns, keys, strict=True)]
        source = dialect.table(parent.table.entry).as_(identifier(alias))
        match = exp.Select(expressions=[exp.Literal.number(1)]).from_(source, copy=False).where(*same, copy=False)
        return all_of(*(key.is_present for key in keys), exp.Not(this=exp.Exists(this=match)))

    if len(measure.fields) > 1:
        return unmatched([single_value(field, scope, qualified=True) for field in measure.fields])
    column = column_value(measure.fields[0], scope, qualified=True)
    return anywhere(column, measure.fields[0].steps, lambda key: unmatched([key]), joins=True)


def _parent(measure: m.Orphans, scope: Scope) -> Parent:
    known = scope.others.get((measure.parent_schema, measure.parent))
    parent = scope.parents.get(measure) or (known and Parent(known, measure.parent_fields))
    if not isinstance(parent, Parent):
        raise StudioError(parent or f"The database has no table `{measure.parent}` for this relationship to point to.")
    return parent


def _same_key(theirs: Value, ours: Value, parents: Scope, scope: Scope) -> exp.Expr:
    """Text columns compare as in a foreign key. Other text compares exactly, and with any type as that type's text."""
    types = (theirs.type, ours.type)
    if all(each.is_text for each in types) and not (theirs.field.steps or ours.field.steps):
        keys = Key(theirs.sql, parents.column(theirs.field)), Key(ours.sql, scope.column(ours.field))
        parent_key, key = scope.dialect.text_keys(*keys)
        return exp.EQ(this=operand(parent_key), expression=operand(key))
    unlike = theirs.type.name != ours.type.name and "string" in (theirs.type.logical, ours.type.logical)
    if unlike or any(each.is_text or each.is_json or each.name == "enum" for each in types):
        return exp.EQ(this=theirs.exact_text, expression=ours.exact_text)
    same = exp.EQ(this=theirs.sql, expression=ours.sql)
    if not (theirs.exact or ours.exact):
        return same
    # Two long numbers may share a double.
    left, right = (each.exact.copy() if each.exact else each.sql for each in (theirs, ours))
    return all_of(same, exp.Coalesce(this=exp.EQ(this=left, expression=right), expressions=[exp.true()]))
