"""The shapes of SQL rule that the planner knows: a count of rows, and an aggregate over the table."""

from collections.abc import Callable
from typing import NamedTuple

from sqlglot import exp

from studio.sources.sql.dialect import identifier
from studio.verification.sql.values import all_of, when

IsOwn = Callable[[exp.Table], bool]
_AGGREGATES = (exp.Count, exp.CountIf, exp.Sum, exp.Avg, exp.Min, exp.Max)
_AGGREGATES_TOO = (exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop)
# What may join aggregates. None of these makes rows or long text.
_AROUND = (
    *(exp.Paren, exp.Literal, exp.Null, exp.Boolean, exp.Var, exp.Interval, exp.CurrentDate, exp.CurrentTimestamp),
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.Abs, exp.Round, exp.Floor, exp.Ceil),
    *(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.Is, exp.And, exp.Or, exp.Not),
    *(exp.Coalesce, exp.Nullif, exp.Case, exp.If, exp.Greatest, exp.Least, exp.Extract, exp.Ln, exp.Exp, exp.Sqrt),
)


class Aggregate(NamedTuple):
    expression: exp.Expr
    where: exp.Expr | None


class Counting(NamedTuple):
    condition: exp.Expr
    unit: str  # "rows", or "percent" of all rows
    # The count, where the query can give null in its place: a SUM of no rows, or a share of none.
    nullable: Aggregate | None = None


def counted_rows(query: exp.Expr, is_own: IsOwn, table_name: str) -> Counting | None:
    """The rows that a query counts, with the table called `table_name`."""
    if (plain := over_table(query, is_own, table_name)) is None:
        return None
    value, where = _without_default(plain.expression), plain.where
    has_default = value is not plain.expression
    if counts_all(value):
        return Counting(where, "rows") if where else None
    if condition := _counted(value):
        nullable = Aggregate(value.copy(), where and where.copy()) if isinstance(value, exp.Sum) else None
        return Counting(all_of(where, condition) if where else condition, "rows", None if has_default else nullable)
    if where is None and isinstance(value, exp.Div):
        share, whole = _bare(value.this), _bare(value.expression)
        if isinstance(whole, exp.Nullif) and _is_number(whole.expression, "0"):
            whole = whole.this
        if isinstance(share, exp.Mul) and counts_all(whole):
            for factor, part in ((share.this, share.expression), (share.expression, share.this)):
                # Plain 100 would make it a division of whole numbers on some engines.
                if _is_number(factor, "100.0") and (condition := _counted(_bare(part))):
                    of_some = Aggregate(when(whole.copy() > 0, part.copy()), None)
                    return Counting(condition, "percent", None if has_default else of_some)
    return None


def single_aggregate(query: exp.Expr, is_own: IsOwn, table_name: str) -> Aggregate | None:
    """For a query that is sure to give one row with one short value, from one pass over the table."""
    plain = over_table(query, is_own, table_name)
    if plain is None or not plain.expression.find(exp.AggFunc) or not _joins_aggregates(plain.expression):
        return None
    return plain if all(is_simple(part) for part in (plain.expression, plain.where) if part) else None


def is_simple(expression: exp.Expr) -> bool:
    """Whether it can share a scan: a subquery or DISTINCT would slow the rest, and an unknown function may."""
    slow = expression.find_all(exp.Query, exp.Distinct, exp.Window, exp.Anonymous, exp.AnonymousAggFunc)
    return all(node.meta.get("built_in") for node in slow)


def over_table(query: exp.Expr, is_own: IsOwn, table_name: str) -> Aggregate | None:
    """`SELECT one FROM table [WHERE …]`, and nothing else."""
    clauses = {key for key, value in query.args.items() if value}
    if not isinstance(query, exp.Select) or clauses - {"where"} != {"expressions", "from_"}:
        return None
    table = query.args["from_"].this
    if len(query.expressions) != 1 or not isinstance(table, exp.Table) or not is_own(table) or table.alias_column_names:
        return None
    if any(value and key not in ("this", "db", "catalog", "alias") for key, value in table.args.items()):
        return None
    # DuckDB's COLUMNS(…) makes several values of one.
    if query.find(exp.Columns):
        return None
    query = query.copy()
    own, called = query.args["from_"].this, table.alias_or_name.casefold()
    nested = [node for node in query.find_all(exp.Table, exp.TableAlias) if node is not own and node.parent is not own]
    inner = {(node.alias_or_name if isinstance(node, exp.Table) else node.name).casefold() for node in nested}
    renamed = called != table_name.casefold()
    for column in query.find_all(exp.Column):
        if column.table.casefold() == called:
            if renamed and not inner.isdisjoint((called, table_name.casefold())):
                return None
            column.set("table", identifier(table_name) if nested else None)
            column.set("db", None)
            column.set("catalog", None)
        elif renamed and called in (column.parts[0].name.casefold(), ""):
            # The alias stands for the whole row, or starts a path into a struct.
            return None
    where = query.args.get("where")
    return Aggregate(_bare(query.expressions[0].unalias()), where and where.this)


def _counted(value: exp.Expr) -> exp.Expr | None:
    condition: exp.Expr | None = None
    if isinstance(value, exp.CountIf):
        condition = value.this
    elif isinstance(value, exp.Filter) and counts_all(value.this):
        condition = value.expression.this
    elif isinstance(value, exp.Count | exp.Sum) and isinstance(case := value.this, exp.Case) and not case.this:
        branches, default = case.args["ifs"], case.args.get("default")
        ignored = default is None or isinstance(default, exp.Null)
        summed = isinstance(value, exp.Sum) and default is not None and _is_number(default, "0")
        if len(branches) == 1 and _is_number(branches[0].args["true"], "1") and (ignored or summed):
            condition = branches[0].this
    return condition


def _joins_aggregates(node: exp.Expr) -> bool:
    if isinstance(node, exp.Filter):
        return _joins_aggregates(node.this)
    if isinstance(node, exp.Min | exp.Max):
        return not node.expressions and isinstance(_bare(node.this), exp.Column | exp.Length | exp.Abs | exp.Sub)
    if isinstance(node, _AGGREGATES + _AGGREGATES_TOO):
        return True
    if isinstance(node, exp.Cast):
        return node.to.is_type(*exp.DataType.NUMERIC_TYPES, "date") and _joins_aggregates(node.this)
    return isinstance(node, _AROUND) and all(map(_joins_aggregates, node.iter_expressions()))


def _without_default(value: exp.Expr) -> exp.Expr:
    if isinstance(value, exp.Coalesce) and len(value.expressions) == 1 and _is_number(value.expressions[0], "0"):
        return _bare(value.this)
    return value


def counts_all(node: exp.Expr) -> bool:
    if not isinstance(node, exp.Count) or node.expressions:
        return False
    return node.this is None or isinstance(node.this, exp.Star | exp.Literal)


def _is_number(node: exp.Expr, written: str) -> bool:
    return isinstance(node, exp.Literal) and not node.is_string and node.name == written


def _bare(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node
