"""Converts dbt's four tests, and common ones of dbt_utils and dbt_expectations, to rules that count as they do."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from studio.contract import ZERO, Rule, Threshold
from studio.contract import measures as m
from studio.contract.mappings import is_number
from studio.contract.sql_names import sql_name
from studio.contract.types.values import sql_number
from studio.engines import engine_named
from studio.formats.account import NotConvertible
from studio.formats.imports.check_rules import BadRows, CheckSite, column_name, condition, embeddable, range_thresholds
from studio.formats.imports.outline import COMPARES_NULL_KEYS, CheckOptions

PERIODS = {"second": "s", "minute": "min", "hour": "h", "day": "d", "week": "w"}
COUNTS_ROWS = "coalesce(sum(n_records), 0)"
COUNTS_SURPLUS = "coalesce(sum(n_records - 1), 0)"
_REGEX_FAILS_NULL = "On PostgreSQL it also fails a null, which the contract lets pass. Pass --db to settle it."
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class Relation(NamedTuple):
    name: str
    schema: str | None = None  # None when it is the table's own, or not known

    def sql(self, dialect: str | None) -> str:
        return ".".join(sql_name(part, dialect) for part in (self.schema, self.name) if part)


@dataclass
class GenericTestCall:
    """One use of a generic test, with its arguments and settings."""

    site: CheckSite
    arguments: CheckOptions
    threshold: Threshold  # on the number that dbt calls failures
    relation: Callable[[Any], Relation]
    fail_calc: str = "count(*)"
    null_difference: str | None = None

    def rows(self, *bad_rows: BadRows) -> list[Rule]:
        return self.site.rows(bad_rows, self.threshold)

    def takes_fail_calc(self, fail_calc: str) -> bool:
        """Returns whether that is its `fail_calc`, and if so marks the setting as handled."""
        same = self.fail_calc == fail_calc.replace(" ", "")
        self.fail_calc = "count(*)" if same else self.fail_calc
        return same

    def with_own_limits(self, rules: Callable[[Threshold], list[Rule]], thresholds: list[Threshold]) -> list[Rule]:
        """Returns the rules of a test that has its limits among its arguments, and returns one row or none."""
        if self.threshold != ZERO:
            raise NotConvertible("It has limits of its own as well as `error_if` or `warn_if`.")
        return [rule for threshold in thresholds for rule in rules(threshold)]


Translate = Callable[[GenericTestCall], list[Rule]]


def _unique(call: GenericTestCall) -> list[Rule]:
    surplus = call.site.scoped(call.site.duplicates([call.site.field.column], call.threshold))
    if surplus and call.takes_fail_calc(COUNTS_SURPLUS):
        return [surplus]
    return call.site.repeated_values([call.site.field.column], call.threshold)


def _listed(call: GenericTestCall, values: str, quote: str, inside: bool) -> BadRows:
    listed, quoted = call.arguments.need(values, list), call.arguments.take(quote, bool, True)
    if None in listed:
        raise NotConvertible("Its list holds a null, which dbt writes as `None`.")
    # dbt puts each value between quotes as it is, so people double their own.
    plain = [value.replace("''", "'") if isinstance(value, str) else value for value in listed]
    if not quoted and None in (plain := [_sql_value(value) for value in listed]):
        return condition(f"{call.site.value} {'' if inside else 'NOT '}IN ({', '.join(map(str, listed))})")
    return call.site.in_list(plain) if inside else call.site.not_in_list(plain)


def _accepted_values(call: GenericTestCall) -> list[Rule]:
    not_in_list = _listed(call, "values", "quote", inside=False)
    return call.rows(not_in_list) if call.takes_fail_calc(COUNTS_ROWS) else _distinct(call, not_in_list)


def _distinct(call: GenericTestCall, bad: BadRows) -> list[Rule]:
    """For a test that returns each bad value once."""
    if call.threshold == ZERO:
        return call.rows(bad)
    return call.site.filtered(bad.sql()).groups([call.site.field.column], None, call.threshold)


def _relationships(call: GenericTestCall) -> list[Rule]:
    parent, key = call.relation(call.arguments.need("to")), call.arguments.need("field", str)
    if column_name(key) == key and not re.fullmatch(r"\w+", key):
        raise NotConvertible("Its `field` is an expression.")
    call.site = call.site.filtered(call.arguments.take("from_condition", str))
    among = call.arguments.take("to_condition", str)
    return call.rows(call.site.orphan([call.site.field.column], parent.name, [column_name(key)], parent.schema, among))


def _expression_is_true(call: GenericTestCall) -> list[Rule]:
    call.site = call.site.filtered(call.arguments.take("condition", str))
    expression = embeddable(call.arguments.need("expression", str))
    if call.site.column is None:
        return call.rows(condition(f"NOT ({expression})"))
    if bound := re.fullmatch(rf"([<>]=?)\s*({_NUMBER.pattern})", expression):
        return call.rows(_beyond(call.site, bound[1], bound[2]))
    return call.rows(condition(f"NOT ({call.site.value} {expression})"))


def _combination(call: GenericTestCall, columns: str) -> list[Rule]:
    call.arguments.drop("quote_columns")
    ignored = call.arguments.take("ignore_row_if", str)
    key = call.site.key(call.arguments.need(columns, list))
    call.null_difference = None if ignored == "any_value_is_missing" else COMPARES_NULL_KEYS
    return call.site.repeated_values(key, call.threshold)


def _ends(call: GenericTestCall, strict: bool) -> list[tuple[Any, Any]]:
    signs = (">", "<") if strict else (">=", "<=")
    limits = (call.arguments.take("min_value"), call.arguments.take("max_value"))
    return [(sign, limit) for sign, limit in zip(signs, limits, strict=True) if limit is not None]


def _range(call: GenericTestCall, strict: bool) -> list[Rule]:
    return call.rows(*(_beyond(call.site, sign, limit) for sign, limit in _ends(call, strict)))


def _beyond(site: CheckSite, sign: Any, limit: Any) -> BadRows:
    """The limit is SQL, which may be a number."""
    value = _sql_value(limit)
    return condition(f"NOT ({site.value} {sign} {limit})") if value is None else site.out_of_bounds(sign, value)


def _sql_value(written: Any) -> m.Scalar | None:
    if not isinstance(written, str):
        return written if isinstance(written, int | float) else None
    if _NUMBER.fullmatch(text := written.strip()):
        return sql_number(text)
    if re.fullmatch(r"'([^']|'')*'", text):
        return text[1:-1].replace("''", "'")
    return {"true": True, "false": False}.get(text.lower())


def _not_empty_string(call: GenericTestCall) -> list[Rule]:
    trimmed = call.arguments.take("trim_whitespace", bool, True)
    return call.rows(condition(f"TRIM({call.site.value}) = ''") if trimmed else call.site.length(">=", 1))


def _not_null_proportion(call: GenericTestCall) -> list[Rule]:
    shares = (call.arguments.take("at_most", int | float, 1), call.arguments.need("at_least", int | float))
    fewest, most = (round(100 - 100 * share, 10) for share in shares)
    limits = range_thresholds(fewest, most) if fewest else [Threshold("mustBeLessOrEqualTo", most)]
    return call.with_own_limits(lambda limit: call.site.rows([call.site.null()], limit, "percent"), limits)


def _aggregate(call: GenericTestCall, template: str, fixed: Threshold | None = None) -> list[Rule]:
    expression = template.replace("@", call.site.value)
    return call.with_own_limits(partial(call.site.aggregate, expression), [fixed] if fixed else _between(call))


def _between(call: GenericTestCall) -> list[Threshold]:
    strict = call.arguments.take("strictly", bool, False)
    ends = [call.arguments.take(key) for key in ("min_value", "max_value")]
    low, high = (_sql_value(end) if isinstance(end, str) and _NUMBER.fullmatch(end) else end for end in ends)
    return range_thresholds(low, high, strict, strict)


def _recent(call: GenericTestCall) -> list[Rule]:
    site = call.site.on(call.arguments.take("field")) if "field" in call.arguments else call.site
    period, count = call.arguments.need("datepart", str).lower(), call.arguments.need("interval", int | float)
    if period not in PERIODS or call.arguments.take("ignore_time_component"):
        raise NotConvertible("It counts in calendar days or months, and freshness is a length of time.")
    limit = Threshold("mustBeLessOrEqualTo", count)
    return call.with_own_limits(partial(site.freshness, unit=PERIODS[period]), [limit])


def _other_count(call: GenericTestCall, threshold: Threshold) -> list[Rule]:
    other = call.relation(call.arguments.need("compare_model")).sql(call.site.dialect)
    return call.with_own_limits(partial(call.site.aggregate, f"COUNT(*) - (SELECT COUNT(*) FROM {other})"), [threshold])


def _in_set(call: GenericTestCall) -> list[Rule]:
    # Unlike `accepted_values`, this test also fails on a null.
    return call.rows(_listed(call, "value_set", "quote_values", inside=False), call.site.null())


def _lengths(call: GenericTestCall) -> list[Rule]:
    if (exact := call.arguments.take("value")) is None:
        ends = _ends(call, call.arguments.take("strictly", bool, False))
    else:
        ends = [(">=", exact), ("<=", exact)]
    return call.rows(*(call.site.length(sign, limit) for sign, limit in ends))


def _regex(call: GenericTestCall, wanted: bool) -> list[Rule]:
    pattern, flags = call.arguments.need("regex", str), call.arguments.take("flags", str, "")
    call.arguments.drop("is_raw")
    if flags not in ("", "i", "c"):
        raise NotConvertible(f"ODCS has no form for the flags `{flags}`.")
    pattern = f"(?i){pattern}" if flags == "i" else pattern
    if not wanted:
        return call.rows(condition(call.site.matches(pattern)))
    if call.site.dialect is None:
        call.null_difference = _REGEX_FAILS_NULL
    if engine_named(call.site.dialect).dbt_regex_fails_nulls:
        return call.rows(call.site.not_matching(pattern), call.site.null())
    return call.rows(call.site.not_matching(pattern))


def _like(call: GenericTestCall, key: str, fails: str) -> list[Rule]:
    return call.rows(condition(f"{call.site.value} {fails} {call.site.literal(call.arguments.need(key, str))}"))


def _pair(call: GenericTestCall, sign: str) -> list[Rule]:
    left, right = (call.arguments.need(key, str) for key in ("column_A", "column_B"))
    sign += "=" if sign == ">" and call.arguments.take("or_equal", bool) else ""
    return call.rows(condition(f"NOT ({left} {sign} {right})"))


def _exists(call: GenericTestCall) -> list[Rule]:
    call.arguments.drop("transform")
    # The contract lists the column, which makes the same promise.
    call.site.table.column(call.site.field.column)
    return []


def _row_count(call: GenericTestCall) -> list[Rule]:
    exact = call.arguments.take("value")
    limits = [Threshold("mustBe", exact)] if is_number(exact) else _between(call)
    return call.with_own_limits(call.site.row_count, limits)


def _expectation(translate: Translate) -> Translate:
    def with_row_condition(call: GenericTestCall) -> list[Rule]:
        call.site = call.site.filtered(call.arguments.take("row_condition", str))
        return translate(call)

    return with_row_condition


_UTILS: dict[str, Translate] = {
    "accepted_range": lambda call: _range(call, not call.arguments.take("inclusive", bool, True)),
    "at_least_one": partial(_aggregate, template="COUNT(@)", fixed=Threshold("mustBeGreaterThan", 0)),
    "equal_rowcount": partial(_other_count, threshold=ZERO),
    "expression_is_true": _expression_is_true,
    "fewer_rows_than": partial(_other_count, threshold=Threshold("mustBeLessThan", 0)),
    "not_accepted_values": lambda call: _distinct(call, _listed(call, "values", "quote", inside=True)),
    "not_constant": partial(_aggregate, template="COUNT(DISTINCT @)", fixed=Threshold("mustNotBe", 1)),
    "not_empty_string": _not_empty_string,
    "not_null_proportion": _not_null_proportion,
    "recency": _recent,
    "relationships_where": _relationships,
    "unique_combination_of_columns": partial(_combination, columns="combination_of_columns"),
}
_AGGREGATES = {"min": "MIN(@)", "max": "MAX(@)", "mean": "AVG(@)", "sum": "SUM(@)", "stdev": "STDDEV(@)"}
_AGGREGATES["unique_value_count"] = "COUNT(DISTINCT @)"
_EXPECTATIONS: dict[str, Translate] = {
    **{f"column_{name}_to_be_between": partial(_aggregate, template=sql) for name, sql in _AGGREGATES.items()},
    "column_pair_values_A_to_be_greater_than_B": partial(_pair, sign=">"),
    "column_pair_values_to_be_equal": partial(_pair, sign="="),
    "column_to_exist": _exists,
    "column_value_lengths_to_be_between": _lengths,
    "column_value_lengths_to_equal": _lengths,
    "column_values_to_be_between": lambda call: _range(call, call.arguments.take("strictly", bool, False)),
    "column_values_to_be_in_set": _in_set,
    "column_values_to_be_null": lambda call: call.rows(condition(f"{call.site.value} IS NOT NULL")),
    "column_values_to_be_unique": _unique,
    "column_values_to_match_like_pattern": partial(_like, key="like_pattern", fails="NOT LIKE"),
    "column_values_to_match_regex": partial(_regex, wanted=True),
    "column_values_to_not_be_in_set": lambda call: call.rows(_listed(call, "value_set", "quote_values", inside=True)),
    "column_values_to_not_be_null": lambda call: call.rows(call.site.null()),
    "column_values_to_not_match_like_pattern": partial(_like, key="like_pattern", fails="LIKE"),
    "column_values_to_not_match_regex": partial(_regex, wanted=False),
    "compound_columns_to_be_unique": partial(_combination, columns="column_list"),
    "row_values_to_have_recent_data": _recent,
    "table_row_count_to_be_between": _row_count,
    "table_row_count_to_equal": _row_count,
}
KNOWN: dict[str, Translate] = {
    "not_null": lambda call: call.rows(call.site.null()),
    "unique": _unique,
    "accepted_values": _accepted_values,
    "relationships": _relationships,
    **{f"dbt_utils.{name}": translate for name, translate in _UTILS.items()},
    **{f"dbt_expectations.expect_{name}": _expectation(translate) for name, translate in _EXPECTATIONS.items()},
}
