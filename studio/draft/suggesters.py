"""Each suggester is a function from what is known of a table to suggestions."""

from collections.abc import Iterator

from studio.contract import Rule, Spelling, Threshold
from studio.contract import measures as m
from studio.contract.thresholds import round_up
from studio.draft.profile import TableProfile
from studio.draft.suggestion import Suggestion
from studio.sources import Constraints, TableInfo

_ENOUGH_ROWS = 50
_NEAR_MISS = 0.01
_DAY = 86400


def declared(table: TableInfo, constraints: Constraints) -> Iterator[Suggestion]:
    def suggest(measure: m.Measure, reason: str, spelling: Spelling | None = None) -> Suggestion:
        return Suggestion(Rule(table.name, measure, spelling=spelling), "catalog", "high", reason)

    def fields(names: tuple[str, ...]) -> tuple[m.Field, ...]:
        return tuple(map(m.Field, names))

    if constraints.primary_key:
        yield suggest(m.Duplicates(fields(constraints.primary_key)), "The primary key.", Spelling.PRIMARY_KEY)
    for column in table.columns:
        if not column.nullable:
            yield suggest(m.Nulls(m.Field(column.name)), "Declared NOT NULL.")
        if column.labels:
            yield suggest(m.Invalid(m.Field(column.name), m.value_list(column.labels)), "The labels of its enum.")
    for names in constraints.unique:
        yield suggest(m.Duplicates(fields(names)), "Declared unique.")
    for key in constraints.foreign_keys:
        yield suggest(
            m.Orphans(fields(key.columns), key.parent, key.parent_columns, key.parent_schema), "A foreign key."
        )


def has_rows(profile: TableProfile) -> Iterator[Suggestion]:
    if profile.rows:
        rule = Rule(profile.table.name, m.RowCount(), Threshold("mustBeGreaterThan", 0))
        yield Suggestion(rule, "data", "high", f"It has {profile.rows:,} rows.")


def completeness(profile: TableProfile) -> Iterator[Suggestion]:
    for each in profile.columns if profile.rows >= _ENOUGH_ROWS else ():
        measure, share = m.Nulls(m.Field(each.column.name)), 100 - 100 * each.filled / profile.rows
        if share == 0:
            yield Suggestion(Rule(profile.table.name, measure), "data", "high", "No row is null.")
        elif share < 20:
            limit = Threshold("mustBeLessOrEqualTo", round_up(share * 2))
            rule = Rule(profile.table.name, measure, limit, "percent", "warning")
            yield Suggestion(rule, "data", "medium", f"{share:.2g}% of rows are null.")


def closed_lists(profile: TableProfile) -> Iterator[Suggestion]:
    for each in profile.columns:
        if len(each.values) > 1 and each.filled >= _ENOUGH_ROWS and min(each.values.values()) >= 10:
            rule = Rule(profile.table.name, m.Invalid(m.Field(each.column.name), m.value_list(list(each.values))))
            yield Suggestion(rule, "data", "medium", f"{each.filled:,} rows hold only {len(each.values)} values.")


def signs(profile: TableProfile) -> Iterator[Suggestion]:
    for each in profile.columns:
        if each.negative is not None and each.filled >= _ENOUGH_ROWS and each.negative <= each.filled * _NEAR_MISS:
            rule = Rule(profile.table.name, m.Bound(m.Field(each.column.name), ">=", 0))
            reason = f"{each.negative:,} of {each.filled:,} values are negative."
            yield Suggestion(rule, "data", "medium", reason, checked=not each.negative)


def freshness(profile: TableProfile) -> Iterator[Suggestion]:
    recent = [each for each in profile.columns if each.age is not None and 0 <= each.age < _DAY / 2]
    if recent and profile.rows >= _ENOUGH_ROWS:
        measure = m.Freshness(m.Field(recent[0].column.name))
        rule = Rule(profile.table.name, measure, Threshold("mustBeLessOrEqualTo", 24), "h")
        yield Suggestion(rule, "data", "medium", "Rows arrived within the last twelve hours.")


FROM_PROFILE = (has_rows, completeness, closed_lists, signs, freshness)
