"""A rule in two halves: the term that it speaks of, and the position that it takes."""

from collections.abc import Iterable

from studio.contract import Rule, wording
from studio.contract import measures as m

NO_RULE = "–"


def term_name(rule: Rule, with_table: bool = False) -> str:
    """Such as `email nulls`."""
    where = wording.subject(rule) if with_table and rule.table else rule.column
    what = term_kind(rule)
    if where and isinstance(rule.measure, m.Query):
        return f"{where}: {wording.mid_sentence(what)}"
    return f"{where} {what}" if where else what


def term_kind(rule: Rule) -> str:
    match rule.measure:
        case m.Query():
            what = wording.describe_in_parts(rule)[0]
        case m.Invalid(_, values):
            what = "pattern" if values is None else "values"
        case m.Bound(_, comparison):
            what = "minimum" if comparison[0] == ">" else "maximum"
        case m.Size(_, of, comparison):
            what = f"{'min' if comparison[0] == '>' else 'max'} {'length' if of == 'characters' else of}"
        case m.Unchecked(title) | m.Broken(title):
            what = title
        case other:
            what = {"rowCount": "row count", "relationship": "exists"}.get(other.kind, other.kind)
    return what


def position(rule: Rule | None, setting: bool = True) -> str:
    """Such as `≤ 1%` or `4 values`. Without `setting`, a list, range or pattern is left out for its tolerance."""
    if rule is None:
        return NO_RULE
    measure, limit = rule.measure, wording.brief(wording.limit(rule.threshold, rule.unit))
    match measure:
        case m.RowCount() | m.Age() | m.Query():
            words = limit
        case m.Unchecked(_, _, promise):
            words = " ".join(promise.split())
        case m.Broken():
            words = "unreadable"
        case _ if not setting or isinstance(measure, m.Nulls | m.Missing | m.Duplicates):
            words = "= 0" if rule.tolerates_nothing else limit
        case _:
            words = _setting(measure) + ("" if rule.tolerates_nothing else f", misses {limit}")
    return f"{words} warns" if rule.only_warns and not isinstance(measure, m.Retention) else words


def only_tolerance_differs(rules: Iterable[Rule | None]) -> bool:
    """Then the list, range or pattern that all sides share says nothing of their positions."""
    stated = [rule for rule in rules if rule]
    return len({rule.measure for rule in stated}) == 1 and not all(rule.tolerates_nothing for rule in stated)


def _setting(measure: m.Measure) -> str:
    match measure:
        case m.Invalid(_, tuple(values), pattern):
            return wording.count(len(values), "value") + (" and a pattern" if pattern else "")
        case m.Invalid(_, None, str(words)) | m.Format(_, words):
            return words
        case m.Orphans(_, parent):
            return f"in {parent}"
        case m.Size(field, _, comparison, limit):
            return wording.promise(m.Bound(field, comparison, limit))
    return wording.promise(measure)
