"""Converts a SodaCL check, such as `missing_count(email) = 0` with its options, to rules."""

import re
from functools import partial
from typing import Any

from studio.contract import Rule, Threshold
from studio.contract.durations import SECONDS
from studio.contract.threshold import OPERATORS
from studio.document.numbers import exact, measured_number, read_number
from studio.formats.account import NotConvertible
from studio.formats.imports.check_rules import (
    CheckSite,
    column_name,
    condition,
    outside_range,
    range_thresholds,
    table_name,
)
from studio.formats.imports.outline import CheckOptions
from studio.formats.soda.metrics import MISSING_OPTIONS, VALID_OPTIONS, Metric, Validity, named, own_query

_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_AMOUNT = rf"(?:[0-9]+[dhm])+[0-9]*|{_NUMBER}(?: ?%)?"
_COMPARISON = re.compile(rf"(<=|>=|!=|<>|<|>|==?) ?({_AMOUNT})")
_BETWEEN = re.compile(rf"(not )?between ([\[(])? ?({_AMOUNT}) and ({_AMOUNT}) ?([\])])?")
_SENTENCE = re.compile(r"(\w+) ?(?:\(((?:\"[^\"]*\"|[^()\"])*)\))? ?(.*)")
_REFERENCE = re.compile(r"values in \(?(.+?)\)? must (not )?exist in ((?:\"[^\"]+\"|[^\s(\"])+) ?\(?(.+?)\)?")
_TIME_UNITS = {"d": "d", "h": "h", "m": "min"}
_HOUSEKEEPING = ("attributes", "samples_limit", "samples_columns", "collect_failed_rows", "failed_rows_query")
Level = tuple[list[Threshold], str, str | None]


def rules_of_sodacl(written: Any, site: CheckSite, defaults: dict[str, dict[str, Any]]) -> list[Rule]:
    """`defaults` holds, by column, what a `configurations for` section says is missing or valid."""
    sentence, body = (written, None) if isinstance(written, str) else next(iter(written.items()))
    if not isinstance(body, dict | None) or (isinstance(written, dict) and len(written) > 1):
        raise NotConvertible("The options of a check must be a mapping below it. Check its indentation.")
    if shorthand := re.fullmatch(r"regex_format\s*=\s*(['\"])(.*)\1\s*", sentence):
        sentence, body = "invalid_count = 0", {"valid regex": shorthand[2], **(body or {})}
    sentence, stated = " ".join(sentence.split()), option_names(body or {})
    options = CheckOptions(stated)
    site = site.filtered(options.take("filter", str))
    id_, name = options.take("identity"), options.take("name")
    metric, limit = _metric(sentence, site, stated, options, defaults)
    rules = [
        rule
        for thresholds, unit, severity in _levels(limit, options)
        for threshold in thresholds
        for rule in named(metric(threshold, unit), severity, id_, name)
    ]
    options.drop(*_HOUSEKEEPING)
    options.finish()
    return rules


def option_names(body: dict[str, Any]) -> dict[str, Any]:
    return {"_".join(key.split()): value for key, value in body.items()}


def _metric(
    sentence: str, site: CheckSite, stated: dict[str, Any], options: CheckOptions, defaults: dict[str, dict[str, Any]]
) -> tuple[Metric, str]:
    """The metric, and the text of its limit."""
    alerts = "warn" in options or "fail" in options
    if sentence == "failed rows":
        limit = "" if alerts else "= 0"
        if "fail_query" in options:
            return own_query(site, options.take("fail_query", str), counts_rows=True), limit
        return partial(site.rows, [condition(options.need("fail_condition", str))]), limit
    if reference := _REFERENCE.fullmatch(sentence):
        if reference[2]:
            raise NotConvertible("ODCS has no form for `must not exist`.")
        key, parents = site.key(reference[1].split(",")), list(map(column_name, reference[4].split(",")))
        schema, parent = table_name(reference[3])
        return partial(site.rows, [site.orphan(key, parent, parents, None if schema == site.schema else schema)]), "= 0"
    if other := re.fullmatch(r"row_count same as (\w+)", sentence):
        return lambda limit, _: site.aggregate(f"COUNT(*) - (SELECT COUNT(*) FROM {other[1]})", limit), "= 0"
    if older := re.fullmatch(r"freshness using (\S+)(.*)", sentence):
        sentence = f"freshness({older[1]}){older[2]}"
    parts = _SENTENCE.fullmatch(sentence)
    if parts is None or (parts[3] and not re.match(r"[<>=!]|(not )?between ", parts[3])):
        raise NotConvertible("This kind of check compares scans or data sources, so only Soda can run it.")
    name, arguments, limit = parts[1], [each for each in (parts[2] or "").split(",") if each.strip()], parts[3]
    if f"{name}_expression" in options:
        expression = options.take(f"{name}_expression", str)
        return lambda threshold, _: site.aggregate(expression, threshold), limit
    if f"{name}_query" in options:
        return own_query(site, options.take(f"{name}_query", str)), limit
    if name == "percentile" and len(arguments) == 2 and re.fullmatch(_NUMBER, share := arguments.pop().strip()):
        quantile = f"PERCENTILE_DISC({share}) WITHIN GROUP (ORDER BY {{property}})"
        return lambda threshold, _: site.on(arguments[0]).aggregate(quantile, threshold), limit
    if len(arguments) > 1 and not name.startswith("duplicate_"):
        raise NotConvertible(f"ODCS has no form for `{name}` with these arguments.")
    if len(arguments) == 1:
        site = site.on(arguments[0])
    options.drop(*MISSING_OPTIONS, *VALID_OPTIONS)
    return standard_metric(name, site, arguments, CheckOptions(defaults.get(site.column or "", {}) | stated)), limit


def standard_metric(name: str, site: CheckSite, columns: list[Any], options: CheckOptions) -> Metric:
    """The metrics that SodaCL and version 3 contracts share."""
    base, _, counted = name.rpartition("_")
    unit = "percent" if counted == "percent" else "rows"
    if name == "row_count":
        return lambda threshold, _: site.row_count(threshold)
    if name == "freshness":
        return partial(_freshness, site)
    if base == "duplicate" and counted in ("count", "percent"):
        key = site.key(columns or [site.field.column])
        present = Validity.read(site, options).present if len(key) == 1 and site.column else site
        return lambda threshold, _: present.repeated_values(key, threshold, unit)
    if site.column is None:
        raise NotConvertible(f"`{name}` names no column, or is not a metric that Contract Studio knows.")
    values = Validity.read(site, options)
    if base in ("missing", "invalid") and counted in ("count", "percent"):
        count = values.count_missing if base == "missing" else values.count_invalid
        return lambda threshold, _: count(threshold, unit)
    return values.aggregate(name)


def _freshness(site: CheckSite, threshold: Threshold, unit: str) -> list[Rule]:
    if unit not in SECONDS:
        raise NotConvertible("Freshness needs a length of time, such as `24h`.")
    return site.freshness(threshold, unit)


def _levels(limit: str, options: CheckOptions) -> list[Level]:
    """A limit in the sentence says when the check passes; `warn` and `fail` say when it does not."""
    if limit:
        return [(*_thresholds(limit, negated=False), None)]
    levels: list[Level] = []
    for key, severity in (("fail", None), ("warn", "warning")):
        if (alert := options.take(key, str | dict)) is not None:
            for zone in [alert] if isinstance(alert, str) else alert:
                levels.append((*_thresholds(" ".join(zone.split()).removeprefix("when "), negated=True), severity))
    if not levels:
        raise NotConvertible("It has no threshold.")
    return levels


def _thresholds(text: str, negated: bool) -> tuple[list[Threshold], str]:
    if found := _COMPARISON.fullmatch(text):
        amount, unit = _amount(found[2])
        threshold = Threshold(OPERATORS[found[1]], amount)
        return [threshold.negated if negated else threshold], unit
    if (found := _BETWEEN.fullmatch(text)) is None:
        raise NotConvertible(f"`{text}` is not a fixed threshold.")
    (low, unit), (high, other) = _amount(found[3]), _amount(found[4])
    if unit != other:
        low, unit = low * SECONDS.get(unit, 1) / SECONDS.get(other, 1), other
    open_low, open_high = found[2] == "(", found[5] == ")"
    if bool(found[1]) == negated:
        return range_thresholds(low, high, open_low, open_high), unit
    return [outside_range(low, high, open_end=open_low or open_high)], unit


def _amount(text: str) -> tuple[float, str]:
    if not re.search("[dhm]", text):
        return measured_number(exact(read_number(text.rstrip("% ")))), "rows"
    # In `1h30` and `1d6`, the last number is of the next smaller unit.
    parts = [
        (int(n), letter or {"d": "h"}.get(text[-len(n) - 1], "m")) for n, letter in re.findall(r"(\d+)([dhm]?)", text)
    ]
    unit = min((_TIME_UNITS[letter] for _, letter in parts), key=SECONDS.__getitem__)
    return int(sum(count * SECONDS[_TIME_UNITS[letter]] for count, letter in parts) / SECONDS[unit]), unit
