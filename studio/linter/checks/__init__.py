"""Mistakes that the schema allows. Each check is a function from a contract to its problems."""

from studio.linter.checks import broken_rules, contradictions, duplicate_names, ineffective_settings, references

CHECKS = (
    broken_rules.rules_that_cannot_run,
    broken_rules.faulty_measures,
    broken_rules.broken_sql,
    duplicate_names.names_used_twice,
    duplicate_names.rule_ids_used_twice,
    references.unknown_references,
    contradictions.crossed_limits,
    contradictions.lists_outside_limits,
    contradictions.impossible_thresholds,
    contradictions.conflicting_rules,
    contradictions.conflicting_measures,
    ineffective_settings.type_mismatches,
    ineffective_settings.misspelt_values,
)
