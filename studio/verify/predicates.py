"""The one predicate of each row-level measure: "this row breaks the rule".

Counts, failing rows, daily history, stream verdicts and exported tests all come from here. A predicate is true for a
bad row, and false or null for any other.
"""

from decimal import Decimal, InvalidOperation

from sqlglot import exp

from studio.contract import measures as m
from studio.contract.value_formats import NUMBER_FORMATS, TEXT_FORMATS
from studio.errors import StudioError
from studio.sources import ColumnInfo
from studio.sources.dialect import Dialect
from studio.verify.scope import Scope

_BREAKS: dict[str, type[exp.Binary]] = {">=": exp.LT, ">": exp.LTE, "<=": exp.GT, "<": exp.GTE}
_NUMBERS = ("integer", "number")
_TIMES = ("date", "timestamp", "time")


def breaks(measure: m.Measure, scope: Scope) -> exp.Expr:
    """For value measures and relationships. Raises StudioError when the measure cannot apply to the column."""
    if any(field.steps for field in measure.reads):
        raise StudioError("Rules on nested properties cannot be checked.")
    if isinstance(measure, m.Orphans):
        return _orphan(measure, scope)
    if not isinstance(measure, m.ValueMeasure):
        raise StudioError(f"A {measure.kind} rule is not about single rows.")
    column = scope.column(measure.field)
    return value_breaks(measure, scope.dialect.column(column.name), column, scope.dialect)


def value_breaks(measure: m.ValueMeasure, value: exp.Expr, column: ColumnInfo, dialect: Dialect) -> exp.Expr:
    match measure:
        case m.Nulls():
            return value.is_(exp.null())
        case m.Missing(_, values):
            return exp.or_(value.is_(exp.null()), _among(value, values, column, dialect))
        case m.Invalid(_, values, pattern):
            tests = [] if values is None else [_among(value, values, column, dialect)]
            tests += [] if pattern is None else [dialect.matches(dialect.exact_text(value), pattern)]
            return exp.and_(present(value), exp.not_(exp.and_(*tests)))
        case m.Bound():
            return _out_of_bounds(measure, value, column, dialect)
        case m.MultipleOf(_, step):
            _require(column, _NUMBERS, "`multipleOf`")
            return exp.NEQ(this=dialect.remainder(value, _number(step)), expression=_number(0))
        case m.Size(_, "characters", comparison, limit):
            return _BREAKS[comparison](this=dialect.length(dialect.exact_text(value)), expression=_number(limit))
        case m.Format(field, name, "string") if name in TEXT_FORMATS:
            return value_breaks(m.Invalid(field, pattern=TEXT_FORMATS[name]), value, column, dialect)
        case m.Format(field, name) if name in NUMBER_FORMATS:
            low, high = NUMBER_FORMATS[name]
            bounds = (m.Bound(field, ">=", low), m.Bound(field, "<=", high))
            return exp.or_(*(_out_of_bounds(bound, value, column, dialect) for bound in bounds))
        case m.Format(_, _, logical_type) if logical_type in _TIMES and column.type.logical in _TIMES:
            # A value stored as a date has no spelling that could be wrong.
            return exp.false()
    raise StudioError(f"This rule cannot be checked on a column of type {column.type_name}.")


def key_values(fields: tuple[m.Field, ...], scope: Scope) -> list[exp.Expr]:
    """A key's columns, in a form that compares exactly."""
    columns = [scope.column(field) for field in fields]
    values = [scope.dialect.column(column.name) for column in columns]
    return [
        scope.dialect.exact_text(value) if column.type.is_text or column.type.is_json else value
        for column, value in zip(columns, values, strict=True)
    ]


def present(*values: exp.Expr) -> exp.Expr:
    return exp.and_(*(exp.not_(value.is_(exp.null()), copy=False) for value in values))


def _orphan(measure: m.Orphans, scope: Scope) -> exp.Expr:
    dialect, parent = scope.dialect, scope.others.get((measure.parent_schema, measure.parent))
    if parent is None:
        raise StudioError(f"The database has no table `{measure.parent}` for this relationship to point to.")
    alias = "parent" if scope.table.name.lower() != "parent" else "parent_row"
    keys = [dialect.column(scope.column(field).name, scope.table.name) for field in measure.fields]
    parent_keys = [
        dialect.column(Scope(dialect, parent).column(m.Field(n)).name, alias) for n in measure.parent_columns
    ]
    same = exp.and_(*(theirs.eq(ours) for theirs, ours in zip(parent_keys, keys, strict=True)))
    match = exp.select("1").from_(dialect.table(parent.entry).as_(alias, quoted=True)).where(same)
    return exp.and_(present(*keys), exp.not_(exp.Exists(this=match)))


def _among(value: exp.Expr, values: tuple[m.Scalar, ...], column: ColumnInfo, dialect: Dialect) -> exp.Expr:
    texts = [str(each).lower() if isinstance(each, bool) else str(each) for each in values]
    if column.type.logical in _NUMBERS:
        listed = [_typed_number(number, column) for text in texts if (number := _decimal(text)) is not None]
    else:
        value, listed = dialect.exact_text(value), [exp.Literal.string(text) for text in texts]
    return exp.In(this=value, expressions=listed) if listed else exp.false()


def _out_of_bounds(bound: m.Bound, value: exp.Expr, column: ColumnInfo, dialect: Dialect) -> exp.Expr:
    number = _decimal(str(bound.limit))
    if number is not None:
        _require(column, _NUMBERS, "A numeric bound")
        outside = _BREAKS[bound.comparison](this=value, expression=_typed_number(number, column))
        nan = dialect.is_nan(value, column.type)
        return exp.or_(outside, nan) if nan else outside
    _require(column, _TIMES, "A date or time bound")
    limit: exp.Expr = exp.cast(exp.Literal.string(bound.limit), column.type.name)
    return _BREAKS[bound.comparison](this=value, expression=limit)


def _require(column: ColumnInfo, logical_types: tuple[str, ...], what: str) -> None:
    if column.type.logical not in logical_types:
        raise StudioError(f"{what} cannot apply to `{column.name}`, which is {column.type_name}.")


def _decimal(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def _number(number: float | Decimal) -> exp.Expr:
    return exp.Literal.number(str(number))


def _typed_number(number: Decimal, column: ColumnInfo) -> exp.Expr:
    # A four-byte 0.1 is not the 0.1 of a literal.
    return exp.cast(_number(number), "real") if column.type.name == "real" else _number(number)
