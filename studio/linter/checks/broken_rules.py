from collections.abc import Iterator
from functools import lru_cache

from studio.contract import Contract, Rule, Spelling
from studio.contract import measures as m
from studio.contract.mappings import is_number, mapping_of, text_of
from studio.contract.read.quality import METRICS, V3_0_METRICS
from studio.contract.read.service_levels import level_meant_by
from studio.document import KeyPath
from studio.errors import StudioError
from studio.linter.fixes.old_rules import ARGUMENTS, rewrite_rule_fix
from studio.linter.guesses import closest
from studio.linter.problem import Fix, Level, Problem, at_rule, rename_fix, set_value_fix


def rules_that_cannot_run(contract: Contract) -> Iterator[Problem]:
    for rule in contract.rules:
        # A misspelt service level is valid ODCS, and has a warning of its own, with a fix.
        if isinstance(rule.measure, m.Broken) and not _is_misspelt_level(contract, rule):
            blamed = rule.measure.keys
            level: Level = "warning" if _is_for_another_reader(contract, rule) else "error"
            fix = _fix_for(contract, rule.path, blamed) if rule.spelling is Spelling.QUALITY else None
            yield at_rule(contract, rule, "broken-rule", rule.measure.reason, *blamed, level=level, fix=fix)


def faulty_measures(contract: Contract) -> Iterator[Problem]:
    for rule in contract.rules:
        if fault := rule.measure.fault():
            yield at_rule(contract, rule, fault.code, fault.message, *fault.keys, level=fault.level)


def broken_sql(contract: Contract) -> Iterator[Problem]:
    for rule in contract.rules:
        if isinstance(rule.measure, m.Query):
            query = rule.measure
            if fault := _sql_fault(query.sql, query.dialect, query.field is not None):
                yield at_rule(contract, rule, "broken-sql", fault, "query")


def _is_misspelt_level(contract: Contract, rule: Rule) -> bool:
    name = contract.document.get((*rule.path, "property")) if rule.spelling is Spelling.SLA else None
    return isinstance(name, str) and level_meant_by(name) is not None


def _is_for_another_reader(contract: Contract, rule: Rule) -> bool:
    """Whether it is valid ODCS with no sign of a typo, though `verify` cannot run it."""
    entry = contract.document.get(rule.path)
    if rule.spelling is Spelling.SLA and not rule.table:
        element = text_of(entry, "element") or text_of(contract.settings, "slaDefaultElement") or ""
        names = [name for table in contract.tables for name in (table.name, table.physical_name)]
        return not any(closest(each.strip().rpartition(".")[0], names) for each in element.split(","))
    # Before v3.1.0, each tool had its own library of rules, and a table's rule had no way to name columns.
    name = text_of(entry, "rule") if isinstance(entry, dict) and not contract.standard.has_metrics else None
    if name == "duplicateCount" and rule.under is None:
        return True
    return name is not None and closest(name, (*METRICS, *V3_0_METRICS)) is None


def _fix_for(contract: Contract, path: KeyPath, blamed: tuple[str, ...]) -> Fix | None:
    guess = closest(blamed[1], ARGUMENTS) if len(blamed) == 2 and blamed[1] not in ARGUMENTS else None
    if guess and guess.word not in mapping_of(contract.document.get(path), "arguments"):
        return rename_fix((*path, *blamed), guess.word, guess=not guess.sure)
    ends = contract.document.get((*path, *blamed))
    is_range = blamed and blamed[0].endswith("Between")
    if is_range and isinstance(ends, list) and len(ends) == 2 and all(map(is_number, ends)):
        return set_value_fix((*path, *blamed), sorted(ends), "put the lower number first", guess=True)
    return rewrite_rule_fix(contract.document, path, contract.standard)


@lru_cache(16384)
def _sql_fault(sql: str, dialect: str | None, has_column: bool) -> str | None:
    from studio.sources.sql.rule_queries import check_query

    try:
        check_query(sql, dialect, has_column)
    except StudioError as error:
        return str(error)
    return None
