"""A table's rules as people prune them: kept and offered together, in an order that edits do not disturb."""

from dataclasses import dataclass
from functools import cached_property

from studio.contract import Contract, Rule, wording
from studio.contract import measures as m
from studio.draft import Suggestion
from studio.draft.suggestion import not_covered, topic
from studio.verify import Measurement, MeasurementKey, Result, judge
from studio.workspace.kept import Kept
from studio.workspace.open_contract import OpenContract

_KIND_ORDER = ("type", "duplicates", "nulls", "missing", "relationship", "invalid", "format", "size", "bound")


@dataclass  # not frozen, which would make thousands of them three times slower to build
class RuleRow:
    contract: Contract
    rule: Rule
    checked: bool
    suggestion: Suggestion | None
    seen: Measurement | None
    stale: bool
    dropped: bool = False  # unchecked by someone, as against never kept

    @cached_property
    def result(self) -> Result | None:
        return judge(self.contract, self.rule, self.seen) if self.seen else None

    @property
    def words(self) -> str:
        """All that a filter may match."""
        rule, suggestion = self.rule, self.suggestion
        state = self.result.outcome if self.result else "stale" if self.stale else ""
        parts = [rule.column, wording.describe(rule), rule.measure.kind, rule.id, rule.dimension, rule.severity, state]
        parts += [suggestion.source, suggestion.confidence] if suggestion else []
        parts += ["finding near miss"] if suggestion and suggestion.finding else []
        return " ".join(filter(None, [*parts, "kept" if self.checked else "unchecked"])).casefold()


def rule_rows(opened: OpenContract, table_name: str | None, kept: Kept) -> list[RuleRow]:
    """Rules on the whole contract show under every table."""
    contract = opened.contract
    table = contract.table(table_name) if table_name else None
    places = {field: place for place, field in enumerate(table.fields)} if table else {}
    suggestions = {rule: each for rule, each in opened.suggestions.items() if rule.table == table_name}
    by_measure = {rule.measure: each for rule, each in reversed(suggestions.items())}
    dropped = {each.rule for each in opened.dropped}
    # A suggestion that is not in the text is on offer, whether it was never written or its writing was undone.
    offered = [rule for rule in opened.offered if rule in dropped]
    refused = set(map(topic, offered))
    offered += [
        each.rule
        for each in not_covered(contract, suggestions.values())
        if each.rule not in dropped and not (each.checked and topic(each.rule) in refused)
    ]

    def row(rule: Rule, checked: bool) -> RuleRow:
        # Hashing a rule is most of this function's time, so empty tables are not looked into.
        suggestion = (suggestions.get(rule) or by_measure.get(rule.measure)) if suggestions else None
        seen = kept.measurements.get(MeasurementKey.of(rule)) if kept.measurements else None
        stale = seen is None and bool(kept.measurements) and kept.is_stale(rule)
        if seen is None and suggestion and not checked and not suggestion.checked:
            seen = suggestion.seen
        return RuleRow(contract, rule, checked, suggestion, seen, stale, not checked and rule in dropped)

    rows = [
        row(rule, checked)
        for checked, rules in ((True, contract.rules), (False, offered))
        for rule in rules
        if rule.table in (table_name, "")
    ]
    ruled = {row.rule.subject for row in rows if not isinstance(row.rule.measure, m.ColumnType)}

    def worth_a_row(row: RuleRow) -> bool:
        # A column's type gets a row only when it is wrong, or when nothing else would show the column.
        plain_type = isinstance(row.rule.measure, m.ColumnType) and not (row.seen and row.seen.mismatches)
        return not plain_type or row.rule.subject not in ruled

    def order(row: RuleRow) -> tuple[object, ...]:
        rule, kind = row.rule, row.rule.measure.kind
        place = places.get(rule.subject[0], len(places)) if len(rule.subject) == 1 else len(places) + (not rule.table)
        rank = _KIND_ORDER.index(kind) if kind in _KIND_ORDER else len(_KIND_ORDER)
        upper = isinstance(rule.measure, m.Bound | m.Size) and rule.measure.comparison.startswith("<")
        return place, rank, kind, upper, rule.id or rule.description or ""

    return sorted(filter(worth_a_row, rows), key=order)
