"""Converts Soda's metrics to rules, for all three syntaxes. Options have their names from version 4."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

from studio.contract import ZERO, Rule, Threshold
from studio.contract import measures as m
from studio.contract.threshold import SQL_SIGNS
from studio.formats.account import NotConvertible
from studio.formats.imports.check_rules import BadRows, CheckSite, any_of, column_name, condition, embeddable, none_null
from studio.formats.imports.outline import CheckOptions

MISSING_OPTIONS = ("missing_values", "missing_regex", "missing_format")
VALID_OPTIONS = (
    *("valid_values", "invalid_values", "valid_regex", "invalid_regex", "valid_format", "invalid_format"),
    *("valid_min", "valid_max", "valid_length", "valid_min_length", "valid_max_length", "valid_reference_data"),
)
AGGREGATES = {
    **{name: f"{name.upper()}(@)" for name in ("avg", "sum", "min", "max", "stddev", "stddev_pop", "stddev_samp")},
    **{name: f"{name.upper()}(@)" for name in ("variance", "var_pop", "var_samp")},
    **{f"{name}_length": f"{name.upper()}(LENGTH(@))" for name in ("avg", "min", "max")},
}
# From a threshold and its unit to the rules that hold exactly when the check passes.
Metric = Callable[[Threshold, str], list[Rule]]


@dataclass(frozen=True)
class Validity:
    """A check's definitions of a missing value and of an invalid one."""

    site: CheckSite
    missing: list[BadRows]
    invalid: list[BadRows]

    @classmethod
    def read(cls, site: CheckSite, options: CheckOptions) -> "Validity":
        missing = [site.missing(options.take("missing_values", list, []))]
        missing += [condition(site.matches(pattern)) for pattern in _patterns(options, "missing")]
        return cls(site, missing, _invalid(site, options))

    @property
    def only_null_is_missing(self) -> bool:
        return len(self.missing) == 1 and isinstance(self.missing[0].measure, m.Nulls)

    @property
    def present(self) -> CheckSite:
        """The rows whose value is not missing."""
        return self.site if self.only_null_is_missing else self.site.filtered(f"NOT ({any_of(self.missing)})")

    def count_missing(self, threshold: Threshold, unit: str) -> list[Rule]:
        return self.site.rows(self.missing, threshold, unit)

    def count_invalid(self, threshold: Threshold, unit: str) -> list[Rule]:
        """Soda never counts a missing value as invalid."""
        if self.only_null_is_missing or not self.invalid:
            return self.site.rows(self.invalid, threshold, unit)
        invalid = condition(f"NOT ({any_of(self.missing)}) AND ({any_of(self.invalid)})")
        return self.site.rows([invalid], threshold, unit)

    def aggregate(self, function: str) -> Metric:
        if function not in AGGREGATES:
            raise NotConvertible(f"`{function}` is not a metric that Contract Studio knows, so only Soda can run it.")
        site = self.present.filtered(f"NOT ({any_of(self.invalid)})" if self.invalid else None)

        def rules(threshold: Threshold, _unit: str) -> list[Rule]:
            # A floor on the smallest value is a floor on every value, and that has failing rows to show.
            sign, edge = cast(m.Comparison, SQL_SIGNS[threshold.operator]), function[:3]
            if (edge, sign[0]) in (("min", ">"), ("max", "<")):
                return site.rows([(site.out_of_bounds if function == edge else site.length)(sign, threshold.limit)])
            return site.aggregate(AGGREGATES[function].replace("@", site.value), threshold)

        return rules


def surplus_rows(site: CheckSite, key: list[str], threshold: Threshold, unit: str) -> list[Rule]:
    """Soda 4 counts duplicates as we do, but takes one column's percentage of the values that are present."""
    if threshold.tolerates_nothing(unit):
        threshold, unit = ZERO, "rows"
    if (unit == "rows" or len(key) > 1) and (rule := site.scoped(site.duplicates(key, threshold, unit))):
        return [rule]
    names = [site.name(column) for column in key]
    where = site.filtered(none_null(names)).where
    groups = f"SELECT COUNT(*) AS n FROM {{object}} WHERE {where} GROUP BY {', '.join(names)}"
    value = "100.0 * SUM(n - 1) / SUM(n)" if unit == "percent" else "SUM(n - 1)"
    return [site.query(f"SELECT COALESCE({value}, 0) FROM ({groups}) AS found", threshold, unit)]


def own_query(site: CheckSite, sql: str, counts_rows: bool = False) -> Metric:
    """The metric of a whole query, to which Soda applies no filter."""
    query = f"SELECT COUNT(*) FROM ({embeddable(sql)}) AS failed_rows" if counts_rows else embeddable(sql)

    def rules(threshold: Threshold, unit: str) -> list[Rule]:
        if unit == "percent" and counts_rows:
            raise NotConvertible("A query's rows cannot be taken as a percentage of the table.")
        return [site.query(query, threshold)]

    return rules


def named(rules: list[Rule], severity: str | None, id_: Any, name: Any) -> list[Rule]:
    id_, name = (None if each is None else str(each) for each in (id_, name))
    return [replace(rule, severity=severity, id=id_, description=name) for rule in rules]


def _patterns(options: CheckOptions, prefix: str) -> list[str]:
    format_ = options.take(f"{prefix}_format", dict | str)
    if isinstance(format_, str):
        raise NotConvertible(f"The format `{format_}` is a pattern inside Soda. Give the check a regex instead.")
    patterns = [options.take(f"{prefix}_regex", str), CheckOptions(format_).need("regex", str) if format_ else None]
    return [pattern for pattern in patterns if pattern is not None]


def _invalid(site: CheckSite, options: CheckOptions) -> list[BadRows]:
    found = [site.not_in_list(options.take("valid_values", list))] if "valid_values" in options else []
    found += [site.in_list(options.take("invalid_values", list))] if "invalid_values" in options else []
    found += [site.not_matching(pattern) for pattern in _patterns(options, "valid")]
    found += [condition(site.matches(pattern)) for pattern in _patterns(options, "invalid")]
    exact = options.take("valid_length")
    ends: tuple[tuple[m.Comparison, str], ...] = ((">=", "min"), ("<=", "max"))
    for sign, end in ends:
        if (limit := options.take(f"valid_{end}", int | float | str)) is not None:
            found.append(site.out_of_bounds(sign, limit))
        found += [site.length(sign, n) for n in (options.take(f"valid_{end}_length"), exact) if n is not None]
    if reference := options.take("valid_reference_data", dict):
        parent = CheckOptions(reference)
        *path, table = parent.need("dataset", str).split("/")
        other = path[-1] if len(path) > 1 and path[-1] != site.schema else None
        found.append(site.orphan([site.field.column], table, [column_name(parent.need("column"))], other))
        parent.finish()
    return found
