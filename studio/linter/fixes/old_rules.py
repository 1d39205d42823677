"""Rewrites quality rules from an older or non-standard syntax, keeping their meaning."""

import re
from typing import Any

from studio.contract import Rule
from studio.contract import measures as m
from studio.contract.durations import read_duration
from studio.contract.mappings import is_number
from studio.contract.measures.queries import count_where
from studio.contract.read.quality import METRICS, V3_0_METRICS
from studio.contract.rule_sql import write_sql
from studio.contract.threshold import OPERATOR_SIGNS, OPERATORS
from studio.contract.versions import OdcsVersion
from studio.document import Document, KeyPath
from studio.linter.guesses import closest, normalize, parse_number
from studio.linter.message_words import noun
from studio.linter.problem import Fix

QualityEntry = dict[str, Any]

ARGUMENTS = ("validValues", "missingValues", "pattern", "properties")
_OTHER_METRICS = {normalize(old): new for old, new in V3_0_METRICS.items()} | {
    "notnull": "nullValues",
    "missingcount": "missingValues",
    "invalidcount": "invalidValues",
    "acceptedvalues": "invalidValues",
    "unique": "duplicateValues",
    "uniquecheck": "duplicateValues",
    "countcheck": "rowCount",
}
_IMPLY_ZERO = ("nullcheck", "notnull", "validvalues", "acceptedvalues", "unique", "uniquecheck")
_V3_0_NAMES = {"nullValues": "nullCount", "duplicateValues": "duplicateCount", "invalidValues": "validValues"}
_COMPARISON = re.compile(r"\s*([<>!=]=|[<>=])?\s*(.*?)\s*(%?)\s*", re.DOTALL)


def standard_metric(name: str) -> str | None:
    """The standard's name for a metric that v3.0 or another tool names otherwise."""
    return _OTHER_METRICS.get(normalize(name))


def parse_list(text: str) -> list[Any] | None:
    """Parses a list that was put in quotes."""
    data = Document(text).data if text.lstrip().startswith("[") else None
    return data if isinstance(data, list) else None


def rewrite_rule_fix(document: Document, path: KeyPath, version: OdcsVersion) -> Fix | None:
    """Returns None if the rule's meaning is unclear, or it needs no change."""
    old = document.get(path)
    if not isinstance(old, dict):
        return None
    new = _rewritten(old, on_column=noun(path[:-2]) == "column", modern=version.has_metrics)
    if new is None or new == old:
        return None
    differing = ", ".join(_line(key, value) for key, value in new.items() if key not in old or old[key] != value)
    name = old.get("rule") or old.get("metric") or old.get("type") or "quality"
    return Fix(f"write the `{name}` rule with {differing}", lambda edited: _write_entry(edited, path, new))


def _line(key: str, value: Any) -> str:
    return f"`{key}`" if isinstance(value, dict | list) or key == "query" else f"`{key}: {value}`"


def _write_entry(document: Document, path: KeyPath, new: QualityEntry) -> Document:
    """A key that replaces another is renamed from it, so that it keeps the line's comment."""
    for group in (("rule", "metric", "query"), tuple(OPERATOR_SIGNS)):
        old = document.get(path)
        gone = next((key for key in group if key in old and key not in new), None)
        come = next((key for key in group if key in new and key not in old), None)
        if gone and come:
            document = document.rename((*path, gone), come)
    return document.set(path, new)


def _rewritten(entry: QualityEntry, on_column: bool, modern: bool) -> QualityEntry | None:
    name = entry.get("metric", entry.get("rule"))
    if not isinstance(name, str) or entry.get("type", "library") != "library":
        return _with_plain_threshold(entry)
    if normalize(name) in ("between", "range") and on_column:
        return _range(entry)
    if normalize(name) in ("freshness", "latency") and on_column:
        return _freshness(entry)
    guess = closest(name, (*METRICS, *V3_0_METRICS))
    name = guess.word if guess and guess.sure else name
    metric = name if name in METRICS else standard_metric(name)
    if metric is None:
        return None
    entry = dict(entry)
    if metric == "invalidValues" and "validValues" not in entry and (values := _list(entry.get("mustBe"))) is not None:
        entry = _replacing(entry, "mustBe", {"validValues": values, "mustBe": 0})
    if normalize(name) in _IMPLY_ZERO and not _operators(entry) and (modern or name not in V3_0_METRICS):
        entry["mustBe"] = 0
    if not modern:
        return _with_plain_threshold(
            {**entry, "rule": name if name in V3_0_METRICS else _V3_0_NAMES.get(metric, metric)}
        )
    if "validValues" in entry and "arguments" not in entry:
        entry = _replacing(entry, "validValues", {"arguments": {"validValues": entry["validValues"]}})
    return _with_plain_threshold(_replacing(entry, "metric" if "metric" in entry else "rule", {"metric": metric}))


def _with_plain_threshold(entry: QualityEntry) -> QualityEntry:
    """`mustBe: "0"`, `mustBe: "< 5%"`, a range in quotes, and a range as two operators."""
    operators = _operators(entry)
    if set(operators) == {"mustBeGreaterOrEqualTo", "mustBeLessOrEqualTo"}:
        ends = [entry["mustBeGreaterOrEqualTo"], entry["mustBeLessOrEqualTo"]]
        return _replacing(_replacing(entry, operators[1], {}), operators[0], {"mustBeBetween": ends})
    for operator in operators:
        if not isinstance(written := entry[operator], str):
            continue
        new_operator, text, percent = _comparison(operator, written)
        value: Any = parse_list(text) if operator.endswith("Between") else parse_number(text)
        if text.lower() in ("true", "false") and operator in ("mustBe", "mustNotBe"):
            value = text.lower() == "true"
        if value is not None and not (percent and entry.get("unit", "percent") != "percent"):
            entry = _replacing(entry, operator, {new_operator: value, **({"unit": "percent"} if percent else {})})
    return entry


def _range(entry: QualityEntry) -> QualityEntry | None:
    """Every value lies between two numbers. As SQL it keeps its id, severity and dimension, which options lack."""
    operators = _operators(entry)
    ends = _list(entry[operators[0]]) if operators in (["mustBe"], ["mustBeBetween"]) else None
    if not ends or len(ends) != 2 or not all(map(is_number, ends)):
        return None
    query = count_where(f"{{property}} NOT BETWEEN {ends[0]} AND {ends[1]}")
    return _as_sql(_replacing(_replacing(entry, "unit", {}), operators[0], {"mustBe": 0}), query)


def _freshness(entry: QualityEntry) -> QualityEntry | None:
    if len(operators := _operators(entry)) != 1:
        return None
    operator, text, _ = _comparison(operators[0], str(entry[operators[0]]))
    try:
        amount, unit = read_duration(text, entry.get("unit") if isinstance(entry.get("unit"), str) else None)
    except ValueError:
        return None
    threshold = {"mustBeLessOrEqualTo" if operator == "mustBe" else operator: amount if amount % 1 else int(amount)}
    query = write_sql(Rule("", m.Freshness(m.Field("")), unit=unit))
    return _as_sql(_replacing(_replacing(entry, "unit", {}), operators[0], {**threshold, "unit": unit}), str(query))


def _as_sql(entry: QualityEntry, query: str) -> QualityEntry:
    entry = _replacing(entry, "type", {})
    return _replacing(entry, "metric" if "metric" in entry else "rule", {"type": "sql", "query": query})


def _comparison(operator: str, written: str) -> tuple[str, str, bool]:
    """The operator, the amount, and whether that is a percentage. Only `mustBe` can be given a sign."""
    found = _COMPARISON.fullmatch(written) if len(written) < 200 else None
    if found is None or (found[1] and operator != "mustBe"):
        return operator, written, False
    return OPERATORS.get(found[1], operator), found[2], bool(found[3])


def _operators(entry: QualityEntry) -> list[str]:
    return [key for key in entry if key in OPERATOR_SIGNS]


def _list(value: Any) -> list[Any] | None:
    return parse_list(value) if isinstance(value, str) else value if isinstance(value, list) else None


def _replacing(entry: QualityEntry, key: str, others: QualityEntry) -> QualityEntry:
    """Returns the entry with `others` in place of the key."""
    return {new: value for old in entry for new, value in (others.items() if old == key else [(old, entry[old])])}
