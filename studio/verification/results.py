"""A verdict for each rule, and the report of a run."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from studio.contract import Contract, Rule, labels, wording
from studio.contract import measures as m
from studio.contract.scopes.scoped_rules import shape_of
from studio.linter import Problem
from studio.verification.masking import MASK, is_open
from studio.verification.measurement import Group, Measurement
from studio.verification.run_record import Run


class Outcome(StrEnum):
    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"
    ERROR = "error"
    SKIPPED = "skipped"

    @property
    def label(self) -> str:
        """A sign and a word, so that it reads without colour."""
        return f"{SIGNS[self]} {self}"


SIGNS = {Outcome.PASS: "✓", Outcome.WARN: "▲", Outcome.FAIL: "✗", Outcome.ERROR: "!", Outcome.SKIPPED: "–"}
WORST_FIRST = (Outcome.ERROR, Outcome.FAIL, Outcome.WARN, Outcome.PASS, Outcome.SKIPPED)


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=WORST_FIRST.index, default=Outcome.SKIPPED)


@dataclass(frozen=True)
class Rows:
    """Values from the table itself."""

    columns: tuple[str, ...]
    rows: list[tuple[object, ...]]
    masked: bool = False

    @staticmethod
    def text(value: object) -> str:
        if isinstance(value, bytes | memoryview):
            return "\\x" + value.hex()
        if isinstance(value, dict | list | bool):
            return json.dumps(value, ensure_ascii=False, default=str)
        return "null" if value is None else str(value)

    @property
    def shown_rows(self) -> list[list[str]]:
        return [list(map(self.text, row)) for row in self.rows]


@dataclass
class Result:
    contract: Contract = field(repr=False)
    rule: Rule
    measurement: Measurement = field(repr=False)
    outcome: Outcome
    value: float | None  # unrounded, in the rule's unit
    explain: Callable[[], str] = field(repr=False, compare=False)
    samples: Rows | None = field(default=None, repr=False)  # only when asked for
    is_broken: bool = field(default=False, repr=False)  # a rule that holds may still warn, as of an empty scope

    @cached_property
    def message(self) -> str:
        """Worded on first use: a screen judges thousands of rules on each edit, and shows a few."""
        return " ".join(filter(None, [self.explain(), self.measurement.warning, self.measurement.note]))

    @property
    def table(self) -> str | None:
        return self.rule.table or None

    @property
    def column(self) -> str | None:
        return self.rule.column

    @property
    def kind(self) -> str:
        return self.rule.measure.kind

    @property
    def id(self) -> str:
        return self.id_of(self.rule)

    @property
    def owner(self) -> str | None:
        return self.contract.owner

    @property
    def was_not_run(self) -> bool:
        """Whether it is a check that we could not make. Prose is none, and nor is a rule that an option excluded."""
        measure = self.rule.measure
        return isinstance(measure, m.Unchecked) and measure.meant_to_run and not self.measurement.excluded

    @property
    def groups(self) -> list[dict[str, Any]]:
        """Those outside the limit, the worst first, each as its `key` and its `value`. Personal keys are masked."""
        outside = groups_outside(self.rule, self.measurement)
        return [
            {"key": group_key(self.contract, self.rule, self.measurement, each), "value": each.value}
            for each in outside
        ]

    def to_json(self) -> dict[str, Any]:
        rule = self.rule
        judged = not isinstance(rule.measure, m.NotRun)
        samples = self.samples
        listed = (
            [dict(zip(samples.columns, map(_json_value, row), strict=True)) for row in samples.rows]
            if samples
            else None
        )
        return {
            "contract": self.contract.id or self.contract.name,
            "table": self.table,
            "column": self.column,
            "id": self.id,
            "kind": self.kind,
            "line": self.contract.line(rule),
            "outcome": self.outcome.value,
            "value": json_number(self.value),
            "unit": rule.unit or None,
            "threshold": {rule.threshold.operator: rule.threshold.written} if judged else None,
            "rows": self.measurement.rows_judged,
            "dimension": rule.dimension,
            "severity": rule.severity or "error",
            "owner": self.owner,
            "message": self.message,
            "sql": self.measurement.sql,
            "groups": [
                {
                    "key": {name: _json_value(value) for name, value in each["key"].items()},
                    "value": json_number(each["value"]),
                }
                for each in self.groups
            ],
            **({} if listed is None else {"samples": listed}),
        }

    def __str__(self) -> str:
        owner = f" Owner: {self.owner}." if self.owner else ""
        rule = f"{labels.subject(self.rule)}  {labels.describe(self.rule)}"
        return f"{self.outcome.label}  {rule}: {self.message}{owner}"

    @staticmethod
    def id_of(rule: Rule) -> str:
        """Its own, or else one that says where it stands."""
        last, kind = rule.path[-1] if rule.path else None, rule.measure.kind
        if last is None or kind in ("type", "schema"):
            place = kind
        elif isinstance(last, str):
            place = f"{last}.nulls" if last == "primaryKey" and kind == "nulls" else last
        else:
            place = f"{kind}.{last}"
        return rule.id or f"{labels.subject(rule)}.{place}"


def groups_outside(rule: Rule, seen: Measurement) -> list[Group]:
    if seen.groups is None or shape_of(rule) is None:
        return []
    return [each for each in seen.groups.worst if not rule.threshold.holds(each.value)]


def group_key(contract: Contract, rule: Rule, seen: Measurement, group: Group) -> dict[str, object]:
    assert seen.groups
    parts = zip(seen.groups.columns, group.key, strict=True)
    return {name: value if value is None or is_open(contract, rule.table, name) else MASK for name, value in parts}


def json_number(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _json_value(value: object) -> object:
    return value if value is None or isinstance(value, int | str) else Rows.text(value)


class VerificationFailed(AssertionError):
    def __init__(self, report: Any) -> None:
        super().__init__(str(report))
        self.report = report


@dataclass(frozen=True, repr=False)
class Report:
    results: tuple[Result, ...]
    problems: tuple[Problem, ...] = ()
    strict: bool = False
    note: str = ""
    run: Run | None = None

    def __repr__(self) -> str:
        return f"<Report {self.headline}>"

    def __bool__(self) -> bool:
        """So that `assert studio.verify(…)` cannot pass on a failure."""
        return self.ok

    def with_outcome(self, outcome: Outcome) -> list[Result]:
        return [result for result in self.results if result.outcome is outcome]

    @property
    def failures(self) -> list[Result]:
        return self.with_outcome(Outcome.FAIL)

    @property
    def errors(self) -> list[Result]:
        return self.with_outcome(Outcome.ERROR)

    @property
    def warnings(self) -> list[Result]:
        return self.with_outcome(Outcome.WARN)

    @property
    def not_run(self) -> list[Result]:
        return [result for result in self.results if result.was_not_run]

    @property
    def filter_matched_nothing(self) -> bool:
        counts = [result.measurement.rows for result in self.results if result.measurement.filtered]
        return bool(counts) and not any(counts)

    @property
    def checked_nothing(self) -> bool:
        if self.filter_matched_nothing:
            return True
        # A warning of extra columns comes unasked, and must not stand in for rules that were all skipped.
        asked = [r for r in self.results if not (r.kind == "schema" and r.outcome is Outcome.WARN)] or self.results
        return all(result.outcome is Outcome.SKIPPED for result in asked)

    @property
    def invalid(self) -> bool:
        return any(problem.level == "error" for problem in self.problems)

    @property
    def outcome(self) -> Outcome:
        if self.invalid or self.checked_nothing or (self.strict and self.not_run):
            return Outcome.ERROR
        return worst(result.outcome for result in self.results)

    @property
    def exit_status(self) -> int:
        return {Outcome.ERROR: 2, Outcome.FAIL: 1, Outcome.WARN: int(self.strict)}.get(self.outcome, 0)

    @property
    def ok(self) -> bool:
        return self.exit_status == 0

    @property
    def summary(self) -> str:
        counts = Counter(result.outcome for result in self.results)
        parts = [
            "Nothing was checked" if self.checked_nothing else "",
            f"{counts[Outcome.FAIL]:,} failed" if counts[Outcome.FAIL] else "",
            f"{counts[Outcome.ERROR]:,} could not run" if counts[Outcome.ERROR] else "",
            wording.count(counts[Outcome.WARN], "warning") if counts[Outcome.WARN] else "",
            "" if self.checked_nothing else f"{counts[Outcome.PASS]:,} passed",
            f"{counts[Outcome.SKIPPED]:,} skipped" if counts[Outcome.SKIPPED] else "",
        ]
        counted = ", ".join(filter(None, parts)) + ("; the contract is not valid." if self.invalid else ".")
        unrun = len(self.not_run) if self.strict else 0
        reasons = [
            "The filter matches no row." if self.filter_matched_nothing else "",
            f"--strict needs every rule to run, and {unrun:,} cannot run here." if unrun else "",
        ]
        return " ".join(filter(None, [counted, *reasons, self.note, self.run.caution if self.run else ""]))

    @property
    def headline(self) -> str:
        return f"{SIGNS[self.outcome]} {self.summary}"

    @property
    def listed(self) -> list[Result]:
        """The results that reports for people show one by one. `facts` counts the rest."""
        return [result for result in self.results if not result.measurement.excluded]

    @property
    def facts(self) -> list[str]:
        """What was checked and what was not, a line for each."""
        excluded = Counter(result.message for result in self.results if result.measurement.excluded)
        skipped = (("Skipped", f"{wording.count(rules, 'rule')}. {reason}") for reason, rules in excluded.items())
        facts = (*(self.run.facts() if self.run else ()), *skipped)
        return [f"{label}: {' '.join(wording.printable(text).splitlines())}" for label, text in facts]

    def assert_ok(self) -> None:
        if not self.ok:
            raise VerificationFailed(self)

    def to_json(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome.value,
            "results": [result.to_json() for result in self.results],
            "problems": [problem.to_json() for problem in self.problems],
            **({"run": self.run.to_json()} if self.run else {}),
        }

    def __str__(self) -> str:
        notable = [result for result in self.listed if result.outcome is not Outcome.PASS]
        notable.sort(key=lambda result: WORST_FIRST.index(result.outcome))
        return "\n".join([*map(str, self.problems), *map(str, notable), *self.facts, self.summary])
