"""Mistakes that the schema allows. Each check is a function from a contract to its problems."""

from studio.lint.contradictions import crossed_limits, impossible_thresholds, lists_outside_limits, rival_rules
from studio.lint.misfits import slips_that_change_a_rule, types_that_do_not_fit
from studio.lint.references import references_to_nothing
from studio.lint.repeats import names_used_twice, rule_ids_used_twice
from studio.lint.unrunnable import broken_sql, faulty_measures, rules_that_cannot_run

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
