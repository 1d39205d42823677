"""Pairs the rules, or other items, of one version with their counterparts in another."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

from studio.contract import Contract, Rule
from studio.contract import measures as m
from studio.contract.measures.queries import query_words
from studio.contract.scopes.scoped_rules import scope_of, unscoped

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


class Paired(NamedTuple, Generic[T]):
    pairs: list[tuple[T, T]]
    only_first: list[T]
    only_second: list[T]


def pair(first: Sequence[T], second: Sequence[T], *keys: Callable[[T], Hashable]) -> Paired[T]:
    """Pairs items with equal keys, trying each key in turn on those still unpaired. A key of None matches nothing."""
    pairs, left, right = [], list(first), list(second)
    for key in keys:
        if not (left and right):
            break
        waiting: dict[Hashable, list[int]] = defaultdict(list)
        for index in reversed(range(len(right))):
            waiting[key(right[index])].append(index)
        waiting.pop(None, None)
        single, taken = [], set()
        for item in left:
            if matches := waiting.get(key(item)):
                taken.add(index := matches.pop())
                pairs.append((item, right[index]))
            else:
                single.append(item)
        left, right = single, [item for index, item in enumerate(right) if index not in taken]
    return Paired(pairs, left, right)


def group_by(items: Iterable[T], key: Callable[[T], K]) -> defaultdict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def pair_rules(first: Sequence[Rule], second: Sequence[Rule], across_scopes: bool = False) -> Paired[Rule]:
    """Pairs the closest in meaning first, so a warning at 1% and an error at 5% each find their counterpart."""
    old, new = (
        {r.measure.text: r.measure for r in rules if isinstance(r.measure, m.Query)} for rules in (first, second)
    )
    # Unless each side has a query that the other lacks, none was reworded, and tokenizing can be skipped.
    reworded = old.keys() - new.keys() and new.keys() - old.keys()
    queries = {text: query_words(query) if reworded else text for text, query in (old | new).items()}

    def measured(rule: Rule) -> Hashable:
        if isinstance(rule.measure, m.Query):
            return rule.table, queries[rule.measure.text]
        return rule.table, rule.measure, rule.under if isinstance(rule.measure, m.Unchecked) else None

    return pair(
        first,
        second,
        lambda rule: (measured(rule), rule.threshold, rule.unit, rule.only_warns),
        lambda rule: (measured(rule), _is_lower_limit(rule), rule.only_warns),
        lambda rule: (measured(rule), rule.threshold, rule.unit),
        lambda rule: (measured(rule), _is_lower_limit(rule)),
        measured,
        lambda rule: (
            rule.id and (rule.table, rule.id, rule.topic or rule.measure.kind, across_scopes or scope_of(rule))
        ),
        lambda rule: (about := rule.topic) and (about, rule.only_warns),
        lambda rule: rule.topic,
        lambda rule: ((scope := scope_of(rule)) and (topic_of(rule), scope, _is_lower_limit(rule))) or None,
        lambda rule: (topic_of(rule), _is_lower_limit(rule)) if across_scopes else None,
        lambda rule: (
            (rule.table, rule.description, across_scopes or scope_of(rule))
            if isinstance(rule.measure, m.Query) and rule.description
            else None
        ),
    )


def topic_of(rule: Rule) -> Hashable:
    """What a rule is about, whatever its scope, its list or its limits."""
    plain = unscoped(rule)
    return plain.topic or (plain.table, plain.measure)


def on_whole_numbers(contract: Contract, rule: Rule) -> Rule:
    """On an integer column, `> 0` is `>= 1`."""
    bound = rule.measure
    if not (isinstance(bound, m.Bound) and isinstance(bound.limit, int) and bound.comparison in ("<", ">")):
        return rule
    table = contract.table(rule.table)
    column = table.fields.get(bound.field) if table else None
    if column is None or column.logical_type != "integer":
        return rule
    if bound.comparison == ">":
        return replace(rule, measure=replace(bound, comparison=">=", limit=bound.limit + 1))
    return replace(rule, measure=replace(bound, comparison="<=", limit=bound.limit - 1))


def moved(rule: Rule, table: str, fields: Mapping[m.Field, m.Field]) -> Rule:
    """Returns the rule with the table and column names of another contract."""
    under = rule.under and fields.get(rule.under, rule.under)
    return replace(rule, table=table, measure=rule.measure.renamed(fields), under=under)


def _is_lower_limit(rule: Rule) -> bool:
    """A lower and an upper limit on one measure are separate terms."""
    return rule.threshold.operator.startswith("mustBeGreater")
