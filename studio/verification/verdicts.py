"""Judging a measurement against a rule's threshold, and the message for it. Sends no query."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Context, Decimal
from functools import partial

from studio.contract import ZERO, Contract, Rule, Spelling, Threshold, labels, wording
from studio.contract import measures as m
from studio.contract.business import business_rule
from studio.contract.business.table_rules import Statistic
from studio.contract.durations import SECONDS
from studio.contract.scopes.figures import Kind
from studio.contract.scopes.scoped_rules import shape_of, unscoped
from studio.contract.write.threshold_edits import passing_threshold
from studio.document.numbers import exact, read_number
from studio.verification.measurement import Group, Measurement
from studio.verification.results import Outcome, Result, Rows, group_key, groups_outside

_MOST_DIGITS = 100
_MOST_NAMED = 5
_LONGEST_KEY = 60


def judge(contract: Contract, rule: Rule, seen: Measurement) -> Result:
    if known := seen.resolved:
        rule = replace(rule, measure=known.measure, threshold=known.threshold, unit=known.unit, severity=known.severity)

    def result(outcome: Outcome, message: str, value: float | None = None) -> Result:
        return Result(contract, rule, seen, outcome, value, lambda: message)

    def verdict(holds: bool, explain: Callable[[], str], value: float | None = None) -> Result:
        breach = Outcome.WARN if rule.only_warns else Outcome.FAIL
        return Result(contract, rule, seen, kept if holds else breach, value, explain, is_broken=not holds)

    kept = Outcome.WARN if seen.warning or seen.in_scope == 0 else Outcome.PASS
    if seen.error:
        return result(Outcome.ERROR, seen.error)
    if seen.skipped:
        return result(Outcome.SKIPPED, seen.skipped)
    if isinstance(rule.measure, m.ColumnType | m.TableShape):
        if not seen.mismatches:
            return result(kept, "As the contract says.", 0)
        # Extra columns break no consumer; a missing table has no value at all.
        extra = isinstance(rule.measure, m.TableShape) and seen.value is not None
        reasons = " ".join(dict.fromkeys(mismatch.reason for mismatch in seen.mismatches))
        return result(Outcome.WARN if extra else Outcome.FAIL, reasons, seen.value or 1)
    value = value_in_unit(rule, seen)
    if isinstance(rule.measure, m.Due):
        return verdict(not value, str, value)
    if seen.in_scope == 0:
        holds, said = _without_rows(rule, seen)
        return verdict(holds, lambda: said, value)
    if value is None:
        empty = "The table has 0 rows" if not seen.rows else "No row has a time that has passed"
        if isinstance(rule.measure, m.Retention):
            return result(kept, f"{empty}, so nothing is too old.")
        return verdict(False, lambda: f"{empty}, so there is no newest value.")
    precise = _exact_share(rule, seen, value)
    explain = partial(_explanation, rule, seen, precise)
    if seen.in_scope is not None and shape_of(rule):
        explain = partial(_scoped_explanation, contract, rule, seen, precise)
    return verdict(rule.threshold.holds(precise), explain, value)


def _without_rows(rule: Rule, seen: Measurement) -> tuple[bool, str]:
    """Whether it holds, and its message. A load that never came must not look like one with no faults."""
    shape, measure = shape_of(rule), unscoped(rule).measure
    said = "There are no rows in scope" + (f" ({shape.scope.words().lstrip(', ')})" if shape else "")
    # A count or a sum of nothing is 0, even where its SQL gives null.
    is_total = shape is not None and (shape.figure.kind is not Kind.STATISTIC or shape.figure.function == "SUM")
    value = 0 if seen.value is None and is_total else seen.value
    if isinstance(measure, m.Freshness):
        return False, f"{said}, so there is no newest value."
    if value is not None and not rule.threshold.holds(value):
        return False, f"{said}; the limit is {labels.limit(rule.threshold, rule.unit)}."
    return True, f"{said}, so nothing was checked."


def table_results(contract: Contract, results: Sequence[Result]) -> Iterator[Result]:
    """What no single rule says of a table: that it had no rows to check, or that some were hidden."""
    by_table: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        if result.measurement.rows == 0 or result.measurement.table_warning:
            by_table[result.rule.table].append(result)
    for name, own in by_table.items():
        path = table.path if (table := contract.table(name)) else ()
        about = Rule(name, m.RowCount(), Threshold("mustBeGreaterThan", 0), spelling=Spelling.DECLARATION, path=path)
        if warnings := " ".join(dict.fromkeys(filter(None, (each.measurement.table_warning for each in own)))):
            whole = replace(about, measure=m.Unchecked("all rows are checked", warnings), id=f"{name}.allRows")
            yield _said(contract, whole, Measurement(), Outcome.WARN, warnings)
        if (empty := next((each.measurement for each in own if each.measurement.rows == 0), None)) is None:
            continue
        counts = [rule for rule in contract.rules if rule.table == name and isinstance(rule.measure, m.RowCount)]
        if counts and all(rule.threshold.holds(0) for rule in counts):
            continue
        about, seen = replace(about, id=f"{name}.hasRows"), Measurement(0, 0, filtered=empty.filtered)
        if empty.filtered:
            message = "The filter matches no row of this table, so nothing in it was checked."
            yield _said(contract, about, seen, Outcome.ERROR, message)
        elif not any(each.rule in counts and each.outcome is not Outcome.PASS for each in own):
            message = "The table is empty, so no rows were checked. If it may be, give it a `rowCount` that allows 0."
            yield _said(contract, about, seen, Outcome.WARN, message)


def _said(contract: Contract, rule: Rule, seen: Measurement, outcome: Outcome, message: str) -> Result:
    rule = replace(rule, severity="warning") if outcome is Outcome.WARN else rule
    return Result(contract, rule, seen, outcome, seen.value, partial(str, message))


def _rounded(number: float) -> float:
    return float(exact(number))


def _exact_share(rule: Rule, seen: Measurement, value: float) -> float:
    """A share of rows that rounds onto its limit is worked out again, to see on which side it lies."""
    rows = seen.rows_judged
    if rule.unit == "percent" and rows and seen.bad_rows and value in map(_rounded, rule.threshold.ends):
        return read_number(Context(_MOST_DIGITS).divide(100 * seen.bad_rows, rows))
    return value


def value_in_unit(rule: Rule, seen: Measurement) -> float | None:
    if seen.value is None:
        return None
    if isinstance(rule.measure, m.Age):
        return seen.value / SECONDS[rule.unit]
    if rule.measure.counts_rows and rule.unit == "percent":
        return 100 * seen.value / seen.rows if seen.rows else 0
    return seen.value


def shown_value(rule: Rule, value: float) -> str:
    """Rounded, but never so far that it seems to be on the limit or on its other side."""

    def sides(number: Decimal) -> list[Decimal]:
        return [number.compare(end) for end in ends]

    seen, ends = exact(value), [exact(end) for end in rule.threshold.ends]
    digits: int | None = 3
    if seen.is_finite() and not isinstance(value, bool):
        # Beside a limit that it is close to, it has as many digits.
        close = (end for end in ends if end != end.to_integral_value() and f"{end:.2e}" == f"{seen:.2e}")
        tried = range(max([3, *(len(end.as_tuple().digits) for end in close)]), _MOST_DIGITS)
        digits = next(
            (n for n in tried if sides(Decimal(wording.number(value, n).replace(",", ""))) == sides(seen)), None
        )
    if isinstance(rule.measure, m.Age) and 0 < abs(value) < 1 and digits == 3:
        return wording.duration(value * SECONDS[rule.unit])
    return wording.amount(value, rule.unit, digits)


def _explanation(rule: Rule, seen: Measurement, value: float) -> str:
    return _observation(rule, seen, value) + _against_limit(rule, seen, value, rule.threshold.holds(value))


def _scoped_explanation(contract: Contract, rule: Rule, seen: Measurement, value: float) -> str:
    plain, holds = unscoped(rule), rule.threshold.holds(value)
    if (groups := seen.groups) is None:
        is_query = (shape := shape_of(rule)) and shape.figure.kind is Kind.QUERY and isinstance(plain.measure, m.Query)
        within = replace(seen, rows=seen.in_scope, bad_rows=None if is_query else seen.bad_rows)
        if isinstance(plain.measure, m.RowCount):
            found = f"{wording.count(int(value), 'row')} {'is' if value == 1 else 'are'} in scope"
        else:
            found = (
                _observation(plain, within, value)
                .replace(" row ", " row in scope ", 1)
                .replace(" rows ", " rows in scope ", 1)
            )
        return found + _against_limit(plain, within, value, holds)

    def named(group: Group) -> str:
        key = group_key(contract, rule, seen, group)
        return ", ".join(f"{name} = {wording.printable(Rows.text(each))[:_LONGEST_KEY]}" for name, each in key.items())

    if not groups.worst:
        return _explanation(rule, seen, value)
    worst, outside = groups.worst[0], groups_outside(rule, seen)
    size = "" if isinstance(plain.measure, m.RowCount) else f" in {wording.count(worst.rows, 'row')}"
    found = (
        f"The worst of {wording.count(groups.total, 'group')} is {named(worst)}, with {shown_value(plain, value)}{size}"
    )
    found += _against_limit(plain, Measurement(), value, holds)
    if others := outside[1:]:
        how_many = f"{'At least ' * (len(outside) == len(groups.worst) < groups.total)}{len(others):,} more"
        listed = "; ".join(f"{named(each)} ({shown_value(plain, each.value)})" for each in others[:_MOST_NAMED])
        found += f" {how_many} outside it: {listed}{'; …' if others[_MOST_NAMED:] else '.'}"
    return found


def _observation(rule: Rule, seen: Measurement, value: float) -> str:
    measure, shown = rule.measure, shown_value(rule, value)
    known = business_rule(measure, rule.table) if isinstance(measure, m.Query) else None
    if _counts_bad_rows(rule, seen):
        if not seen.rows:
            return "The table has 0 rows in scope, so no rows were checked"
        bad = int(seen.value or 0) if seen.bad_rows is None else seen.bad_rows
        share = shown if rule.unit == "percent" else wording.amount(100 * bad / seen.rows, "percent")
        breach = f"break{'s' * (bad == 1)} it" if known else measure.breach(one=bad == 1)
        counted = f"{bad:,} of {wording.count(seen.rows, 'row')} {breach}"
        return f"{counted} ({share})" if bad else counted
    if isinstance(measure, m.RowCount):
        return f"The table has {wording.count(int(value), 'row')}"
    if isinstance(measure, m.Age):
        which = "newest" if isinstance(measure, m.Freshness) else "oldest"
        return f"The {which} value is " + (f"{shown} old" if value >= 0 else f"{shown[1:]} in the future")
    if known and isinstance(known[0], Statistic):
        return f"The {known[1][0]} is {shown}"
    is_count = known and rule.threshold.holds(0) and rule.unit != "percent"
    return known[0].found(int(value), known[1]) if known and is_count else f"The query returned {shown}"


def _counts_bad_rows(rule: Rule, seen: Measurement) -> bool:
    """A query that counts rows where a condition holds is told in the same words as any other count."""
    counting_query = isinstance(rule.measure, m.Query) and seen.bad_rows is not None and seen.rows is not None
    return rule.measure.counts_rows or (counting_query and rule.threshold.holds(0))


def _against_limit(rule: Rule, seen: Measurement, value: float, holds: bool) -> str:
    threshold = rule.threshold
    if _counts_bad_rows(rule, seen) and rule.tolerates_nothing:
        text = "." if holds else "; none are allowed."
    else:
        text = f"; the limit is {labels.limit(threshold, rule.unit)}."
    if threshold.upper is not None and value in (threshold.limit, threshold.upper):
        text += " That is exactly on a bound, and a range includes its bounds."
    allows_none = rule.tolerates_nothing and (rule.measure.counts_rows or rule.threshold == ZERO)
    if not (holds or allows_none) and (passing := passing_threshold(rule, value)):
        text += f" Would pass at {labels.limit(passing, rule.unit)}."
    return text
