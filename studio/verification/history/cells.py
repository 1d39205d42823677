"""Aggregates by day. One scan sorts a table's rows into cells, and each day's figure is added up from those."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from operator import add
from typing import Any

from sqlglot import exp

from studio.errors import QueryFailed, StudioError
from studio.sources.source import Row
from studio.sources.sql.dialect import identifier
from studio.verification.execute.probes import count_all, repeats
from studio.verification.history.days import NO_TIME, Clock, Span, TableDays
from studio.verification.sql.values import negation, when

MOST_CELLS = 200_000
_MOST_GROUP_DAYS = 500_000
ByGroup = dict[Row, list[Any]]  # each group's figure on each day; None where it has no rows


class TooManyGroups(StudioError):
    pass


@dataclass(frozen=True, eq=False)
class Tally:
    """An aggregate whose values over separate rows can be combined."""

    aggregate: exp.Expr
    combine: Callable[[Any, Any], Any] = add
    spans: tuple[Span, ...] = ()  # beside that of the rows that have arrived
    keys: tuple[str, ...] = ()
    only_rows: exp.Expr | None = None  # takes a scan of its own
    repeated: tuple[exp.Expr, ...] = ()  # to count only the rows whose key an earlier row has too


Tallied = dict[Tally, ByGroup | StudioError]


def tally(table: TableDays, tallies: Sequence[Tally], vet: bool) -> Tallied:
    """`vet` if any holds SQL from the contract. One tally's error takes no other with it."""
    shared: dict[Hashable, list[Tally]] = defaultdict(list)
    for each in tallies:
        clocks = frozenset(span.clock for span in (table.arrived, *each.spans))
        shared[each if each.only_rows or each.repeated else (each.keys, clocks)].append(each)
    most = table.scope.dialect.MOST_AGGREGATES
    scans = [_Scan(table, own[start : start + most]) for own in shared.values() for start in range(0, len(own), most)]
    found: Tallied = {}
    queue: deque[_Scan] = deque()

    def submit(scan: _Scan) -> None:
        try:
            sql = scan.sql
            if vet and (refusal := table.session.refusals([sql]).get(sql)):
                raise QueryFailed(refusal)
            queue.append(scan)
        except StudioError as error:
            failed(scan, error)

    def failed(scan: _Scan, error: StudioError) -> None:
        table.session.job.check()
        if len(scan.tallies) > 1 and getattr(error, "own_fault", True):
            middle = len(scan.tallies) // 2
            submit(_Scan(table, scan.tallies[:middle]))
            submit(_Scan(table, scan.tallies[middle:]))
        else:
            found.update(dict.fromkeys(scan.tallies, error))

    for scan in scans:
        submit(scan)
    for scan, answer in table.session.drain(queue, lambda each: each.sql):
        hidden = table.session.hidden_rows.get(scan.sql)
        if isinstance(answer, QueryFailed):
            failed(scan, answer)
        elif hidden and hidden.none_show:
            found.update(dict.fromkeys(scan.tallies, StudioError(str(hidden))))
        else:
            found.update(scan.read(answer))
    return found


@dataclass(frozen=True, eq=False)
class _Scan:
    table: TableDays
    tallies: Sequence[Tally]

    @cached_property
    def edges(self) -> dict[Clock, list[datetime]]:
        edges: dict[Clock, set[datetime]] = defaultdict(set)
        for span in {self.table.arrived, *(span for each in self.tallies for span in each.spans)}:
            edges[span.clock].update(span.starts, span.ends)
        return {clock: sorted(edges[clock]) for clock in sorted(edges, key=str)}

    @cached_property
    def aggregates(self) -> dict[Tally, str]:
        return {each: self.table.scope.dialect.render(each.aggregate) for each in self.tallies}

    @cached_property
    def sql(self) -> str:
        table, first = self.table, self.tallies[0]
        if first.repeated:
            return table.scope.dialect.render(self._repeats(first).limit(MOST_CELLS + 1), copy=False)
        dialect, groups = table.scope.dialect, list(map(table.scope.dialect.column, first.keys))
        query = table.scope.select().where(first.only_rows, *self._reach(), copy=False)
        for index, (clock, edges) in enumerate(self.edges.items()):
            groups.append(place := table.place(clock, edges))
            if dialect.NUMBERS:
                name = identifier(f"_place{index}")
                numbers = dialect.fill(dialect.NUMBERS, exp.convert(NO_TIME), exp.convert(len(edges)))
                groups[-1] = dialect.column(name.name)
                alias = exp.TableAlias(this=name, columns=[name.copy()])
                query.join(exp.Table(this=numbers, alias=alias), on=groups[-1].eq(place), copy=False)
        query.select(*groups, *(exp.Var(this=text) for text in dict.fromkeys(self.aggregates.values())), copy=False)
        return table.scope.dialect.render(query.group_by(*groups).limit(MOST_CELLS + 1, copy=False), copy=False)

    def _reach(self) -> Iterator[exp.Expr]:
        """No row before the first window is read, if all its tallies have the same."""
        for span in set.intersection(*(set(each.spans) for each in self.tallies)):
            if span.starts:
                yield negation(self.table.is_before(span.clock, span.starts[0]))

    def _repeats(self, counted: Tally) -> exp.Select:
        """A row is surplus on the days on which it counts together with an earlier row of its key."""
        table, column, count = self.table, self.table.scope.dialect.column, len(self.table.days)
        enters: exp.Expr = table.place(table.arrived.clock, table.ends, of_null=0)
        leaves: exp.Expr = exp.convert(count)
        for span in counted.spans:
            leaves = table.place(span.clock, span.starts, of_null=0)
            if span.ends and span.clock != table.arrived.clock:
                starts = table.place(span.clock, span.ends)
                enters = when(starts > enters, starts, enters)
        values = {f"_key{n}": column(name) for n, name in enumerate(counted.keys)}
        keys = list(map(column, values))
        values |= {f"_value{n}": each for n, each in enumerate(counted.repeated)}
        partition = list(map(column, values))
        values |= {"_enters": enters, "_leaves": leaves}
        rows = table.scope.select(*(value.as_(identifier(name)) for name, value in values.items()))
        rows = rows.where(counted.only_rows, *self._reach(), *self._may_repeat(counted), copy=False)
        enters, leaves = column("_enters"), column("_leaves")
        earlier = exp.WindowSpec(kind="ROWS", start="UNBOUNDED", start_side="PRECEDING", end="1", end_side="PRECEDING")
        order = exp.Order(expressions=[enters.copy()])
        covered = exp.Window(this=exp.Max(this=leaves.copy()), partition_by=partition, order=order, spec=earlier)
        marked = exp.select(*keys, enters, leaves, covered.as_(identifier("_covered"))).from_(rows.subquery("keyed"))
        cell = [*keys, enters, when(column("_covered") < leaves, column("_covered"), leaves.copy())]
        surplus = exp.select(*cell, count_all()).from_(marked.subquery("marked"))
        return surplus.where(column("_covered") > enters).group_by(*cell)

    def _may_repeat(self, counted: Tally) -> Iterator[exp.Expr]:
        """Most keys never repeat, and that is much quicker to show than on which days they do."""
        scope = self.table.scope
        named = [scope.table.column(each.name) if isinstance(each, exp.Column) else None for each in counted.repeated]
        key = [(scope.dialect.column(each.name), each.type) for each in named if each and not each.collation]
        if len(key) == len(named) and (mark := scope.dialect.fingerprint(key)):
            yield scope.select(repeats(mark)).where(counted.only_rows, *self._reach()).subquery(copy=False) > 0

    def read(self, rows: list[Row]) -> Tallied:
        table, keys, count = self.table, len(self.tallies[0].keys), len(self.table.days)
        groups = {_hashable(row[:keys]) for row in rows}
        if len(rows) > MOST_CELLS or len(groups) * count > _MOST_GROUP_DAYS:
            return dict.fromkeys(self.tallies, TooManyGroups("It has too many groups to follow them all at once."))
        if self.tallies[0].repeated:
            cells = [(_hashable(row[:keys]), range(row[-3], row[-2]), row[-1]) for row in rows]
            return {self.tallies[0]: _by_day(cells, add, count)}
        places = {clock: keys + index for index, clock in enumerate(self.edges)}
        texts = list(dict.fromkeys(self.aggregates.values()))
        days: dict[tuple[Span, ...], list[range]] = {}
        for spans in {each.spans for each in self.tallies}:
            ranges = [self._days(span, [row[places[span.clock]] for row in rows]) for span in (table.arrived, *spans)]
            days[spans] = [
                range(max(r.start for r in own), min(r.stop for r in own)) for own in zip(*ranges, strict=True)
            ]
        found: Tallied = {}
        for each, text in self.aggregates.items():
            at = keys + len(places) + texts.index(text)
            cells = [(_hashable(row[:keys]), on, row[at]) for row, on in zip(rows, days[each.spans], strict=True)]
            found[each] = _by_day(cells, each.combine, count)
        return found

    def _days(self, span: Span, places: list[int]) -> list[range]:
        known = {place: span.days_at(int(place), self.edges[span.clock], len(self.table.days)) for place in set(places)}
        return [known[place] for place in places]


def _hashable(key: Row) -> Row:
    # NaN is no equal of itself, and a list cannot be a key.
    return tuple(repr(each) if isinstance(each, list | dict) or each != each else each for each in key)


def _by_day(cells: list[tuple[Row, range, Any]], combine: Callable[[Any, Any], Any], count: int) -> ByGroup:
    def merged(one: Any, other: Any) -> Any:
        return other if one is None else one if other is None else combine(one, other)

    staying: ByGroup = defaultdict(lambda: [None] * count)  # by the day on which they come
    passing: ByGroup = defaultdict(lambda: [None] * count)
    for key, days, value in cells:
        into = staying[key] if days.stop == count else passing[key]
        for day in days[:1] if days.stop == count else days:
            into[day] = merged(into[day], value)
    return {
        key: list(map(merged, accumulate(staying[key], merged), passing[key]))
        for key in dict.fromkeys([*staying, *passing])
    }
