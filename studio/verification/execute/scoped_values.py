"""The statement that finds the worst groups of scoped rules, and the measurements that scoped probes give."""

from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any

from sqlglot import exp

from studio.contract.scopes.figures import Kind
from studio.contract.scopes.shapes import Shape
from studio.document.numbers import measured_number
from studio.sources.source import Row
from studio.sources.sql.dialect import identifier
from studio.verification.execute.probes import Probe
from studio.verification.execute.riders import over_groups
from studio.verification.measurement import MOST_GROUPS, Group, Groups, Measurement
from studio.verification.sql.values import any_of, is_null, negation, when


def groups_query(probes: Sequence[Probe], where: exp.Expr | None, riders: Sequence[Probe] = ()) -> exp.Select:
    """A row for each group that is among some probe's worst, so that a million groups stay on the server.

    After the keys, each probe has five values: its figure, the group's rows, its groups and rows in all, and a rank.
    Then come the riders' values, the same in every row.
    """
    scope, names, column = probes[0].scope, probes[0].grouping, probes[0].scope.dialect.column
    values = {f"_key{n}": column(name) for n, name in enumerate(names)}
    keys, ranked, worst = list(values), dict[str, exp.Expr](), []
    for n, each in enumerate(probes):
        assert each.scoped and each.second
        shape, figure, rows = each.scoped.shape, column(f"_figure{n}"), column(f"_rows{n}")
        # A count of the rows in scope is its own size, and is taken once.
        counted, rows = rows.name, figure.copy() if each.expression == each.second else rows
        values |= {figure.name: each.expression.copy(), rows.name: each.second.copy()}
        is_judged, value = rows >= shape.scope.fewest_rows, figure.copy()
        if shape.figure.unit == "percent":
            value = exp.Div(this=exp.cast(figure, "double"), expression=when(is_judged.copy(), rows.copy()), typed=True)
        standing = exp.case().when(negation(is_judged.copy()), "2").when(is_null(figure.copy()), "1").else_("0")
        order = [exp.Ordered(this=value, desc=shape.worst == "MAX"), *map(column, keys)]
        ranked |= {
            figure.name: figure,
            counted: rows,
            f"_groups{n}": exp.Window(this=exp.Count(this=when(is_judged.copy(), rows.copy()))),
            f"_all{n}": exp.Window(this=exp.Sum(this=when(is_judged, rows.copy()))),
            f"_rank{n}": exp.Window(this=exp.RowNumber(), order=exp.Order(expressions=[standing, *order])),
        }
        worst.append(column(f"_rank{n}") <= MOST_GROUPS)
    for n, aggregate in enumerate(each for rider in riders for each in rider.aggregates):
        ranked[f"_whole{n}"] = over_groups(aggregate, values)
    groups = scope.select(*_named(values)).where(where).group_by(*map(column, names))
    each_group = exp.select(*map(column, keys), *_named(ranked)).from_(groups.subquery("each_group"))
    return exp.select("*").from_(each_group.subquery("ranked")).where(any_of(*worst))


def _named(values: Mapping[str, exp.Expr]) -> list[exp.Expr]:
    return [value.as_(identifier(name)) for name, value in values.items()]


def worst_groups(probes: Sequence[Probe], rows: Sequence[Row]) -> Iterator[list[Row]]:
    """For each probe, rows of its figure, the group's rows, the groups and rows in all, and the key."""
    keys = len(probes[0].grouping)
    for at in range(keys, keys + 5 * len(probes), 5):
        ranked = sorted(rows, key=itemgetter(at + 4))[:MOST_GROUPS]
        yield [(*row[at : at + 4], row[:keys]) for row in ranked if row[at + 4] <= row[at + 2]]


def scoped_measurement(probe: Probe, answer: list[Row]) -> Measurement:
    assert probe.scoped
    shape = probe.scoped.shape
    if not probe.grouping:
        return of_scope(shape, answer[0][0], int(answer[0][1]))
    groups = [
        Group(key, value, int(rows))
        for figure, rows, _, _, key in answer
        if (value := of_scope(shape, figure, int(rows)).value) is not None
    ]
    total, rows = map(int, answer[0][2:4]) if answer else (0, 0)
    return of_groups(shape, Groups(probe.scoped.keys, tuple(groups), total), rows)


def of_scope(shape: Shape, figure: Any, rows: int) -> Measurement:
    """From the figure over the rows in scope. For a share, that is the count."""
    if not rows:
        return Measurement(shape.on_no_rows, in_scope=0)
    if shape.figure.kind in (Kind.BAD_ROWS, Kind.REPEATS, Kind.QUERY):
        bad = int(figure)
        return Measurement(100 * bad / rows if shape.figure.unit == "percent" else bad, in_scope=rows, bad_rows=bad)
    return Measurement(None if figure is None else measured_number(figure), in_scope=rows)


def of_groups(shape: Shape, groups: Groups, rows: int) -> Measurement:
    return Measurement(groups.worst[0].value if groups.worst else shape.on_no_rows, in_scope=rows, groups=groups)
