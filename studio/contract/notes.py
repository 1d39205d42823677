"""Notes on native rules, which have no `description` of their own and keep it in their parent's `customProperties`."""

from dataclasses import replace
from typing import Any

from studio.contract import measures as m
from studio.contract.mappings import entries_of, text_of
from studio.contract.rule import Rule, Spelling


def note_name(rule: Rule) -> str | None:
    """Such as `requiredNote`, `minimumNote` or `relationshipNote.customers`. The rule has its spelling and path."""
    measure = rule.measure
    if rule.spelling in (None, Spelling.QUALITY, Spelling.DECLARATION):
        return None
    if isinstance(measure, m.Orphans):
        return f"relationshipNote.{measure.parent}"
    if isinstance(measure, m.ServiceLevel):
        return f"{measure.kind}Note.{rule.table}.{measure.field}"
    return f"{rule.path[-1]}Note" if rule.path and isinstance(rule.path[-1], str) else None


def find_note(rule: Rule, holder: dict[str, Any]) -> int | None:
    """Its index in the `customProperties` of the column, table or contract that the rule is written in."""
    name = note_name(rule) if "customProperties" in holder else None
    return next((i for i, e in entries_of(holder, "customProperties") if name and e.get("property") == name), None)


def noted(rule: Rule, holder: dict[str, Any]) -> Rule:
    index = None if rule.description else find_note(rule, holder)
    return rule if index is None else replace(rule, description=text_of(holder["customProperties"][index], "value"))
