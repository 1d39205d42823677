"""Suggests lists of values, formats, patterns and lengths. A column gets only the strongest that fits."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from studio.contract import measures as m
from studio.contract.write.threshold_edits import round_up
from studio.drafts import name_hints
from studio.drafts.personal_data import classify_values
from studio.drafts.profile import MOST_LISTED, POSSIBLE_STAND_INS, STAND_INS, ColumnProfile, TableProfile
from studio.drafts.suggested_rules import Candidate, DraftedTable, are, confidence_from, propose

_FEWEST_OF_A_VALUE = 5
_RARE = 0.001


def lists_and_shapes(subject: DraftedTable, profile: TableProfile) -> Iterator[Candidate]:
    for column in profile.columns:
        # The next campaign's codes need not look like any so far.
        if column.filled < 20 or (name_hints.has_word(column.name, name_hints.SHORT_LIVED) and not _is_kind_of(column)):
            continue
        if listed := _closed_list(subject, profile, column):
            yield listed
        elif column.shape:
            yield _shape(subject, column)
        elif column.is_text and column.filled >= 200:
            yield from _lengths(subject, column)


def _is_kind_of(column: ColumnProfile) -> bool:
    return name_hints.words(column.name)[-1] in name_hints.CODES or bool(column.shape and column.shape.format)


def _closed_list(subject: DraftedTable, profile: TableProfile, column: ColumnProfile) -> Candidate | None:
    counts = column.counts
    if not counts or len(counts) > 4 * MOST_LISTED or column.filled < 50 or column.name in subject.parents:
        return None
    is_personal = column.is_text and classify_values(list(map(str, counts)))
    if is_personal or name_hints.words(column.name)[-1] in name_hints.OPEN_SETS:
        return None
    typos = {value for value in counts if _is_typo(value, counts, column.filled)}
    ranked = sorted(counts.keys() - typos, key=lambda value: (-counts[value], str(value)))
    valid = [value for value in ranked if counts[value] >= max(_FEWEST_OF_A_VALUE, _RARE * column.filled)]
    rare = ranked[len(valid) :]
    # Counts that fall away smoothly have a tail, and the next value is only a matter of time.
    has_tail = len(rare) > 3 or (rare and valid and counts[valid[-1]] < 8 * counts[rare[0]])
    if has_tail and len(rare) <= 3 and counts[rare[-1]] >= 4 * _FEWEST_OF_A_VALUE:
        valid, rare, has_tail = ranked, [], False
    if (
        not valid
        or has_tail
        or len(valid) > min(MOST_LISTED, column.filled / 12)
        or _gains_values(profile, column, valid)
    ):
        return None
    thinnest = counts[valid[-1]]
    if len(valid) > 10 and thinnest < 4 * _FEWEST_OF_A_VALUE:
        return None
    rule = subject.rule(m.Invalid(column.field, m.value_list(valid)), "values", "Is one of the listed values.")
    others = sorted((*typos, *rare), key=lambda value: (-counts[value], str(value)))
    shown = ", ".join(repr(value if len(str(value)) <= 30 else f"{value[:30]}…") for value in others[:3])
    fault = are(f"not in the list: {shown}{' and others' if len(others) > 3 else ''}")
    if len(valid) == 1:
        reason = f"All {column.filled:,} values are the same."
        # One value is often only a default. A second currency or unit, though, changes what the numbers mean.
        matters = column.filled >= 1000 and name_hints.has_word(column.name, name_hints.vocabulary("currency unit uom"))
        return propose(rule, "data", "medium" if matters else "low", reason, fault)
    reason = f"{column.filled:,} rows hold only {len(valid)} values, the rarest {thinnest:,} times."
    return propose(rule, "data", "high" if thinnest >= 100 else "medium", reason, fault)


def _is_typo(value: Any, counts: dict[Any, int], filled: int) -> bool:
    """A rare stand-in for null, or a rare value that is nearly a much commoner one."""
    if not isinstance(value, str) or counts[value] > 0.05 * filled:
        return False
    if value in STAND_INS:
        return counts[value] <= 0.005 * filled
    return any(
        counts[other] >= 10 * counts[value] and _misspells(value, str(other), counts[value] <= 0.02 * filled)
        for other in counts
    )


def _misspells(value: str, right: str, rare: bool) -> bool:
    ours, theirs = (re.sub(r"[\s_.]|(?<=\w)-(?=\w)", "", text.casefold()) for text in (value, right))
    if ours == theirs:
        return True
    if not rare or len(theirs) < 4 or re.search("[0-9]", ours + theirs):
        return False
    edits = [step for step in SequenceMatcher(None, ours, theirs).get_opcodes() if step[0] != "equal"]
    changed = sum(max(i2 - i1, j2 - j1) for _, i1, i2, j1, j2 in edits)
    return changed == 1 or sorted(ours) == sorted(theirs)


def _gains_values(profile: TableProfile, column: ColumnProfile, valid: list[Any]) -> bool:
    """Whether values keep arriving that chance would have shown much earlier."""
    order = profile.order
    if order is None or not column.first_seen:
        return False
    places = sorted(at for at, value in zip(order.sample, column.sample, strict=False) if None not in (at, value))
    late = []
    for value in valid:
        first_seen = column.first_seen.get(value, float("-inf")) - 60 * order.is_time
        before = bisect_left(places, first_seen) / max(len(places), 1)
        if before > 0.1 and column.counts[value] * before > 7 * (1 - before):
            late.append(before)
    # Only the newest rows are `pending`, and they always will be.
    if name_hints.has_word(column.name, name_hints.vocabulary("status state stage")):
        late = [before for before in late if before <= 0.7]
    return len(late) > 1 or any(before > 0.5 for before in late)


def _shape(subject: DraftedTable, column: ColumnProfile) -> Candidate:
    assert column.shape
    plural, format_, pattern = column.shape
    measure = m.Format(column.field, format_) if format_ else m.Invalid(column.field, pattern=pattern)
    rule = subject.rule(measure, "format", "Keeps its format." if plural.startswith("codes") else f"Holds {plural}.")
    stand_ins = sum(column.tally[value] for value in STAND_INS + POSSIBLE_STAND_INS)
    usual = stand_ins > 0.005 * len(column.values)
    reason = (
        f"Its values are {plural}, stand-ins for null aside."
        if usual
        else f"All {column.filled:,} values are {plural}."
    )
    fault = (f"is out of place among {plural}", f"are not {plural}")
    return propose(rule, "data", confidence_from(column.filled), reason, fault, expects_misses=usual)


def _lengths(subject: DraftedTable, column: ColumnProfile) -> Iterator[Candidate]:
    lengths = {len(str(value)) for value in column.tally}
    if len(lengths) == 1 and len(column.tally) >= 50 and column.high in lengths:
        width = int(column.high or 0)
        reason = f"All {column.filled:,} values have {width} characters."
        sizes = (m.Size(column.field, "characters", ">=", width), m.Size(column.field, "characters", "<=", width))
        for size, about in zip(sizes, ("min_length", "max_length"), strict=True):
            rule = subject.rule(size, about, f"Has {width} characters.")
            yield propose(rule, "data", "medium", reason, are("of another length"))
        return
    if not any(value in column.tally for value in STAND_INS):
        rule = subject.rule(m.Size(column.field, "characters", ">=", 1), "min_length", "Is not empty.")
        yield propose(
            rule, "data", confidence_from(column.filled), f"None of {column.filled:,} values is empty.", are("empty")
        )
    if column.high and column.high <= 100:
        longest = m.Size(column.field, "characters", "<=", int(round_up(max(3 * column.high, 50), (1, 2, 5))))
        rule = subject.rule(longest, "max_length", "Stays short.", severity="warning")
        yield propose(rule, "data", "low", f"The longest value has {int(column.high)} characters.")
