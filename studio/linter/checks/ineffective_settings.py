"""Reports settings that the schema allows but that have no effect, or not the intended one."""

from collections.abc import Iterator
from functools import lru_cache

from studio.contract import Contract, Rule, Spelling
from studio.contract import measures as m
from studio.contract.rule import WARNING_SEVERITIES
from studio.contract.types.type_names import parse_type
from studio.linter.guesses import closest, hint_for
from studio.linter.message_words import a_or_an, shown
from studio.linter.problem import Problem, set_value_fix

_FAILING_SEVERITIES = ("error", "critical", "major", "high", "medium", "blocker", "fatal", "fail")
_CHECKED_LEVELS = ("latency", "freshness", "retention")
_NUMERIC, _TEMPORAL = {"integer", "number"}, {"date", "timestamp", "time"}


def type_mismatches(contract: Contract) -> Iterator[Problem]:
    document = contract.document
    for table in contract.tables:
        for column in table.fields.values():
            logical, physical = column.logical_type, column.physical_type
            if logical == "boolean" and column.options:
                message = "A boolean column has no `logicalTypeOptions`."
                yield Problem.at(document, (*column.path, "logicalTypeOptions"), "option-type", message)
            if logical and physical and "${" not in physical and _types_conflict(logical, physical):
                message = f"The column is {a_or_an(logical)}, and its `physicalType` {shown(physical)} is not."
                yield Problem.at_value(document, (*column.path, "logicalType"), "type-mismatch", message, "warning")
            zone = column.options.get("defaultTimezone")
            if isinstance(zone, str) and "${" not in zone and not _is_time_zone(zone):
                message = f"{shown(zone)} is not a time zone. Use a name such as `Europe/Paris`."
                yield Problem.at_value(
                    document, (*column.path, "logicalTypeOptions", "defaultTimezone"), "wrong-value", message
                )


def misspelt_values(contract: Contract) -> Iterator[Problem]:
    """The schema allows any `severity` and any service level's `property`, so a typo would go unnoticed."""
    for rule in contract.rules:
        if rule.severity and rule.spelling is Spelling.QUALITY:
            choices = (*sorted(WARNING_SEVERITIES), *_FAILING_SEVERITIES)
            yield from _misspelt_value(contract, rule, "severity", choices, "so this rule fails and never warns")
        elif rule.spelling is Spelling.SLA and isinstance(rule.measure, m.NotRun):
            yield from _misspelt_value(contract, rule, "property", _CHECKED_LEVELS, "so it is not checked")


@lru_cache(1024)
def _types_conflict(logical: str, physical: str) -> bool:
    """Only pairs that no engine uses: dates may be stored as text, booleans as numbers, and anything as JSON."""
    actual = parse_type(physical)
    if logical in _NUMERIC:
        return actual.is_text or actual.logical in (*_TEMPORAL, "boolean")
    return logical == "string" and actual.logical in (*_NUMERIC, *_TEMPORAL, "boolean")


@lru_cache(64)
def _is_time_zone(name: str) -> bool:
    from zoneinfo import ZoneInfo  # loads sysconfig, and few contracts name a zone

    try:
        return bool(ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        return False


def _misspelt_value(
    contract: Contract, rule: Rule, key: str, choices: tuple[str, ...], effect: str
) -> Iterator[Problem]:
    path = (*rule.path, key)
    written = contract.document.get(path)
    guess = closest(written, choices) if isinstance(written, str) and written.lower() not in choices else None
    if guess and guess.sure and guess.word not in _FAILING_SEVERITIES:
        message = f"{shown(written)} is not a known {key}, {effect}.{hint_for(guess)}"
        fix = set_value_fix(path, guess.word, f"change {shown(written)} to `{guess.word}`")
        yield Problem.at_value(contract.document, path, "wrong-value", message, "warning", fix)
