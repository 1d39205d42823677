"""Builds the rules that suggesters propose: their ids, descriptions and SQL."""

from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from studio.contract import ZERO, Rule, Threshold
from studio.contract import measures as m
from studio.contract.measures.queries import count_where
from studio.contract.types.type_names import SqlType
from studio.contract.write.placement import plain_name
from studio.drafts.profile import ColumnProfile
from studio.drafts.suggestion import Confidence, Origin, Suggestion
from studio.sources import Constraints, TableInfo
from studio.sources.sql.dialect import Dialect


@dataclass(frozen=True)
class Candidate:
    """A suggestion that the full table has yet to confirm."""

    suggestion: Suggestion
    # The words for one row that breaks it, and for several. If None, such a row rules the suggestion out.
    fault: tuple[str, str] | None = None
    expects_misses: bool = False  # the misses are normal, so the rule takes a tolerance


@dataclass(frozen=True)
class DraftedTable:
    """The table that is being drafted, and the engine that its contract's SQL is written for."""

    table: TableInfo
    constraints: Constraints
    dialect: Dialect
    stated_dialect: str | None
    parents: dict[str, tuple[TableInfo, str]] = field(default_factory=dict)  # the keys that columns' names point to

    def rule(
        self, measure: m.Measure, about: str, description: str, threshold: Threshold = ZERO, **settings: Any
    ) -> Rule:
        parts = (self.table.name, *map(str, measure.reads), about)
        id_ = "_".join(plain_name(part).strip("_").lower() for part in parts)
        if isinstance(measure, m.Query):
            settings = {"unit": "", **settings}
        return Rule(self.table.name, measure, threshold, id=id_, description=description, **settings)

    def count_of(self, condition: exp.Expr, column: m.Field | None) -> m.Query:
        return m.Query(count_where(self.dialect.render(condition)), column, self.stated_dialect)

    def aggregate(self, value: exp.Expr, where: exp.Expr, column: m.Field | None) -> m.Query:
        sql = f"SELECT {self.dialect.render(value)}\nFROM {{object}}\nWHERE {self.dialect.render(where)}"
        return m.Query(sql.replace(" \n", "\n"), column, self.stated_dialect)

    def on_new_line(self, part: exp.Expr, indent: int) -> exp.Expr:
        return exp.Var(this="\n" + " " * indent + self.dialect.render(part))


def propose(
    rule: Rule,
    source: Origin,
    confidence: Confidence,
    reason: str,
    fault: tuple[str, str] | None = None,
    *,
    expects_misses: bool = False,
    **more: Any,
) -> Candidate:
    """Weak evidence is offered unchecked."""
    more = {"checked": confidence != "low", **more}
    return Candidate(Suggestion(rule, source, confidence, reason, **more), fault, expects_misses)


def confidence_from(rows: int) -> Confidence:
    """For a rule that no row breaks. The chance that the next one will is about one in `rows`."""
    return "high" if rows >= 1000 else "medium" if rows >= 50 else "low"


def are(what: str) -> tuple[str, str]:
    return f"is {what}", f"are {what}"


def own_column() -> exp.Expr:
    return exp.Var(this="{property}")


def double(value: exp.Expr) -> exp.Expr:
    return exp.Cast(this=value, to=exp.DataType.build("double"))


def before(dialect: Dialect, moment: exp.Expr, type_: SqlType, days_ago: int) -> exp.Expr:
    since = dialect.since(moment, type_, days_ago)
    return exp.LT(this=since.this, expression=since.expression) if isinstance(since, exp.GTE) else exp.not_(since)


def between_days(dialect: Dialect, moment: exp.Expr, type_: SqlType, start: int, end: int) -> exp.Expr:
    """From the start of one day to the start of another, both counted back from today."""
    return exp.and_(dialect.since(moment, type_, start), before(dialect, moment, type_, end), copy=False)


def typical_input(value: exp.Expr, column: ColumnProfile) -> tuple[exp.Expr, exp.Expr]:
    """What to count and what to average. Logarithms keep a few large values from swaying a skewed column."""
    if column.is_skewed:
        return only_if(value > 0, value), only_if(value > 0, exp.Ln(this=double(value.copy())))
    # Some engines round the average of whole numbers.
    return value.copy(), double(value.copy()) if column.is_integer else value.copy()


def only_if(condition: exp.Expr, value: exp.Expr) -> exp.Expr:
    if isinstance(value, exp.Case):
        return only_if(exp.and_(condition, value.args["ifs"][0].this), value.args["ifs"][0].args["true"])
    return exp.case().when(condition.copy(), value.copy(), copy=False)
