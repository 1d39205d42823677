"""Splicing one side's position into a contract or a proposal."""

from dataclasses import replace

from studio.compare.proposal import Position
from studio.compare.strictness import same_promise
from studio.contract import Contract, Rule, Spelling
from studio.contract import measures as m
from studio.contract.editing import add_rule, change_rule
from studio.document import Document
from studio.errors import EditRefused

# Of a promise that is only words, these are taken over. An id, a link or a schedule stays the proposal's own.
_WORDED_KEYS = ("type", "property", "value", "valueExt", "unit", "element", "engine", "implementation")


def with_position(contract: Contract, standing: Rule | None, position: Position, note: str | None = None) -> Document:
    """The standing rule keeps its id, wording and place. A new one is described by `note`."""
    rule = position.rule
    assert rule
    if isinstance(rule.measure, m.Unchecked | m.Broken):
        return _with_words(contract, standing, rule, position)
    if standing is None:
        named = rule.description or rule.id if isinstance(rule.measure, m.Query) else note
        return add_rule(contract, Rule(rule.table, rule.measure, rule.threshold, rule.unit, rule.severity, None, named))
    severity = standing.severity if standing.only_warns == rule.only_warns else rule.severity
    changed = replace(standing, measure=rule.measure, threshold=rule.threshold, unit=rule.unit, severity=severity)
    return change_rule(contract, standing, changed)


def find_rule(contract: Contract, wanted: Rule) -> Rule:
    """The rule as it stands after other edits, which may have moved it."""
    same = [
        rule for rule in contract.rules if rule.table == wanted.table and rule.measure.reads == wanted.measure.reads
    ]
    exact = [rule for rule in same if rule == wanted and rule.only_warns == wanted.only_warns]
    found = exact or [rule for rule in contract.rules if same_promise(rule, wanted)]
    if not found:
        raise EditRefused("This term cannot be written so that it reads back the same. Add it in the YAML.")
    return max(
        found, key=lambda rule: (rule.id == wanted.id, rule.spelling is wanted.spelling, rule.under == wanted.under)
    )


def _with_words(contract: Contract, standing: Rule | None, rule: Rule, position: Position) -> Document:
    if position.entry is None:
        raise EditRefused("This term is only words. Change it in the YAML.")
    keys = (*_WORDED_KEYS, *(["description"] if rule.spelling is Spelling.QUALITY else []))
    entry = {key: value for key, value in position.entry.items() if key in keys}
    document = contract.document
    if standing:
        kept = {key: value for key, value in document.get(standing.path).items() if key in entry or key not in keys}
        return document.set(standing.path, kept | entry)
    table = contract.table(rule.table) if rule.table else None
    if table is None:
        return document.append(("slaProperties",), entry)
    return document.append((*(table.fields[rule.under] if rule.under else table).path, "quality"), entry)
