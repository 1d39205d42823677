"""Keeps, loosens or drops each candidate rule once the full table is measured, and removes redundant ones."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from studio.contract import Rule, Threshold, wording
from studio.contract import measures as m
from studio.contract.measures.queries import condition_of, count_where
from studio.contract.write.threshold_edits import round_up
from studio.drafts.descriptions import with_exceptions
from studio.drafts.profile import TableProfile
from studio.drafts.suggested_rules import Candidate
from studio.drafts.suggesters.completeness import tolerance
from studio.drafts.suggestion import TOLERANT, SqlKind, Suggestion, suggestion_topic
from studio.verification import Measurement
from studio.verification.verdicts import value_in_unit

_NEAR_MISS = 0.01


def decide(candidate: Candidate, seen: Measurement, profile: TableProfile) -> Iterator[Suggestion]:
    """The suggestions that a measured candidate gives. Only a rule that holds stays checked."""
    suggestion = replace(candidate.suggestion, seen=seen)
    rule, declared = suggestion.rule, suggestion.source == "catalog"
    rows, (filled, noun) = profile.rows, _population(rule, profile)
    value = None if seen.error or seen.skipped else value_in_unit(rule, seen)
    if value is None:
        if declared:
            problem = seen.error or seen.skipped or "It has no value."
            yield replace(suggestion, checked=False, reason=f"{suggestion.reason} It could not be checked. {problem}")
    elif rule.threshold.holds(value) or (suggestion.finding and not suggestion.checked):
        yield suggestion
    elif candidate.expects_misses:
        if limit := tolerance(value / rows, rows):
            reason = f"{suggestion.reason} {_counted(candidate, int(value), rows, 'row')}"
            yield replace(_tolerant(suggestion, limit, rows), reason=reason)
    elif candidate.fault and (declared or value <= max(_NEAR_MISS * filled, min(2, 2 * _NEAR_MISS * filled))):
        reason = _counted(candidate, int(value), filled, noun)
        strict = replace(suggestion, checked=False, finding=True, reason=reason)
        yield strict
        if rule.spelling is None and not any(field.steps for field in rule.subject):
            limit = Threshold("mustBeLessOrEqualTo", min(round_up(200 * value / rows, (1, 2, 5)), 100))
            lenient = f"{reason} This tolerates them, and warns if they double."
            tolerant = _tolerant(strict, limit, rows)
            named = replace(tolerant.rule, id=f"{rule.id}{TOLERANT}")
            yield replace(tolerant, rule=named, finding=False, reason=lenient)


def _population(rule: Rule, profile: TableProfile) -> tuple[int, str]:
    """What the misses are counted among. Most rules ignore the rows in which their column is null."""
    measure = rule.measure
    about_gaps = isinstance(measure, m.Absence) or (isinstance(measure, m.Query) and "IS NULL" in measure.sql)
    column = profile.by_field.get(measure.reads[0]) if len(measure.reads) == 1 and not about_gaps else None
    return (column.filled, "value") if column else (profile.rows, "row")


def _counted(candidate: Candidate, misses: int, among: int, noun: str) -> str:
    assert candidate.fault
    return f"{misses:,} of {wording.count(among, noun)} {candidate.fault[misses != 1]}."


def _tolerant(suggestion: Suggestion, limit: Threshold, rows: int) -> Suggestion:
    rule, measure, seen = suggestion.rule, suggestion.rule.measure, suggestion.seen
    if isinstance(measure, m.Query) and (shape := condition_of(measure.sql)):
        # The new query returns a share, so the count that the old one returned must become one too.
        assert seen and seen.value is not None
        measure = replace(measure, sql=count_where(shape[0], "percent"))
        seen = replace(seen, value=100 * seen.value / (seen.rows or rows))
    promise = with_exceptions(rule.description or "")
    rule = replace(rule, measure=measure, threshold=limit, unit="percent", severity="warning", description=promise)
    return replace(suggestion, rule=rule, seen=seen, confidence="medium")


def without_implied(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Declared rules come first, and win over what the data shows on the same topic."""
    unique: dict[m.Measure, Candidate] = {}
    for each in candidates:
        unique.setdefault(each.suggestion.rule.measure, each)
    kept = list(unique.values())
    declared = [each.suggestion.rule for each in kept if each.suggestion.source == "catalog"]
    stated = {suggestion_topic(rule) for rule in declared}
    by_field: dict[m.Field, list[m.Measure]] = defaultdict(list)
    for rule in declared:
        for field in rule.measure.reads:
            by_field[field].append(rule.measure)

    def is_implied(suggestion: Suggestion) -> bool:
        measure, own = suggestion.rule.measure, suggestion.source == "catalog"
        if not own and suggestion_topic(suggestion.rule) in stated:
            return True
        others = (other for field in measure.reads for other in by_field[field] if other != measure)
        return any(_supersedes(other, measure, own) for other in others)

    return [each for each in kept if not is_implied(each.suggestion)]


def without_superseded(confirmed: list[Suggestion]) -> list[Suggestion]:
    """Without a declared length where a list held, or a loose limit on all nulls where each day's are watched."""
    kept = [each.rule for each in confirmed if each.checked]
    listed = {r.subject for r in kept if isinstance(r.measure, m.Invalid) and r.measure.values and r.tolerates_nothing}
    watched = {rule.subject for rule in kept if SqlKind.of(rule) is SqlKind.DAILY_NULLS}

    def is_superseded(rule: Rule) -> bool:
        loose = isinstance(rule.measure, m.Nulls) and rule.threshold.limit > 50
        return (loose and rule.subject in watched) or (isinstance(rule.measure, m.Size) and rule.subject in listed)

    return [each for each in confirmed if not is_superseded(each.rule)]


def _supersedes(strong: m.Measure, weak: m.Measure, weak_is_declared: bool) -> bool:
    """Wider than `Measure.implies`: a declared list or foreign key also makes a guessed format not worth offering."""
    match strong, weak:
        case m.Duplicates(key), m.Duplicates(wider):
            return set(key) < set(wider) or (set(key) == set(wider) and str(key) < str(wider) and weak_is_declared)
        case m.Limit(), m.Limit():
            return strong.implies(weak) and not weak.implies(strong)
        case m.Invalid(_, tuple()), m.Size():
            return True
        case m.Invalid(_, tuple()) | m.Orphans((_,)), m.Invalid() | m.Format() | m.Bound() | m.Size():
            return not weak_is_declared
        case m.Invalid(_, None), m.Format() | m.Size():
            return not weak_is_declared
    return False
