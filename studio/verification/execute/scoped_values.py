"""The statement that finds the worst groups of scoped rules, and the measurements that scoped probes give."""

from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from studio.contract.scopes.figures import Kind
from studio.contract.scopes.shapes import Shape
from studio.document.numbers import measured_number
from studio.sources.source import Row
from studio.sources.sql.dialect import identifier
from studio.verification.execute.probes import Probe, count_all
from studio.verification.measurement import MOST_GROUPS, Group, Groups, Measurement
from studio.verification.sql.values import any_of, is_null, when


def groups_query(probes: Sequence[Probe]) -> exp.Select:
    """A row for each group that is among some probe's worst, so that a million groups stay on the server.

    It has the keys, the group's rows, each probe's figure, each probe's rank, and the groups and rows in all.
    """
    first = probes[0]
    assert first.grouping
    scope, (names, fewest), column = first.scope, first.grouping, first.scope.dialect.column
    keys, figures = [f"_key{n}" for n in range(len(names))], [f"_figure{n}" for n in range(len(probes))]
    values = [*map(column, names), count_all(), *(each.expression.copy() for each in probes)]
    groups = scope.select(
        *(value.as_(identifier(name)) for value, name in zip(values, [*keys, "_rows", *figures], strict=True))
    )
    groups = (
        groups.where(first.where).group_by(*map(column, names)).having(count_all() >= fewest if fewest > 1 else None)
    )

    def rank(probe: Probe, name: str) -> exp.Expr:
        assert probe.scoped
        shape, value = probe.scoped.shape, column(name)
        if shape.figure.unit == "percent":
            value = exp.Div(this=exp.cast(value, "double"), expression=column("_rows"), typed=True)
        order = [when(is_null(column(name)), *map(exp.convert, (1, 0))), value, *map(column, keys)]
        ordered = [exp.Ordered(this=each, desc=each is value and shape.worst == "MAX") for each in order]
        return exp.Window(this=exp.RowNumber(), order=exp.Order(expressions=ordered))

    ranks = [rank(each, name).as_(identifier(f"_rank{name}")) for each, name in zip(probes, figures, strict=True)]
    totals = [
        exp.Window(this=count_all()).as_(identifier("_groups")),
        exp.Window(this=exp.Sum(this=column("_rows"))).as_(identifier("_all")),
    ]
    ranked = exp.select(*map(column, [*keys, "_rows", *figures]), *ranks, *totals).from_(groups.subquery("each_group"))
    worst = any_of(*(column(each.alias) <= MOST_GROUPS for each in ranks))
    return exp.select("*").from_(ranked.subquery("ranked")).where(worst)


def worst_groups(probes: Sequence[Probe], rows: Sequence[Row]) -> list[list[Row]]:
    """For each probe, rows of its figure, the group's rows, the groups and rows in all, and the key."""
    keys, count = len((probes[0].grouping or ((),))[0]), len(probes)

    def of(index: int) -> list[Row]:
        ranked = sorted(rows, key=lambda row: row[keys + 1 + count + index])[:MOST_GROUPS]
        return [(row[keys + 1 + index], row[keys], *row[-2:], row[:keys]) for row in ranked]

    return list(map(of, range(count)))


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
