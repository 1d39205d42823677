"""Parses a dbt data test, in any syntax that dbt accepts, and converts it to rules."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from studio.contract import ZERO, Rule, Threshold
from studio.contract.mappings import mapping_of
from studio.contract.threshold import OPERATORS
from studio.contract.types.values import sql_number
from studio.formats.account import NotConvertible
from studio.formats.dbt import jinja
from studio.formats.dbt.known_tests import KNOWN, GenericTestCall, Relation
from studio.formats.imports.check_rules import CheckSite, column_name, condition
from studio.formats.imports.outline import CheckOptions, Disabled, FoundCheck
from studio.formats.rule_notes import read_note

NOTE_KEY = "contract_rule"
_MEANING = ("severity", "enabled", "where", "limit", "warn_if", "error_if", "fail_calc")
_HOUSEKEEPING = ("tags", "meta", "store_failures", "store_failures_as", "database", "schema", "alias")
_FAILS_IF = re.compile(r"(!=|<>|==?|>=|<=|>|<)\s*([0-9]+(?:\.[0-9]+)?)|(not\s+)?between\s+([0-9]+)\s+and\s+([0-9]+)")
_BARE_CALL = re.compile(r"\s*(env_var|ref|var|source|doc)\s*\(.+\)\s*")


@dataclass(frozen=True)
class DataTest:
    """A data test, normalized from the syntax of any dbt version."""

    kind: str
    arguments: dict[str, Any]
    config: dict[str, Any]
    name: str | None = None
    description: str | None = None

    @classmethod
    def read(cls, written: Any) -> "DataTest":
        if isinstance(written, str):
            return cls(written, {}, {})
        if not isinstance(written, dict) or not (len(written) == 1 or "test_name" in written):
            raise NotConvertible("A test is a name, or a mapping with one key. Check its indentation.")
        kind, body = (written["test_name"], written) if "test_name" in written else next(iter(written.items()))
        if not isinstance(body, dict | None):
            raise NotConvertible("The settings of a test must be a mapping.")
        body = body or {}
        rest = {key: value for key, value in body.items() if key not in ("test_name", "config", "arguments")}
        config = {key: rest.pop(key) for key in (*_MEANING, *_HOUSEKEEPING) if key in rest}
        name, description = (None if rest.get(key) is None else str(rest[key]) for key in ("name", "description"))
        arguments = {key: value for key, value in rest.items() if key not in ("name", "description")}
        arguments |= mapping_of(body, "arguments")
        return cls(str(kind), arguments, config | mapping_of(body, "config"), name, description)

    @property
    def written(self) -> Any:
        """Serialized in dbt's current syntax."""
        parts = {"name": self.name, "description": self.description, "arguments": self.arguments, "config": self.config}
        body = {key: value for key, value in parts.items() if value}
        return {self.kind: body} if body else self.kind

    @property
    def meaning(self) -> list[Any]:
        """What the digest in its note covers: all that decides its result, except the severity."""
        return [self.kind, self.arguments, {k: self.config[k] for k in _MEANING[2:] if k in self.config}]

    def meaning_under(self, column: str | None) -> list[Any]:
        """A test that is copied to another column is another rule."""
        return [*self.meaning, column.casefold()] if column else self.meaning

    @property
    def note(self) -> Any:
        return mapping_of(self.config, "meta").get(NOTE_KEY)


@dataclass(frozen=True)
class ProjectContext:
    """What converting a test needs from its project."""

    functions: jinja.Functions
    relation: Callable[[Any], Relation]
    defaults: dict[str, Any]


def rules_of_test(check: FoundCheck, site: CheckSite, context: ProjectContext) -> list[Rule]:
    """Also sets the check's `null_difference`. Raises NotConvertible or Disabled."""
    test = DataTest.read(check.written)
    stated = context.defaults | test.config
    config = jinja.render({key: stated[key] for key in _MEANING if key in stated}, context.functions)
    if str(config.get("enabled")).lower() == "false":
        raise Disabled
    if noted := read_note(test.note, test.meaning_under(site.column), site.table.name, site.table.column):
        return [replace(noted, severity="warning" if _only_warns(config) else None)]
    if (translate := KNOWN.get(test.kind.removeprefix("dbt."))) is None:
        raise NotConvertible(f"`{test.kind}` is not a test that Contract Studio knows, so only dbt can run it.")
    levels = failure_levels(config)
    if "limit" in config and any(threshold != ZERO for threshold, _ in levels):
        raise NotConvertible("ODCS has no form for its `limit`.")
    rules = []
    for threshold, severity in levels:
        arguments = CheckOptions({key: _argument(key, value, context) for key, value in test.arguments.items()})
        call = GenericTestCall(site.filtered(_text(config.get("where"))), arguments, threshold, context.relation)
        call.fail_calc = "".join(str(config.get("fail_calc", "count(*)")).lower().split())
        found = _on_column(test, call) or translate(call)
        arguments.finish()
        if call.fail_calc != "count(*)":
            raise NotConvertible("ODCS has no form for its `fail_calc`.")
        described = _description(test, context)
        rules += [replace(rule, severity=severity, id=test.name, description=described) for rule in found]
        check.null_difference = call.null_difference
    return rules


def failure_levels(config: dict[str, Any]) -> list[tuple[Threshold, str | None]]:
    """Returns each threshold on the failures, with its severity. Below `error_if`, dbt still warns by `warn_if`."""
    warn = _threshold(config, "warn_if")
    if _only_warns(config):
        return [(warn, "warning")]
    error = _threshold(config, "error_if")
    # Two thresholds can only begin to differ at the end of one of them.
    counts = (int(end) + step for end in (*warn.ends, *error.ends) for step in (-1, 0, 1))
    warns_sooner = any(count >= 0 and error.holds(count) and not warn.holds(count) for count in counts)
    return [(error, None), *([(warn, "warning")] if warns_sooner else [])]


def _only_warns(config: dict[str, Any]) -> bool:
    severity = str(config.get("severity", "error")).lower()
    if severity not in ("warn", "error"):
        raise NotConvertible(f"`{severity}` is not a severity in dbt.")
    return severity == "warn"


def _threshold(config: dict[str, Any], key: str) -> Threshold:
    written = str(config.get(key, "!= 0")).strip()
    if (found := _FAILS_IF.fullmatch(written.lower())) is None:
        raise NotConvertible(f"`{key}: {written}` is not a plain comparison.")
    sign, number, negated, low, high = found.groups()
    if not sign:
        return Threshold("mustBeBetween" if negated else "mustNotBeBetween", int(low), int(high))
    threshold = Threshold(OPERATORS[sign], sql_number(number)).negated
    return ZERO if sign in (">", ">=") and threshold.holds(0) and not threshold.holds(1) else threshold


def _argument(key: str, value: Any, context: ProjectContext) -> Any:
    """Renders an argument as dbt does. It leaves `column_name` alone, and each test looks up its own relations."""
    if key in ("column_name", "to", "compare_model"):
        return value
    if isinstance(value, list):
        return [_argument("", item, context) for item in value]
    if isinstance(value, str) and _BARE_CALL.fullmatch(value):
        return jinja.evaluate(value, context.functions)
    return jinja.render(value, context.functions)


def _on_column(test: DataTest, call: GenericTestCall) -> list[Rule] | None:
    """Moves the call to its `column_name`. If that is an expression, returns the rules of `not_null` or `unique`."""
    written = call.arguments.take("column_name", str)
    if written is None or call.site.column is not None:
        return None
    name = column_name(written)
    if name != written.strip() or name in call.site.table.columns or re.fullmatch(r"(?!(?i:null)$)[^\W\d]\w*", name):
        call.site = call.site.on(written)
        return None
    if test.kind == "not_null":
        return call.site.rows([condition(f"({written}) IS NULL")], call.threshold)
    if test.kind == "unique":
        where = call.site.filtered(f"({written}) IS NOT NULL").where
        repeated = f"SELECT 1 AS one FROM {{object}} WHERE {where} GROUP BY {written} HAVING COUNT(*) > 1"
        return [call.site.query(f"SELECT COUNT(*) FROM ({repeated}) AS found", call.threshold)]
    raise NotConvertible("Its `column_name` is an expression.")


def _description(test: DataTest, context: ProjectContext) -> str | None:
    try:
        return _text(jinja.render(test.description, context.functions))
    except NotConvertible:
        return test.description


def _text(value: Any) -> str | None:
    return None if value is None else str(value).strip() or None
