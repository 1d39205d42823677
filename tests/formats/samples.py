"""The contract with every kind of rule, and ways to compare rules across a conversion."""

from dataclasses import replace
from pathlib import Path

from studio.api.conversions import import_
from studio.contract import ZERO, read_contract
from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.types.type_names import parse_type
from studio.formats.account import Fate

EVERY_RULE = Path(__file__).with_name("every_rule.odcs.yaml")
EVERY_RULE_SQL = EVERY_RULE.with_name("every_rule.sql").read_text(encoding="utf-8")


def meaning(rule):
    """A rule without what is only spelling: its server's dialect, an alias of a type, a unit of time."""
    measure, threshold, unit = rule.measure, rule.threshold, rule.unit
    if isinstance(measure, m.ColumnType):
        measure = (measure.field, measure.physical and parse_type(measure.physical))
    elif isinstance(measure, m.Query):
        measure, unit = replace(measure, dialect=None), unit or "rows"
    elif isinstance(measure, m.Age):
        threshold, unit = replace(threshold, limit=threshold.limit * SECONDS[unit]), "s"
    elif measure.counts_rows and rule.tolerates_nothing:
        threshold, unit = ZERO, "rows"
    return rule.table, measure, threshold, unit, rule.only_warns


def rules_in(imported):
    return [rule for document in imported.documents for rule in read_contract(document).rules]


def imported_text(folder, text, db=None, name="checks.yml"):
    (folder / name).write_text(text, encoding="utf-8")
    return import_(folder / name, db)


def reported(converted):
    return [(entry.line, entry.fate.value) for entry in converted.entries if entry.fate is not Fate.CARRIED]


def verdicts(exported, report):
    """Our outcome for each check of the export, by table and by what the other tool calls it."""
    outcomes = {(result.rule.path, result.rule): result.outcome.value for result in report.results}
    return {
        (entry.rule.table, entry.became): outcomes[entry.rule.path, entry.rule]
        for entry in exported.entries
        if entry.rule and entry.fate is Fate.CARRIED and not isinstance(entry.rule.measure, m.ColumnType)
    }
