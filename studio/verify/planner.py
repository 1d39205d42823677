"""From measures to the fewest statements that take them."""

from dataclasses import dataclass

from sqlglot import exp

from studio.contract import measures as m
from studio.errors import StudioError
from studio.verify.contract_sql import parse_query
from studio.verify.predicates import breaks, key_values, present
from studio.verify.scope import Scope

# PostgreSQL allows 1,664 values in a row.
_MOST_AGGREGATES = 1000


@dataclass(frozen=True)
class Probe:
    """How one measure is taken: an aggregate that can share a scan of the table, or a query of its own."""

    measure: m.Measure
    expression: exp.Expr
    shares_scan: bool = True


@dataclass(frozen=True)
class Statement:
    scope: Scope
    probes: tuple[Probe, ...]

    @property
    def query(self) -> exp.Expr:
        """One row, with a value for each probe."""
        if self.probes[0].shares_scan:
            return self.scope.select(*(probe.expression.copy() for probe in self.probes))
        return self.probes[0].expression

    def halves(self) -> list["Statement"]:
        middle = len(self.probes) // 2
        return [Statement(self.scope, self.probes[:middle]), Statement(self.scope, self.probes[middle:])]


def probe(measure: m.Measure, scope: Scope) -> Probe:
    """Raises StudioError when the measure cannot be taken on this table."""
    dialect = scope.dialect
    match measure:
        case m.RowCount():
            return Probe(measure, _count())
        case m.ValueMeasure():
            return Probe(measure, dialect.count_where(breaks(measure, scope)))
        case m.Age(field, timezone):
            column = scope.column(field)
            if column.type.logical not in ("date", "timestamp"):
                raise StudioError(f"`{column.name}` is {column.type_name}, not a date or a timestamp.")
            edge = (exp.Max if isinstance(measure, m.Freshness) else exp.Min)(this=dialect.column(column.name))
            return Probe(measure, dialect.seconds_since(dialect.instant(edge, column.type, timezone)))
        case m.Orphans():
            return Probe(measure, scope.select(_count()).where(breaks(measure, scope)), shares_scan=False)
        case m.Duplicates(fields):
            return Probe(measure, _surplus(fields, scope), shares_scan=False)
        case m.Query():
            return Probe(measure, parse_query(measure, scope), shares_scan=False)
    raise StudioError(f"A {measure.kind} rule has nothing to measure.")


def plan(scope: Scope, probes: list[Probe]) -> list[Statement]:
    """The shared scan comes first, since it brings the row count that the others are judged with."""
    shared = [each for each in probes if each.shares_scan]
    scans = [shared[start : start + _MOST_AGGREGATES] for start in range(0, len(shared), _MOST_AGGREGATES)]
    return [Statement(scope, tuple(group)) for group in scans + [[each] for each in probes if not each.shares_scan]]


def _count() -> exp.Expr:
    return exp.Count(this=exp.Star())


def _surplus(fields: tuple[m.Field, ...], scope: Scope) -> exp.Expr:
    keys = key_values(fields, scope)
    in_scope = scope.dialect.count_where(scope.where.copy()) if scope.where else _count()
    # Rows in scope are compared with the whole table: all are surplus if the key also stands outside the scope.
    groups = (
        exp.select(in_scope.as_("in_scope"), _count().as_("in_all"))
        .from_(scope.dialect.table(scope.table.entry))
        .where(present(*keys))
        .group_by(*keys)
        .having(_count() > 1)
    )
    total = "COALESCE(SUM(CASE WHEN in_scope = in_all THEN in_scope - 1 ELSE in_scope END), 0)"
    return exp.select(total).from_(groups.subquery("repeated"))
