"""A draft and its suggestions, and which of them a contract already covers."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal

from studio.contract import Contract, Rule, labels
from studio.contract import measures as m
from studio.document import Document
from studio.verification import Measurement

Origin = Literal["catalog", "data", "relation", "history"]
Confidence = Literal["high", "medium", "low"]
TOLERANT = "_mostly"  # ends the id of the tolerance that is offered beside a near miss


class SqlKind(StrEnum):
    """The drafted SQL rules of which a column has at most one. A saved contract tells them only by their ids' ends."""

    DAILY_NULLS = "daily_nulls"
    TYPICAL = "typical"
    NOT_FUTURE = "not_future"

    @classmethod
    def of(cls, rule: Rule) -> "SqlKind | None":
        name = (rule.id or "").removesuffix(TOLERANT) if isinstance(rule.measure, m.Query) else ""
        return next((kind for kind in cls if name.endswith(f"_{kind}")), None)


@dataclass(frozen=True)
class Trend:
    title: str
    values: tuple[float | None, ...]  # one a day, ending yesterday; None for a day with too few rows
    unit: str = ""


@dataclass(frozen=True)
class Evidence:
    """A column's profile, or a whole table's. It holds no value of a personal column."""

    rows: int
    sampled: int
    nulls: int | None = None
    personal: bool = False
    top: tuple[tuple[str, float], ...] = ()  # the commonest values, each with its share of the filled rows
    histogram: tuple[int, ...] = ()
    of: str = ""  # what the histogram counts
    span: tuple[str, str] = ("", "")  # its two ends
    trends: tuple[Trend, ...] = ()


@dataclass(frozen=True)
class Suggestion:
    rule: Rule
    source: Origin
    confidence: Confidence
    reason: str
    checked: bool = True  # an unchecked suggestion is offered, and is not in the text
    finding: bool = False  # the reason tells of a fault in the data
    seen: Measurement | None = None
    trend: Trend | None = None
    listed: tuple[m.Scalar, ...] = ()  # the order in which to write a list, when it is not the sorted one

    def __str__(self) -> str:
        return f"{labels.subject(self.rule)}: {self.reason}"


@dataclass(frozen=True)
class Draft:
    document: Document
    suggestions: tuple[Suggestion, ...]
    notes: tuple[str, ...] = ()  # what could not be profiled, and why
    evidence: Mapping[tuple[str, str | None], Evidence] = field(default_factory=dict)  # by table and column
    gaps: tuple[str, ...] = ()  # the notes that tell of tables, columns and rules that the database refused
    cautions: tuple[str, ...] = ()  # the notes that tell of rows that the role may not see

    @property
    def findings(self) -> list[Suggestion]:
        return [each for each in self.suggestions if each.finding]


def undecided(contract: Contract, suggestions: Iterable[Suggestion]) -> list[Suggestion]:
    """The findings for which the contract has no rule at all, neither strict nor tolerant."""
    findings = [each for each in suggestions if each.finding and not each.checked]
    covered = set(map(suggestion_topic, contract.rules)) if findings else set()
    return [each for each in not_covered(contract, findings) if suggestion_topic(each.rule) not in covered]


def as_written(suggestion: Suggestion) -> Rule:
    """The rule, with its list in the order in which it was declared."""
    rule = suggestion.rule
    if suggestion.listed and isinstance(rule.measure, m.Invalid):
        return replace(rule, measure=replace(rule.measure, values=suggestion.listed))
    return rule


def not_covered(contract: Contract, suggestions: Iterable[Suggestion]) -> list[Suggestion]:
    """The suggestions whose columns the contract has, and whose topic none of its rules covers.

    A near miss and its tolerance do not cover each other, so that keeping one leaves the list as it was.
    """
    if not (suggestions := list(suggestions)):
        return []
    tables = {name: contract.table(name) for name in {each.rule.table for each in suggestions}}
    held = {rule for rule in contract.rules if rule.table in tables}
    own = held - {each.rule for each in suggestions if not each.checked}
    topics, measures = set(map(suggestion_topic, own)), {(rule.table, rule.measure) for rule in own}

    def is_open(rule: Rule) -> bool:
        table = tables[rule.table]
        has_place = table is not None and all(field in table.fields for field in rule.subject)
        return (
            has_place
            and rule not in held
            and suggestion_topic(rule) not in topics
            and (rule.table, rule.measure) not in measures
        )

    return [each for each in suggestions if is_open(each.rule)]


def suggestion_topic(rule: Rule) -> Hashable:
    """Finer than `Rule.topic`: a suggestion of another kind, or for another parent, is still worth making."""
    measure = rule.measure
    if isinstance(measure, m.Query):
        # An id keeps the name that its column had when it was drafted.
        if kind := SqlKind.of(rule):
            return rule.table, measure.field, kind
        return rule.table, (rule.id or measure.sql).removesuffix(TOLERANT)
    return rule.topic, measure.kind, measure.parent if isinstance(measure, m.Orphans) else None
