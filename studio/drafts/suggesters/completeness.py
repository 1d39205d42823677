"""Suggests rules on the row count, on nulls and on stand-ins for null."""

import math
from collections.abc import Iterator

from studio.contract import Threshold, wording
from studio.contract import measures as m
from studio.contract.write.threshold_edits import round_down, round_up
from studio.drafts.descriptions import FILLED, USUALLY_FILLED
from studio.drafts.profile import POSSIBLE_STAND_INS, STAND_INS, ColumnProfile, TableProfile
from studio.drafts.suggested_rules import Candidate, DraftedTable, are, confidence_from, propose
from studio.verification import Measurement

FEWEST_ROWS = 20
_STRAY_NULLS = 0.0005


def row_count(subject: DraftedTable, profile: TableProfile) -> Iterator[Candidate]:
    seen, reason = Measurement(profile.rows, profile.rows), f"It has {wording.count(profile.rows, 'row')}."
    if profile.rows >= FEWEST_ROWS:
        floor = Threshold("mustBeGreaterOrEqualTo", int(round_down(profile.rows * 0.6)))
        rule = subject.rule(m.RowCount(), "rows", "The table keeps most of its rows.", floor, severity="warning")
        yield propose(rule, "data", "medium", reason, seen=seen)
    elif profile.rows:
        rule = subject.rule(m.RowCount(), "rows", "The table is not empty.", Threshold("mustBeGreaterThan", 0))
        yield propose(rule, "data", "medium", reason, seen=seen)


def nulls(subject: DraftedTable, profile: TableProfile) -> Iterator[Candidate]:
    rows = profile.rows
    for column in profile.columns:
        if column.nulls is None or not column.filled or rows < FEWEST_ROWS:
            continue
        seen, share = Measurement(column.nulls, rows), column.nulls / rows
        stand_ins = _stand_ins(column)
        if share <= _STRAY_NULLS:
            rule = subject.rule(m.Nulls(column.field), "nulls", FILLED)
            yield propose(
                rule, "data", confidence_from(rows), f"None of {rows:,} rows is null.", are("null"), seen=seen
            )
        elif share < 0.9 and not (stand_ins and _is_usual(stand_ins, column)):
            # Where the share is rising, the whole table is on its way to the share of the last weeks.
            recent = [day for ago, day in profile.days.items() if 0 < ago <= 14]
            lately = sum(day.nulls.get(column.name, 0) for day in recent) / max(sum(day.rows for day in recent), 1)
            if (limit := tolerance(max(share, lately), rows)) is not None:
                rule = subject.rule(
                    m.Nulls(column.field), "nulls", USUALLY_FILLED, limit, unit="percent", severity="warning"
                )
                reason = (
                    f"It is null in {column.nulls:,} of {rows:,} rows ({wording.amount(100 * share, 'percent', 2)})."
                )
                yield propose(rule, "data", "medium" if rows >= 50 else "low", reason, seen=seen)
        if stand_ins:
            shown = " or ".join(f"'{value}'" for value in stand_ins)
            rule = subject.rule(m.Missing(column.field, stand_ins), "missing", "Holds a real value, not a stand-in.")
            fault = are(f"null or {shown}" if column.nulls else shown)
            usual = _is_usual(stand_ins, column) or share > _STRAY_NULLS
            yield propose(rule, "data", "medium", f"It uses {shown} for null.", fault, expects_misses=usual)


def tolerance(share: float, rows: int) -> Threshold | None:
    """A limit that leaves room above a share of the rows."""
    room = min(share, (1 - share) / 3, 0.1) + 3 * math.sqrt(share * (1 - share) / rows) + 2 / rows
    return percent_limit(100 * (share + room))


def percent_limit(percent: float) -> Threshold | None:
    """Rounded up. None if it would rule out nothing."""
    limit = 5 * math.ceil(percent / 5) if percent > 20 else round_up(percent)
    return Threshold("mustBeLessOrEqualTo", limit) if limit < 100 else None


def _stand_ins(column: ColumnProfile) -> tuple[m.Scalar, ...]:
    if not column.is_text:
        return ()
    among_codes = "NA" in column.tally and any(len(str(value)) == 2 for value in column.tally if value != "NA")
    known = STAND_INS if column.counts or among_codes else STAND_INS + POSSIBLE_STAND_INS
    return m.value_list([value for value in known if value in (column.counts or column.tally)])


def _is_usual(stand_ins: tuple[m.Scalar, ...], column: ColumnProfile) -> bool:
    return sum(column.tally[value] for value in stand_ins) > 0.005 * len(column.values)
