"""A rule as a sentence, for a reader who has never seen a contract."""

import re

from studio.contract import Rule, Spelling, Threshold, wording
from studio.contract import measures as m

_LIMITS = {
    "mustBe": "exactly",
    "mustNotBe": "never exactly",
    "mustBeGreaterThan": "more than",
    "mustBeGreaterOrEqualTo": "at least",
    "mustBeLessThan": "less than",
    "mustBeLessOrEqualTo": "at most",
    "mustBeBetween": "between",
    "mustNotBeBetween": "never between",
}
_NUMBERS = {">=": "at least", ">": "more than", "<=": "at most", "<": "less than"}
_TIMES = {">=": "no earlier than", ">": "after", "<=": "no later than", "<": "before"}
_UNITS = {"ms": "millisecond", "s": "second", "min": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month"}
_UNITS |= {"y": "year", "rows": "row"}
_FORMATS = {"email": "an email address", "uuid": "a UUID", "uri": "a URI", "url": "a URL", "hostname": "a host name"}
_FORMATS |= {"ipv4": "an IPv4 address", "ipv6": "an IPv6 address"}


def promise(rule: Rule) -> str:
    sentences = [_claim(rule)]
    described = " ".join((rule.description or "").split())
    if described and described.rstrip(".").casefold() not in sentences[0].casefold():
        sentences.append(described)
    if rule.only_warns:
        sentences.append("A miss is only a warning")
    return " ".join(text if text.endswith((".", "?", "!")) else f"{text}." for text in sentences)


def _claim(rule: Rule) -> str:
    measure, limit = rule.measure, _limit(rule.threshold, rule.unit)
    match measure:
        case m.RowCount():
            return f"Has {limit}"
        case m.Age():
            return f"The {'newest' if isinstance(measure, m.Freshness) else 'oldest'} value is {limit} old"
        case m.Query(sql):
            name = " ".join((rule.description or f"The result of {sql}").split()).rstrip(".")
            if rule.description and rule.tolerates_nothing:
                return name
            return f"{name}: {_limit(rule.threshold, '' if rule.unit == 'rows' else rule.unit)}"
        case m.Unchecked(title, _, text) if rule.spelling is Spelling.SLA:
            words = re.sub("(?<=[a-z])(?=[A-Z])", " ", title).capitalize()
            return f"{words}: {text}" if text else words
        case m.Unchecked("text rule", _, text):
            return " ".join(text.split()) or "A rule with no text"
        case m.Unchecked(title, reason):
            return f"{title[:1].upper()}{title[1:]}. {reason}"
        case m.Broken(title):
            return f"The rule “{title}” is written so that it cannot be checked"
        case m.Duplicates() if rule.spelling is Spelling.PRIMARY_KEY:
            return "Identifies the row: no two rows share it"
    good = _good_value(measure)
    if rule.tolerates_nothing:
        return f"{'Always' if isinstance(measure, m.Nulls | m.Missing) else 'Each value is'} {good}"
    rows = limit + (" of rows" if rule.unit == "percent" else "")
    return f"{good[:1].upper()}{good[1:]}, except in {rows}"


def _good_value(measure: m.Measure) -> str:
    match measure:
        case m.Nulls():
            return "filled in"
        case m.Missing(_, values):
            return f"filled in, and not {_listed(values, 'or')}"
        case m.Duplicates():
            return "unique"
        case m.Invalid(_, values, pattern):
            listed = [] if values is None else [f"one of {_listed(values, 'or')}"]
            return " and ".join(listed + ([] if pattern is None else [f"a match for the pattern {pattern}"]))
        case m.Bound(_, sign, limit):
            return (
                f"{_TIMES[sign]} {limit}"
                if isinstance(limit, str)
                else f"{_NUMBERS[sign]} {wording.number(limit, None)}"
            )
        case m.MultipleOf(_, step):
            return f"a multiple of {wording.number(step, None)}"
        case m.Size(_, of, sign, limit):
            size = (
                f"{_NUMBERS[sign]} {wording.count(limit, {'characters': 'character', 'items': 'item'}.get(of, 'key'))}"
            )
            return {"characters": f"{size} long", "items": f"a list of {size}"}.get(of, f"an object with {size}")
        case m.Format(_, name):
            return _FORMATS.get(name, f"in the format {name}")
        case m.UniqueItems():
            return "a list without repeats"
        case m.RequiredKeys(_, keys):
            return f"an object with {_listed(keys, 'and')}"
        case m.Orphans(_, parent):
            columns = tuple(map(str, measure.parent_fields))
            return f"found in {parent} ({', '.join(columns)})"
    return wording.promise(measure)


def _limit(threshold: Threshold, unit: str) -> str:
    ends = [end for end in (threshold.limit, threshold.upper) if end is not None]
    noun = (
        f" {_UNITS[unit]}{'' if ends == [1] else 's'}"
        if unit in _UNITS
        else {"percent": "%", "": ""}.get(unit, f" {unit}")
    )
    return f"{_LIMITS[threshold.operator]} {' and '.join(wording.number(end, None) for end in ends)}{noun}"


def _listed(values: tuple[m.Scalar, ...], word: str) -> str:
    shown = [f"“{value}”" if isinstance(value, str) else str(value).lower() for value in values]
    return f"{', '.join(shown[:-1])} {word} {shown[-1]}" if len(shown) > 1 else "".join(shown) or "no values"
