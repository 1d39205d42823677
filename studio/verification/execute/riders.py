"""Aggregates of a whole table that ride on a scan of its groups: each is taken by group, and then added up."""

from sqlglot import exp

from studio.sources.sql.dialect import identifier
from studio.verification.execute.probes import Probe


def can_ride(probe: Probe) -> bool:
    """Only where the parts give exactly the whole. Sums of floats do not, and free SQL may hold anything."""
    if probe.where or probe.grouping or not probe.shares_scan:
        return False
    if probe.is_written and not (probe.condition or probe.scoped):
        return False
    for call in (call for each in probe.aggregates for call in each.find_all(exp.AggFunc)):
        is_exact_total = isinstance(call, exp.Sum | exp.Avg) and bool(probe.scoped) and _is_exact(call.this, probe)
        if call.find(exp.Distinct) or not (isinstance(call, exp.Count | exp.Min | exp.Max) or is_exact_total):
            return False
    return True


def _is_exact(value: exp.Expr, probe: Probe) -> bool:
    if isinstance(value, exp.Case) and len(value.args["ifs"]) == 1 and not value.args.get("default"):
        value = value.args["ifs"][0].args["true"]
    column = probe.scope.table.column(value.name) if isinstance(value, exp.Column) else None
    return column is not None and (column.type.logical == "integer" or column.type.name == "numeric")


def over_groups(aggregate: exp.Expr, by_group: dict[str, exp.Expr]) -> exp.Expr:
    """The aggregate from the values of all groups. What it needs of each group is added to `by_group`."""

    def of_all(part: exp.Expr, combine: type[exp.AggFunc]) -> exp.Expr:
        by_group[name := f"_part{len(by_group)}"] = part
        return exp.Window(this=combine(this=exp.column(identifier(name))))

    def combined(node: exp.Expr) -> exp.Expr:
        match node.this if isinstance(node, exp.Filter) else node:
            case exp.Count():
                return exp.cast(of_all(node.copy(), exp.Sum), "bigint")
            case exp.Min() | exp.Max() | exp.Sum() as call:
                return of_all(node.copy(), type(call))
            case exp.Avg():
                total, count = (of_all(each(this=node.this.copy()), exp.Sum) for each in (exp.Sum, exp.Count))
                return exp.Div(this=total, expression=exp.Nullif(this=count, expression=exp.convert(0)), typed=True)
        return node

    return aggregate.transform(combined)
