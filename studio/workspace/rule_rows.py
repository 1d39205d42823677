"""The rows of the rules pane: a table's kept, dropped and suggested rules, in a stable order."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from studio.contract import Contract, Rule, labels
from studio.contract import measures as m
from studio.contract.scopes.scoped_rules import scope_of
from studio.drafts import Suggestion
from studio.drafts.suggestion import not_covered, suggestion_topic
from studio.verification import Measurement, Result, judge
from studio.workspace.measurement_cache import MeasurementCache
from studio.workspace.open_contract import OpenContract

_KIND_ORDER = ("type", "duplicates", "nulls", "missing", "relationship", "invalid", "format", "size", "bound")
_RANKS = {kind: rank for rank, kind in enumerate(_KIND_ORDER)}


@dataclass(frozen=True)
class _RowContext:
    """The lookups that one table's rows share."""

    contract: Contract
    cache: MeasurementCache
    suggestions: dict[Rule, Suggestion]
    by_measure: dict[m.Measure, Suggestion]
    dropped: set[Rule]


@dataclass(eq=False)
class RuleRow:
    """Computed lazily, since an edit makes thousands of rows and few are in view."""

    rule: Rule
    checked: bool
    _context: _RowContext

    @property
    def contract(self) -> Contract:
        return self._context.contract

    @cached_property
    def suggestion(self) -> Suggestion | None:
        return self._context.suggestions.get(self.rule) or self._context.by_measure.get(self.rule.measure)

    @cached_property
    def seen(self) -> Measurement | None:
        seen = self._context.cache.get(self.rule)
        if seen is None and not self.checked and self.suggestion and not self.suggestion.checked:
            return self.suggestion.seen
        return seen

    @property
    def dropped(self) -> bool:
        """Whether the user dropped it, unlike a suggestion that was never kept."""
        return not self.checked and self.rule in self._context.dropped

    @cached_property
    def stale(self) -> bool:
        return self._context.cache.is_stale(self.rule)

    @cached_property
    def result(self) -> Result | None:
        return judge(self.contract, self.rule, self.seen) if self.seen else None

    @property
    def words(self) -> str:
        """The text that a filter searches."""
        rule, suggestion = self.rule, self.suggestion
        state = self.result.outcome if self.result else "stale" if self.stale else ""
        parts = [rule.column, labels.describe(rule), rule.measure.kind, rule.id, rule.dimension, rule.severity, state]
        parts += ["warns" if rule.only_warns else "", scope_of(rule).brief, "dropped" if self.dropped else ""]
        parts += ["suggested" if not (self.checked or self.dropped) else "", "" if rule.subject else "(table)"]
        parts += [suggestion.source, suggestion.confidence] if suggestion else []
        parts += ["finding near miss"] if suggestion and suggestion.finding else []
        return " ".join(filter(None, [*parts, "kept" if self.checked else "left out unchecked"])).casefold()


def rule_rows(opened: OpenContract, table_name: str | None, cache: MeasurementCache) -> list[RuleRow]:
    """Rules on the whole contract show under every table."""
    contract = opened.contract
    table = contract.table(table_name) if table_name else None
    places = {field: place for place, field in enumerate(table.fields)} if table else {}
    suggestions = {rule: each for rule, each in opened.suggestions.items() if rule.table == table_name}
    by_measure = {rule.measure: each for rule, each in reversed(suggestions.items())}
    dropped = {each.rule for each in opened.dropped}
    # A suggestion that is not in the text is listed, whether it was never added or was undone.
    offered = opened.offered
    refused = set(map(suggestion_topic, offered))
    offered += [
        each.rule
        for each in (not_covered(contract, suggestions.values()) if suggestions else ())
        if each.rule not in dropped and not (each.checked and suggestion_topic(each.rule) in refused)
    ]

    known = _RowContext(contract, cache, suggestions, by_measure, dropped)
    rows = [
        RuleRow(rule, checked, known)
        for checked, rules in ((True, contract.rules), (False, offered))
        for rule in rules
        if rule.table in (table_name, "")
    ]
    by_place: dict[int, list[RuleRow]] = defaultdict(list)
    for row in rows:
        subject, whole = row.rule.subject, len(places) + (not row.rule.table)
        by_place[places.get(subject[0], whole) if len(subject) == 1 else whole].append(row)
    return [row for _, group in sorted(by_place.items()) for row in _visible_rows(group)]


def _visible_rows(group: list[RuleRow]) -> list[RuleRow]:
    """One column's rows. Its type gets one only when it is wrong, or when nothing else would show the column."""
    group.sort(key=_order)
    first = group[0]
    plain_type = isinstance(first.rule.measure, m.ColumnType) and not (first.seen and first.seen.mismatches)
    return group[1:] if plain_type and len(group) > 1 else group


def _order(row: RuleRow) -> tuple[object, ...]:
    rule, measure = row.rule, row.rule.measure
    upper = isinstance(measure, m.Limit) and not measure.is_lower
    return _RANKS.get(measure.kind, len(_RANKS)), measure.kind, upper, rule.id or rule.description or ""
