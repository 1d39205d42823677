"""Finds added, removed and changed rules, and the version bump of each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from studio.contract import Contract, Rule, Spelling, labels
from studio.contract import measures as m
from studio.contract.measures.base import Bump, Direction
from studio.contract.scopes.scoped_rules import scope_of, unscoped
from studio.diff.change import Change
from studio.diff.metadata_changes import RULE_NOTES, differences
from studio.diff.positions import position, term_kind
from studio.diff.rule_pairs import group_by, on_whole_numbers, pair_rules, topic_of
from studio.diff.strictness import allows_nothing, covers, same_promise, scope_covers, threshold_covers
from studio.diff.withdrawals import withdrawal

_MOST_VALUES_NAMED = 5


def rule_changes(old: Contract, before: Sequence[Rule], new: Contract, after: Sequence[Rule]) -> Iterator[Change]:
    """The rules in `before` already use the new contract's table and column names."""
    paired = pair_rules(before, after, across_scopes=True)
    old_by_topic, new_by_topic = (cache(partial(group_by, rules, topic_of)) for rules in (before, after))
    for was, now in paired.pairs:
        is_same = was == now and was.only_warns == now.only_warns
        if change := _changed(old, was, new, now, [] if is_same else new_by_topic()[topic_of(was)]):
            yield change
    for rule in paired.only_first:
        others = new_by_topic()[topic_of(rule)]
        if isinstance(rule.measure, m.Broken):
            yield _change(rule, None, Bump.PATCH, Direction.NEUTRAL, f"unreadable rule removed: {label(rule)}")
        elif not any(covers(other, rule) for other in others):
            yield _change(rule, None, Bump.MAJOR, Direction.LOOSER, f"rule removed: {label(rule)}")
        elif not any(same_promise(other, rule) for other in others):
            yield _change(rule, None, Bump.PATCH, Direction.NEUTRAL, f"rule removed, but implied: {label(rule)}")
    for rule in paired.only_second:
        if isinstance(rule.measure, m.Broken):
            yield _change(None, rule, Bump.PATCH, Direction.NEUTRAL, f"unreadable rule added: {rule.measure.reason}")
        elif not any(same_promise(other, rule) for other in old_by_topic()[topic_of(rule)]):
            added = _change(None, rule, Bump.MINOR, Direction.STRICTER, f"rule added: {label(rule)}")
            yield replace(added, demands=(rule,))


def label(rule: Rule) -> str:
    """The rule in words, with its severity, and never shortened to a name or to `primary key`."""
    words = labels.describe(replace(rule, spelling=None))
    return f"{words} (warning)" if rule.only_warns and not isinstance(rule.measure, m.Retention) else words


def list_difference(old: m.Measure, new: m.Measure) -> str | None:
    """Such as `without blue, with pink`."""
    if not (isinstance(old, m.Invalid | m.Missing) and isinstance(new, m.Invalid | m.Missing)):
        return None
    if old.values is None or new.values is None:
        return None
    parts = []
    for word, ours, theirs in (("without", old.values, set(new.values)), ("with", new.values, set(old.values))):
        if values := [str(value) or "''" for value in ours if value not in theirs]:
            more = len(values) - _MOST_VALUES_NAMED
            parts.append(f"{word} {', '.join(values[:_MOST_VALUES_NAMED])}" + (f" and {more} more" if more > 0 else ""))
    return "; ".join(parts) or None


def _change(old: Rule | None, new: Rule | None, bump: Bump, direction: Direction, message: str) -> Change:
    rule = new or old
    assert rule
    return Change(rule.table or None, rule.column, bump, direction, message, old, new)


def _changed(old: Contract, was: Rule, new: Contract, now: Rule, others: Sequence[Rule]) -> Change | None:
    first, second, found = was, now, []
    if was != now or was.only_warns != now.only_warns:
        first, second = (on_whole_numbers(new, unscoped(rule, new)) for rule in (was, now))
        found = [*_scope_changed(was, now), *_differences_in_meaning(first, second)]
    if not found:
        notes = ", ".join(differences(_notes(old, was, now), _notes(new, now, was)))
        return _change(was, now, Bump.PATCH, Direction.NEUTRAL, f"{label(now)}: {notes}") if notes else None
    # Giving up zero tolerance is reported as that, and not also as a withdrawal.
    if not (allows_nothing(was) and first.measure == second.measure) and (
        lost := withdrawal(old, first, new, second, [unscoped(each) for each in others if scope_covers(each, was)])
    ):
        message = f"guarantee withdrawn, {lost}: {label(was)} → {label(now)}"
        return _change(was, now, Bump.MAJOR, Direction.LOOSER, message)
    directions = {direction for _, direction, _ in found}
    direction = next(iter(directions)) if len(directions) == 1 else Direction.NEUTRAL
    what = " and ".join(words for _, _, words in found)
    listed = list_difference(first.measure, second.measure)
    if listed and len(found) == 1:
        message = f"{what}: now {listed}"
    elif first.measure == second.measure and scope_of(was) == scope_of(now):
        # The numbers come early, where no narrow screen cuts them off.
        moved, kind = f"{position(was, setting=False)} → {position(now, setting=False)}", term_kind(now)
        message = f"{moved} for “{kind}”, {what}" if isinstance(second.measure, m.Query) else f"{kind} {moved}, {what}"
    elif label(was) == label(now):
        message = f"{what}: {label(now)}"
    else:
        message = f"{what}: {label(was)} → {label(now)}"
    change = _change(was, now, Bump.largest(bump for bump, _, _ in found), direction, message)
    return change if direction is Direction.LOOSER else replace(change, demands=(now,))


def _scope_changed(was: Rule, now: Rule) -> Iterator[tuple[Bump, Direction, str]]:
    if scope_of(was) == scope_of(now):
        return
    # By the old limit alone, since a new one is a change of its own.
    at_old_limit = replace(now, threshold=was.threshold)
    moved = at_old_limit if scope_of(at_old_limit) == scope_of(now) else now
    stricter, looser = scope_covers(moved, was), scope_covers(was, now)
    if not stricter:
        yield Bump.MAJOR, Direction.of(stricter, looser), "looser scope" if looser else "other scope"
    elif not looser:
        yield Bump.MINOR, Direction.STRICTER, "stricter scope"
    else:
        yield Bump.PATCH, Direction.NEUTRAL, "scope reworded"


def _differences_in_meaning(was: Rule, now: Rule) -> Iterator[tuple[Bump, Direction, str]]:
    tighter, looser = now.measure.implies(was.measure), was.measure.implies(now.measure)
    if not (tighter and looser):
        yield _measure_changed(was, now, Direction.of(tighter, looser))
    tighter, looser = threshold_covers(now, was), threshold_covers(was, now)
    if not (tighter and looser):
        if allows_nothing(was) and not tighter:
            yield Bump.MAJOR, Direction.LOOSER, "zero tolerance given up"
        elif isinstance(was.threshold.limit, bool):
            yield Bump.MAJOR, Direction.NEUTRAL, "expected answer changed"
        else:
            verb = "tightened" if tighter else "loosened" if looser else "moved"
            yield Bump.PATCH, Direction.of(tighter, looser), f"threshold {verb}"
    if now.only_warns and not was.only_warns:
        yield Bump.MAJOR, Direction.LOOSER, "lowered to a warning"
    elif was.only_warns and not now.only_warns:
        yield Bump.PATCH, Direction.STRICTER, "raised to an error"


def _measure_changed(old: Rule, new: Rule, direction: Direction) -> tuple[Bump, Direction, str]:
    was, now = old.measure, new.measure
    if isinstance(was, m.Unchecked) and isinstance(now, m.Unchecked) and new.spelling is Spelling.OPTION:
        # No query shows a vector's model or an unknown format, but the values are of another kind.
        return Bump.MAJOR, Direction.NEUTRAL, "option changed"
    bump, words = now.change_from(was, direction)
    return bump, direction, words


def _notes(contract: Contract, rule: Rule, counterpart: Rule) -> dict[str, Any]:
    written = contract.document.get(rule.path)
    notes = {key: written.get(key) for key in RULE_NOTES} if isinstance(written, dict) else {}
    # A native spelling has no place for these, so they differ only between two that have.
    if rule.spelling is counterpart.spelling:
        notes |= {"id": rule.id, "dimension": rule.dimension, "severity": (rule.severity or "error").lower()}
        if rule.spelling is Spelling.ENUM and isinstance(written, list):
            notes["enum"] = [entry for entry in written if isinstance(entry, dict) and len(entry) > 1]
    return notes
