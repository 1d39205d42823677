"""Suggests bounds on numbers: a sign, a natural range or a ceiling."""

from collections.abc import Iterator

from studio.contract import measures as m
from studio.contract import wording
from studio.contract.write.threshold_edits import round_up
from studio.drafts import name_hints
from studio.drafts.name_hints import vocabulary
from studio.drafts.profile import ColumnProfile, TableProfile
from studio.drafts.suggested_rules import Candidate, DraftedTable, are, confidence_from, propose

# Words in a name, and the ranges that such a number may have, the narrowest first.
_NATURAL = (
    (vocabulary("lat latitude"), ((-90, 90),), "a latitude"),
    (vocabulary("lon lng longitude"), ((-180, 180),), "a longitude"),
    (vocabulary("percent percentage pct humidity"), ((0, 100),), "a percentage"),
    (vocabulary("probability fraction share ratio rate confidence"), ((0, 1),), "a fraction"),
    (vocabulary("rating stars"), ((1, 5), (0, 5), (1, 10), (0, 10)), "a rating"),
    (vocabulary("month"), ((1, 12),), "a month"),
    (vocabulary("hour"), ((0, 23),), "an hour"),
    (vocabulary("weekday"), ((0, 7),), "a weekday"),
)
_CHANGES = vocabulary("change delta growth diff return margin exchange fx")


def bounds(subject: DraftedTable, profile: TableProfile) -> Iterator[Candidate]:
    for column in profile.columns:
        if not column.is_number or len(column.values) < 20 or column.counts:
            continue
        if natural := list(_natural_range(subject, column)):
            yield from natural
        elif column.is_quantity and column.name not in subject.parents:
            yield from _sign(subject, column)
            yield from _ceiling(subject, profile, column)


def _natural_range(subject: DraftedTable, column: ColumnProfile) -> Iterator[Candidate]:
    if name_hints.has_word(column.name, _CHANGES | name_hints.AMOUNTS) or name_hints.is_identifier(column.name):
        return
    for words, ranges, what in _NATURAL:
        for low, high in ranges if name_hints.has_word(column.name, words) else ():
            fills = what != "a rating" or column.quantile(0.995) > high / 2
            if fills and low <= column.quantile(0.005) and column.quantile(0.995) <= high:
                reason = f"It is named as {what}, and lies between {low} and {high}."
                for bound, about, side in (
                    (m.Bound(column.field, ">=", low), "min", "below"),
                    (m.Bound(column.field, "<=", high), "max", "above"),
                ):
                    rule = subject.rule(bound, about, f"Is {what}, from {low} to {high}.")
                    fault = are(f"{side} {bound.limit}" + _or_not_a_number(column))
                    yield propose(rule, "data", confidence_from(column.filled), reason, fault)
                return


def _sign(subject: DraftedTable, column: ColumnProfile) -> Iterator[Candidate]:
    if column.quantile(0.02) < 0 or name_hints.has_word(column.name, name_hints.SIGNED):
        return
    lowest, low, middle, high = (column.quantile(share) for share in (0.002, 0.05, 0.5, 0.95))
    bell_shaped = high - middle < 1.5 * (middle - low) and low - lowest > 0.25 * (middle - low)
    if bell_shaped and low < 2 * (middle - low) and not name_hints.has_word(column.name, name_hints.AMOUNTS):
        return  # its tail nears zero, so later values will be negative
    counts_from_one = column.is_integer and column.low == 1 and column.filled >= 200
    if counts_from_one and column.tally[1] > 0.05 * len(column.values):
        rule = subject.rule(m.Bound(column.field, ">=", 1), "min", "Is at least 1.")
        reason, fault = f"It is often 1, and never less in {column.filled:,} values.", are("below 1")
    else:
        rule = subject.rule(m.Bound(column.field, ">=", 0), "min", "Is not negative.")
        reason, fault = f"None of {column.filled:,} values is negative.", are("negative" + _or_not_a_number(column))
    yield propose(rule, "data", confidence_from(column.filled), reason, fault)


def _ceiling(subject: DraftedTable, profile: TableProfile, column: ColumnProfile) -> Iterator[Candidate]:
    high, usual = column.high, column.quantile(0.95)
    if high is None or usual <= 0 or column.filled < 100 or column.classification or profile.grows(column):
        return
    # The further the largest value is from the usual ones, the further the next record will be.
    stretch = high / usual * (2 if column.is_skewed else 1)
    if (
        stretch > 30
        or len(column.tally) < 2
        or (profile.order is None and len(column.tally) == len(column.values) and column.is_integer)
    ):
        return
    limit = round_up(max(high * max(2, stretch), 10 * column.is_integer), (1, 2, 5))
    rule = subject.rule(
        m.Bound(column.field, "<=", limit),
        "max",
        "Is not far above the largest value that was seen.",
        severity="warning",
    )
    yield propose(
        rule,
        "data",
        "medium" if stretch <= 5 else "low",
        f"The largest of {column.filled:,} values is {wording.number(high, 6)}.",
    )


def _or_not_a_number(column: ColumnProfile) -> str:
    return " or not a number" if column.is_quantity and None in (column.low, column.high) else ""
