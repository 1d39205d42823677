"""Mistakes that the schema allows. Each check is a function from a contract to its problems."""

from studio.linter.checks.broken_rules import broken_sql, faulty_measures, rules_that_cannot_run
from studio.linter.checks.contradictions import (
    conflicting_measures,
    conflicting_rules,
    crossed_limits,
    impossible_thresholds,
    lists_outside_limits,
)
from studio.linter.checks.duplicate_names import names_used_twice, rule_ids_used_twice
from studio.linter.checks.ineffective_settings import misspelt_values, type_mismatches
from studio.linter.checks.references import unknown_references

CHECKS = (
    rules_that_cannot_run,
    faulty_measures,
    broken_sql,
    names_used_twice,
    rule_ids_used_twice,
    unknown_references,
    crossed_limits,
    lists_outside_limits,
    impossible_thresholds,
    conflicting_rules,
    conflicting_measures,
    type_mismatches,
    misspelt_values,
)
