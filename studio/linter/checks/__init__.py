"""Mistakes that the schema allows. Each check is a function from a contract to its problems."""

from studio.linter.checks.broken_rules import broken_sql, faulty_measures, rules_that_cannot_run
from studio.linter.checks.contradictions import crossed_limits, impossible_thresholds, lists_outside_limits, rival_rules
from studio.linter.checks.duplicate_names import names_used_twice, rule_ids_used_twice
from studio.linter.checks.ineffective_settings import slips_that_change_a_rule, types_that_do_not_fit
from studio.linter.checks.references import references_to_nothing

CHECKS = (
    rules_that_cannot_run,
    faulty_measures,
    broken_sql,
    names_used_twice,
    rule_ids_used_twice,
    references_to_nothing,
    crossed_limits,
    lists_outside_limits,
    impossible_thresholds,
    rival_rules,
    types_that_do_not_fit,
    slips_that_change_a_rule,
)
