"""From a table's probes to the fewest statements that take them, and the quickest."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from studio.contract import measures as m
from studio.sources.dialect import identifier
from studio.verify.probes import LARGE, Probe, count_all, probe
from studio.verify.scope import Scope
from studio.verify.values import column_value, when

__all__ = ["Probe", "Statement", "plan", "probe", "worth_grouping"]

_MOST_GROUPS = 500_000
_FEWEST_ROWS_A_GROUP = 5


@dataclass(frozen=True, eq=False)
class Statement:
    """Gives one row with a value for each probe, unless it is free-form."""

    scope: Scope
    probes: tuple[Probe, ...]
    grouped_by: tuple[str, ...] = ()  # columns whose equal values are tested once

    @property
    def is_free_form(self) -> bool:
        """A contract's own query, which may return anything."""
        first = self.probes[0]
        return first.is_written and not first.shares_scan and first.unit is None

    @cached_property
    def sql(self) -> str:
        first, dialect = self.probes[0], self.scope.dialect
        if not first.shares_scan:
            return dialect.render(first.shortcut) if first.shortcut else first.text
        if self.grouped_by:
            return dialect.render(self._grouped(), copy=False)
        # Each probe is rendered once, however many statements it comes to stand in.
        query = self.scope.select(*(exp.Var(this=each.text) for each in self.probes))
        if first.where_text:
            query.where(exp.Paren(this=exp.Var(this=first.where_text)), copy=False)
        return dialect.render(query, copy=False)

    def halves(self) -> list["Statement"]:
        middle = len(self.probes) // 2
        return [self.only(self.probes[:middle]), self.only(self.probes[middle:])]

    def only(self, probes: Sequence[Probe]) -> "Statement":
        return replace(self, probes=tuple(probes), grouped_by=())

    def _grouped(self) -> exp.Expr:
        scope, rows = self.scope, self.scope.dialect.column("_rows")
        keys = [column_value(m.Field(name), scope).exact_text for name in self.grouped_by]
        named = (key.as_(identifier(name)) for key, name in zip(keys, self.grouped_by, strict=True))
        groups = scope.select(*named, count_all().as_(identifier("_rows"))).group_by(*keys, copy=False)
        totals = [
            exp.Coalesce(this=exp.Sum(this=when(each.condition.copy(), rows.copy())), expressions=[exp.convert(0)])
            for each in self.probes
            if each.condition
        ]
        return exp.Select(expressions=totals).from_(
            groups.subquery(identifier(scope.table.name), copy=False), copy=False
        )


def worth_grouping(scope: Scope, probes: Sequence[Probe]) -> bool:
    """Whether `plan` has a use for the table's distinct counts."""
    large = (scope.table.entry.estimated_rows or 0) >= LARGE
    return scope.dialect.GROUPS_REPEATED_VALUES and large and any(map(_tests_pattern, probes))


def plan(scope: Scope, probes: Sequence[Probe], distinct: Mapping[str, float] | None = None) -> list[Statement]:
    """The shared scan comes first, since it brings the row count that the others are judged with."""
    grouped = list(_grouped(scope, probes, distinct or {}))
    taken = {each for statement in grouped for each in statement.probes}
    scans: dict[str | None, list[Probe]] = defaultdict(list)
    for each in probes:
        if each.shares_scan and each not in taken:
            scans[each.where_text].append(each)
    most = scope.dialect.MOST_AGGREGATES
    shared = [scan[start : start + most] for scan in scans.values() for start in range(0, len(scan), most)]
    alone = [[each] for each in probes if not each.shares_scan]
    return [Statement(scope, tuple(group)) for group in shared + alone] + grouped


def _grouped(scope: Scope, probes: Sequence[Probe], distinct: Mapping[str, float]) -> Iterator[Statement]:
    """Columns with patterns and few values, as many together as keeps the groups few."""
    by_column: dict[str, list[Probe]] = defaultdict(list)
    for each in probes:
        if name := _text_column(each):
            by_column[name].append(each)
    most = min(_MOST_GROUPS, (scope.table.entry.estimated_rows or 0) / _FEWEST_ROWS_A_GROUP)
    chosen = [name for name, own in by_column.items() if any(map(_tests_pattern, own)) and name in distinct]
    together: list[tuple[float, list[str]]] = []
    for name in sorted((name for name in chosen if distinct[name] <= most), key=distinct.__getitem__):
        if together and together[-1][0] * distinct[name] <= most / 5:
            together[-1] = (together[-1][0] * distinct[name], [*together[-1][1], name])
        else:
            together.append((distinct[name], [name]))
    for _, names in reversed(together):
        yield Statement(scope, tuple(each for name in names for each in by_column[name]), tuple(names))


def _text_column(each: Probe) -> str | None:
    if not isinstance(each.measure, m.ValueMeasure) or each.measure.field.steps or each.condition is None:
        return None
    column = each.scope.column(each.measure.field)
    return column.name if column.type.is_text else None


def _tests_pattern(each: Probe) -> bool:
    return isinstance(each.measure, m.Format) or (isinstance(each.measure, m.Invalid) and bool(each.measure.pattern))
