"""Holding a measurement against a rule's threshold, and saying what was found. Sends no query."""

from functools import partial

from studio.contract import Contract, Rule, wording
from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.thresholds import passing_threshold
from studio.verify.measurement import Measurement
from studio.verify.results import Outcome, Result


def judge(contract: Contract, rule: Rule, seen: Measurement) -> Result:
    def result(outcome: Outcome, message: str, value: float | None = None) -> Result:
        return Result(contract, rule, seen, outcome, value, lambda: message)

    breach = Outcome.WARN if rule.only_warns else Outcome.FAIL
    if seen.error:
        return result(Outcome.ERROR, seen.error)
    if seen.skipped:
        return result(Outcome.SKIPPED, seen.skipped)
    if isinstance(rule.measure, m.ColumnType | m.TableShape):
        if not seen.mismatches:
            return result(Outcome.PASS, "As the contract says.", 0)
        # Extra columns break no consumer; a missing table has no value at all.
        extra = isinstance(rule.measure, m.TableShape) and seen.value is not None
        reasons = " ".join(dict.fromkeys(mismatch.reason for mismatch in seen.mismatches))
        return result(Outcome.WARN if extra else Outcome.FAIL, reasons, seen.value or 1)
    value = value_in_unit(rule, seen)
    if value is None:
        empty = "The table has 0 rows" if not seen.rows else "Every value is null"
        if isinstance(rule.measure, m.Retention):
            return result(Outcome.PASS, f"{empty}, so nothing is too old.")
        return result(breach, f"{empty}, so there is no newest value.")
    holds = rule.threshold.holds(value)
    explain = partial(_explanation, rule, seen, value)
    return Result(contract, rule, seen, Outcome.PASS if holds else breach, value, explain)


def value_in_unit(rule: Rule, seen: Measurement) -> float | None:
    if seen.value is None:
        return None
    if isinstance(rule.measure, m.Age):
        return seen.value / SECONDS[rule.unit]
    if rule.measure.counts_rows and rule.unit == "percent":
        return 100 * seen.value / seen.rows if seen.rows else 0
    return seen.value


def shown_value(rule: Rule, value: float) -> str:
    """Rounded, but never so far that it seems to be on the other side of the limit."""
    holds = rule.threshold.holds(value)
    digits = next((n for n in range(3, 16) if rule.threshold.holds(float(f"{value:.{n}g}")) == holds), 17)
    if isinstance(rule.measure, m.Age) and 0 < abs(value) < 1 and digits == 3:
        return wording.duration(value * SECONDS[rule.unit])
    return wording.amount(value, rule.unit, digits)


def _explanation(rule: Rule, seen: Measurement, value: float) -> str:
    return _observation(rule, seen, value) + _against_limit(rule, seen, value, rule.threshold.holds(value))


def _observation(rule: Rule, seen: Measurement, value: float) -> str:
    measure, shown = rule.measure, shown_value(rule, value)
    if _counts_bad_rows(rule, seen):
        if not seen.rows:
            return "The table has 0 rows in scope, so no rows were checked"
        bad = int(seen.value or 0) if seen.bad_rows is None else seen.bad_rows
        share = shown if rule.unit == "percent" else wording.amount(100 * bad / seen.rows, "percent")
        counted = f"{bad:,} of {wording.count(seen.rows, 'row')} {_fault(measure, one=bad == 1)}"
        return f"{counted} ({share})" if bad else counted
    if isinstance(measure, m.RowCount):
        return f"The table has {wording.count(int(value), 'row')}"
    if isinstance(measure, m.Age):
        which = "newest" if isinstance(measure, m.Freshness) else "oldest"
        return f"The {which} value is " + (f"{shown} old" if value >= 0 else f"{shown[1:]} in the future")
    return f"The query returned {shown}"


def _counts_bad_rows(rule: Rule, seen: Measurement) -> bool:
    """A query that counts rows where a condition holds is told in the same words as any other count."""
    counting_query = isinstance(rule.measure, m.Query) and seen.bad_rows is not None and seen.rows is not None
    return rule.measure.counts_rows or (counting_query and rule.threshold.holds(0))


def _fault(measure: m.Measure, one: bool) -> str:
    are, have, s = ("is", "has", "s") if one else ("are", "have", "")
    match measure:
        case m.Nulls():
            return f"{are} null"
        case m.Missing():
            return f"{are} null or missing"
        case m.Query():
            return f"meet{s} the query's condition"
        case m.Duplicates():
            return f"repeat{s} an earlier value"
        case m.Orphans(_, parent):
            return f"{have} no match in {parent}"
        case m.Invalid(_, values, None) if values is not None:
            return f"{are} not in the list"
        case m.Bound(_, comparison, limit):
            side = {">=": "below", ">": "at or below", "<=": "above", "<": "at or above"}[comparison]
            return f"{are} {side} {limit if isinstance(limit, str) else wording.number(limit, 15)}"
    return f"break{s} “{wording.promise(measure)}”"


def _against_limit(rule: Rule, seen: Measurement, value: float, holds: bool) -> str:
    threshold = rule.threshold
    if _counts_bad_rows(rule, seen) and rule.tolerates_nothing:
        text = "." if holds else "; none are allowed."
    else:
        text = f"; the limit is {wording.limit(threshold, rule.unit)}."
    if threshold.upper is not None and value in (threshold.limit, threshold.upper):
        text += " That is exactly on a bound, and a range includes its bounds."
    if not holds and (passing := passing_threshold(rule, value)):
        text += f" Would pass at {wording.limit(passing, rule.unit)}."
    return text
