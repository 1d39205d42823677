"""Describes a rule in a sentence, for a reader who has never seen a contract."""

import re

from studio.contract import Rule, Spelling, Threshold, labels, wording
from studio.contract import measures as m
from studio.contract.business import business_rule
from studio.contract.scopes.scoped_rules import scope_of, unscoped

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
_UNITS = {"ms": "millisecond", "s": "second", "min": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month"}
_UNITS |= {"y": "year", "rows": "row"}


def rule_sentence(rule: Rule) -> str:
    sentences = [_claim(rule)]
    described = " ".join((rule.description or "").split())
    if described and described.rstrip(".").casefold() not in sentences[0].casefold():
        sentences.append(described)
    if rule.only_warns:
        sentences.append("A miss is only a warning")
    return " ".join(text if text.endswith((".", "?", "!")) else f"{text}." for text in sentences)


def _claim(rule: Rule) -> str:
    measure, limit = rule.measure, _limit(rule.threshold, rule.unit)
    if scope := scope_of(rule):
        return _claim(unscoped(rule)) + scope.words()
    match measure:
        case m.Due():
            return f"Is {measure.promise}"
        case m.Query() if not rule.description and business_rule(measure, rule.table):
            return f"{(words := labels.describe(rule))[:1].upper()}{words[1:]}"
        case m.RowCount():
            return f"Has {limit}"
        case m.Age():
            return f"The {measure.edge} value is {limit} old"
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
    good = measure.good_value
    if rule.tolerates_nothing:
        return f"{'Always' if isinstance(measure, m.Absence) else 'Each value is'} {good}"
    rows = limit + (" of rows" if rule.unit == "percent" else "")
    return f"{good[:1].upper()}{good[1:]}, except in {rows}"


def _limit(threshold: Threshold, unit: str) -> str:
    if unit in _UNITS:
        noun = f" {_UNITS[unit]}{'' if threshold.ends == (1,) else 's'}"
    else:
        noun = {"percent": "%", "": ""}.get(unit, f" {unit}")
    return f"{_LIMITS[threshold.operator]} {' and '.join(wording.number(end, None) for end in threshold.ends)}{noun}"
