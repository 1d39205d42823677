"""From a table's probes to the fewest statements that take them, and the quickest."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from sqlglot import exp

from studio.contract import measures as m
from studio.sources.sql.dialect import identifier
from studio.verification.catalog.scope import Scope
from studio.verification.execute.probes import LARGE, Probe, count_all
from studio.verification.execute.riders import can_ride
from studio.verification.execute.scoped_values import groups_query
from studio.verification.measurement import MOST_GROUPS
from studio.verification.sql.values import column_value, when

_MOST_VALUES = 500_000  # in one statement, so that they fit in memory
_FEW_GROUPS = 1_000
_MOST_SETS = 8
_FEWEST_ROWS_A_GROUP = 5


@dataclass(frozen=True, eq=False)
class Statement:
    """Gives one row with a value for each probe, unless it is free-form or is for groups."""

    scope: Scope
    probes: tuple[Probe, ...]
    groupings: tuple[tuple[str, ...], ...] = ()  # sets of columns whose equal values are tested once
    is_filtered: bool = False  # its one probe is taken in its `filtered` form
    riders: tuple[Probe, ...] = ()  # of the whole table, taken in the same scan as its groups

    @property
    def is_free_form(self) -> bool:
        """A contract's own query, which may return anything."""
        first = self.probes[0]
        return first.is_written and not first.shares_scan and first.unit is None

    @property
    def most_rows(self) -> int:
        """Two show that a contract's own query gives more than one."""
        return MOST_GROUPS * len(self.probes) if self.probes[0].grouping else 2

    @cached_property
    def sql(self) -> str:
        first, dialect = self.probes[0], self.scope.dialect
        if self.is_filtered and first.filtered:
            return Statement(self.scope, (first.filtered,)).sql
        if not first.shares_scan:
            return dialect.render(first.shortcut) if first.shortcut else first.text
        if self.groupings:
            return dialect.render(self._grouped(), copy=False)
        windowed = [each for each in self.probes if each.scoped and each.where]
        filters = dict.fromkeys(each.where_text for each in self.probes if not any(map(each.is_within, windowed)))
        where = None if None in filters else " OR ".join(f"({text})" for text in filters)
        if first.grouping:
            query = groups_query(self.probes, exp.Var(this=f"({where})") if where else None, self.riders)
            return dialect.render(query, copy=False)
        # Each probe is rendered once, however many statements it comes to stand in.
        scan = self.scope.select_text(", ".join(each.text for each in self.probes))
        return scan if where is None else f"{scan} AND ({where})" if self.scope.where else f"{scan} WHERE {where}"

    @property
    def all_probes(self) -> tuple[Probe, ...]:
        return *self.riders, *self.probes

    def apart(self) -> list["Statement"]:
        return [self.only(self.riders), self.only(self.probes)]

    def halves(self) -> list["Statement"]:
        middle = len(self.probes) // 2
        return [self.only(self.probes[:middle]), self.only(self.probes[middle:])]

    def only(self, probes: Sequence[Probe]) -> "Statement":
        return replace(self, probes=tuple(probes), groupings=(), riders=())

    def _grouped(self) -> exp.Expr:
        """A column is null in the groups of the other sets, and a null breaks none of these measures."""
        scope, rows = self.scope, self.scope.dialect.column("_rows")
        keys = {name: column_value(m.Field(name), scope).exact_text for names in self.groupings for name in names}
        sets = [exp.Tuple(expressions=[keys[name].copy() for name in names]) for names in self.groupings]
        groups = scope.select(*(key.as_(identifier(name)) for name, key in keys.items()))
        groups.select(count_all().as_(identifier("_rows")), copy=False)
        groups.set("group", exp.Group(expressions=[exp.GroupingSets(expressions=sets)]))
        totals = [exp.Sum(this=when(each.condition.copy(), rows.copy())) for each in self.probes if each.condition]
        source = groups.subquery(identifier(scope.table.name), copy=False)
        return exp.Select(expressions=totals).from_(source, copy=False)


def worth_grouping(scope: Scope, probes: Sequence[Probe]) -> bool:
    """Whether `plan` has a use for the table's distinct counts."""
    large = (scope.table.entry.estimated_rows or 0) >= LARGE
    return (
        scope.dialect.GROUPS_REPEATED_VALUES and large and any(_tests_pattern(each) or each.grouping for each in probes)
    )


def plan(scope: Scope, probes: Sequence[Probe], distinct: Mapping[str, float] | None = None) -> list[Statement]:
    """The shared scan comes first, since it brings the row count that the others are judged with."""
    many_groups, few_groups = _grouped(scope, probes, distinct or {})
    taken = {each for statement in many_groups + few_groups for each in statement.probes}
    scans: dict[Hashable, list[Probe]] = defaultdict(list)
    for each in probes:
        if each.shares_scan and each not in taken:
            scans[each.scan].append(each)
    most = scope.dialect.MOST_AGGREGATES // (1 + any(each.scoped for each in probes))
    shared = [scan[start : start + most] for scan in scans.values() for start in range(0, len(scan), most)]
    alone = [[each] for each in probes if not each.shares_scan]
    plain = [Statement(scope, tuple(group)) for group in shared + alone]
    host = next((each for each in plain[1:] if _takes_riders(each, distinct or {})), None)
    # A rider may take three of a statement's values, and a probe of groups five.
    if host and 3 * len(riders := plain[0].probes) + 5 * len(host.probes) <= most and all(map(can_ride, riders)):
        plain = [replace(host, riders=riders), *(each for each in plain[1:] if each is not host)]
    # What the server must do on one core starts early, and what it can spread over several fills the end.
    return plain[:1] + many_groups + plain[1:] + few_groups


def _takes_riders(statement: Statement, distinct: Mapping[str, float]) -> bool:
    """It reads every row, into few groups."""
    keys = statement.probes[0].grouping
    is_few = bool(keys) and math.prod(distinct.get(name, math.inf) for name in keys) <= _FEW_GROUPS
    return is_few and any(each.where is None for each in statement.probes)


def _grouped(
    scope: Scope, probes: Sequence[Probe], distinct: Mapping[str, float]
) -> tuple[list[Statement], list[Statement]]:
    """Patterns on repetitive text are tested once for each value. One scan finds the values of several columns."""
    most = min(_MOST_VALUES, (scope.table.entry.estimated_rows or 0) / _FEWEST_ROWS_A_GROUP)
    by_column: dict[str, list[Probe]] = defaultdict(list)
    for each in probes:
        if (name := _text_column(each)) and distinct.get(name, math.inf) <= most:
            by_column[name].append(each)

    def groups(names: Sequence[str]) -> float:
        return math.prod(distinct[name] for name in names)

    def statements(sets: list[list[str]]) -> Iterator[Statement]:
        while sets:
            fitting = max(sum(size <= _MOST_VALUES for size in accumulate(map(groups, sets[:_MOST_SETS]))), 1)
            now, sets = tuple(map(tuple, sets[:fitting])), sets[fitting:]
            yield Statement(scope, tuple(each for names in now for name in names for each in by_column[name]), now)

    sets: list[list[str]] = []
    # Columns with very few values share a set. One with only a list is not worth a set of its own.
    for name in sorted(by_column, key=lambda name: (not any(map(_tests_pattern, by_column[name])), distinct[name])):
        if roomy := next((names for names in sets if groups([*names, name]) <= _FEW_GROUPS), None):
            roomy.append(name)
        elif any(map(_tests_pattern, by_column[name])):
            sets.append([name])
    large, small = ([names for names in sets if (groups(names) > _FEW_GROUPS) is many] for many in (True, False))
    return list(statements(large)), list(statements(small))


def _text_column(each: Probe) -> str | None:
    if not isinstance(each.measure, m.Invalid | m.Format | m.Size) or each.measure.field.steps:
        return None
    column = each.scope.column(each.measure.field)
    return column.name if column.type.is_text else None


def _tests_pattern(each: Probe) -> bool:
    return isinstance(each.measure, m.Format) or (isinstance(each.measure, m.Invalid) and bool(each.measure.pattern))
