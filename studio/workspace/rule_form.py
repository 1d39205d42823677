"""What the rule form offers, and the rule that its fields spell."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from studio.contract import ZERO, Column, Contract, Rule, Table, Threshold, labels
from studio.contract import measures as m
from studio.contract.business import BUSINESS_RULES, business_rule
from studio.contract.business.base import BusinessRule, Names
from studio.contract.business.table_rules import BadRows
from studio.contract.measures.calendar import DAYS, EVERY_DAY
from studio.contract.measures.forms import Form, Setting, as_typed, typed_items
from studio.contract.scopes.scope import RuleScope, typed_window
from studio.contract.scopes.scoped_rules import rescoped, scope_of, unscoped
from studio.contract.sql_names import with_column_named
from studio.contract.time_columns import holds_times, time_columns
from studio.contract.write.threshold_edits import in_unit, read_threshold
from studio.errors import EditRefused

Typed = tuple[str, ...]


class Kind(NamedTuple):
    title: str
    settings: tuple[Setting, ...]
    build: Callable[[Names, Typed], m.Measure]
    threshold: Threshold = ZERO
    unit: str = "rows"
    help: str = ""
    has_threshold: bool = True


class TypedScope(NamedTuple):
    where: str = ""
    each: str = ""
    fewest_rows: str = ""
    over: str = ""
    time_column: str = ""


class Fields(NamedTuple):
    """As they are typed."""

    kind: str  # empty for a rule whose measure has no form
    column: Column | None
    settings: Typed
    threshold: str
    only_warns: bool
    description: str
    scope: TypedScope


def fields_of(rule: Rule, contract: Contract, table: Table) -> Fields:
    plain, scope = unscoped(rule, contract), scope_of(rule)
    kind, settings = _as_form(plain)
    typed = TypedScope(
        scope.where,
        as_typed(scope.each),
        str(scope.fewest_rows) if scope.fewest_rows > 1 else "",
        str(scope.window or "").removeprefix("the "),
        scope.window.column if scope.window else "",
    )
    column = table.fields.get(plain.subject[0]) if len(plain.subject) == 1 else None
    limit, description = labels.limit(plain.threshold, plain.unit), " ".join((rule.description or "").split())
    return Fields(kind, column, settings, limit, rule.only_warns, description, typed)


def rule_of(fields: Fields, start: Rule, contract: Contract, table: Table, is_new: bool) -> Rule:
    """What was not typed anew stays as `start` has it. Raises EditRefused."""
    first, rule = fields_of(start, contract, table), unscoped(start, contract)
    names, kind = Names(table, fields.column, contract.dialect), KINDS.get(fields.kind)
    if kind and (is_new or fields.settings != first.settings):
        for setting, text in zip(kind.settings, fields.settings, strict=True):
            if not (text.strip() or setting.optional):
                raise EditRefused(f"Fill in “{setting.label}”.")
        measure = kind.build(names, fields.settings)
        if not is_new and isinstance(measure, m.Invalid) and isinstance(rule.measure, m.Invalid):
            measure = measure.with_types_of(rule.measure)
        rule = Rule(rule.table, measure, kind.threshold, kind.unit) if is_new else replace(rule, measure=measure)
        rule = in_unit(rule, rule.unit)
    if not rule.measure.has_threshold:
        return replace(rule, description=_description(fields, first, start))
    if is_new or fields.threshold != first.threshold:
        rule = read_threshold(fields.threshold, rule)
    if fields.only_warns != rule.only_warns:
        rule = replace(rule, severity="warning" if fields.only_warns else None)
    rule = replace(rule, description=_description(fields, first, start))
    scope = scope_of(start) if fields.scope == first.scope else _scope(fields.scope, names, contract)
    return rescoped(start, rule, scope, contract) if scope or scope_of(start) else rule


def _description(fields: Fields, first: Fields, start: Rule) -> str | None:
    return start.description if fields.description == first.description else fields.description.strip() or None


def _scope(typed: TypedScope, names: Names, contract: Contract) -> RuleScope:
    each = tuple(dict.fromkeys(names.find(name).physical_name for name in typed_items(typed.each)))
    fewest = typed.fewest_rows.replace(",", "").strip() or "1"
    if not (fewest.isdecimal() and len(fewest) < 16 and int(fewest)):
        raise EditRefused(f"`{typed.fewest_rows}` is not a number of rows.")
    guess = next(iter(time_columns(contract, names.table.physical_name)), None)
    named = names.find(typed.time_column) if typed.time_column.strip() and typed.over.strip() else None
    if named and named.logical_type not in (None, "date", "timestamp", "string"):
        raise EditRefused(f"`{named.name}` is not a date or timestamp column.")
    window = typed_window(typed.over, named.physical_name if named else guess)
    return RuleScope(typed.where.strip(), each, int(fewest) if each else 1, window)


def _as_form(rule: Rule) -> tuple[str, Typed]:
    match measure := rule.measure:
        case m.Frequency():
            return measure.kind, (measure.position.removeprefix("every "),)
        case m.Availability():
            return measure.kind, (f"{measure.clock} {measure.zone}", measure.days_in_words, ", ".join(measure.holidays))
        case m.Query() if known := business_rule(measure, rule.table):
            if not isinstance(known[0], BadRows):
                return known[0].key, known[1]
            if query := known[0].as_written(measure.sql):
                return known[0].key, (query,)
    key, text = measure.as_form() or ("", "")
    return key, (text,) if key and KINDS[key].settings else ()


def _of_form(form: Form) -> Kind:
    def build(names: Names, typed: Typed) -> m.Measure:
        measure: m.Measure = form.build(names.table, names.column, "".join(typed), names.dialect)
        return measure

    settings = (Setting(form.setting, form.example, is_sql=form.is_sql),) if form.setting else ()
    return Kind(form.title, settings, build, form.threshold, form.unit, form.threshold_help)


def _own_column(names: Names) -> Column:
    if names.column is None or names.column.field.steps:
        raise EditRefused("Choose a column of the table for this kind of rule.")
    return names.column


def _time_column(names: Names) -> Column:
    if not holds_times(column := _own_column(names), names.dialect):
        raise EditRefused(f"`{column.name}` is not a date or timestamp column.")
    return column


def _business_query(kind: BusinessRule, names: Names, typed: Typed) -> m.Measure:
    column = _own_column(names) if kind.needs_column else names.column
    sql = kind.write(names, tuple(map(str.strip, typed)))
    if column and kind.needs_column:
        sql = with_column_named(sql, column.physical_name, names.dialect)
    return m.Query(sql, column.field if column else None, names.dialect)


def _frequency(names: Names, typed: Typed) -> m.Measure:
    column, period = _time_column(names), typed[0].strip().lower().removeprefix("every ")
    try:
        counted = period if period[:1].isdigit() or period.endswith("ly") else f"1 {period}"
        return m.Frequency.read(column.field, column.timezone, counted, None)
    except ValueError:
        raise EditRefused(f"`{typed[0]}` is not a period. Try `day`, `6 hours` or `month`.") from None


def _availability(names: Names, typed: Typed) -> m.Measure:
    column, days = _time_column(names), " ".join(typed[1].lower().split())
    days = "business days" if days in ("weekdays", "mon-fri") else days
    if days and days not in DAYS and len(days.split()) != len(EVERY_DAY.split()):
        raise EditRefused("“On” takes `every day`, `business days`, or three fields of cron, such as `* * 1-6`.")
    try:
        return m.Availability.read(column.field, column.timezone, typed[0], DAYS.get(days, days or EVERY_DAY), typed[2])
    except ValueError as error:
        raise EditRefused(str(error)) from None


_CALENDAR = {
    m.Frequency.kind: Kind(
        "Loaded in every period",
        (Setting("Every", "day, 6 hours, month"),),
        _frequency,
        help="The last whole period of the calendar must have rows.",
        unit="",
        has_threshold=False,
    ),
    m.Availability.kind: Kind(
        "Loaded by a time of day",
        (
            Setting("By", "07:00 Europe/Paris"),
            Setting("On", "every day, business days, or cron's `* * 1-6`", optional=True),
            Setting("Except", "12-25, 2027-05-06", optional=True),
        ),
        _availability,
        help="A load that is late warns, and one that has not come fails.",
        unit="",
        has_threshold=False,
    ),
}
KINDS = {
    **{key: _of_form(form) for key, form in m.FORMS.items() if not form.is_sql},
    **_CALENDAR,
    **{
        key: Kind(kind.title, kind.settings, partial(_business_query, kind), kind.threshold, "", kind.threshold_help)
        for key, kind in BUSINESS_RULES.items()
    },
    **{key: _of_form(form) for key, form in m.FORMS.items() if form.is_sql},
}
