"""A rule in two halves: the term that it speaks of, and the position that it takes."""

from studio.contract import Rule, wording
from studio.contract import measures as m

NO_RULE = "–"


def term_name(rule: Rule, with_table: bool = False) -> str:
    """Such as `email nulls`."""
    where = wording.subject(rule) if with_table and rule.table else rule.column
    match rule.measure:
        case m.Query(sql):
            what = " ".join((rule.description or rule.id or sql).split()).rstrip(".")
            return f"{rule.table}: {what}" if with_table else what
        case m.Age():
            return f"{where} {rule.measure.kind}" if with_table else f"{rule.measure.kind} of {where}"
        case m.Invalid(_, values):
            what = "pattern" if values is None else "values"
        case m.Bound(_, comparison):
            what = "minimum" if comparison[0] == ">" else "maximum"
        case m.Size(_, of, comparison):
            what = f"{'min' if comparison[0] == '>' else 'max'} {'length' if of == 'characters' else of}"
        case m.Unchecked(title) | m.Broken(title):
            what = title
        case other:
            what = {"rowCount": "row count", "relationship": "parent"}.get(other.kind, other.kind)
    return f"{where} {what}" if where else what


def position(rule: Rule | None) -> str:
    """Such as `≤ 1%` or `4 values`."""
    if rule is None:
        return NO_RULE
    measure, limit = rule.measure, wording.limit(rule.threshold, rule.unit)
    match measure:
        case m.Nulls() | m.Missing() | m.Duplicates():
            words = "= 0" if rule.tolerates_nothing else limit
        case m.RowCount() | m.Age() | m.Query():
            words = limit
        case m.Unchecked(_, _, promise):
            words = " ".join(promise.split())
        case m.Broken():
            words = "unreadable"
        case _:
            words = _setting(measure) + ("" if rule.tolerates_nothing else f", misses {limit}")
    return f"{words} warn" if rule.only_warns and not isinstance(measure, m.Retention) else words


def _setting(measure: m.Measure) -> str:
    match measure:
        case m.Invalid(_, tuple(values), pattern):
            return wording.count(len(values), "value") + (" and a pattern" if pattern else "")
        case m.Invalid(_, None, str(words)) | m.Format(_, words) | m.Orphans(_, words):
            return words
        case m.Size(field, _, comparison, limit):
            return wording.promise(m.Bound(field, comparison, limit))
    return wording.promise(measure)
