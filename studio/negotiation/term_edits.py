"""Writes one side's position into a contract or a proposal."""

from collections.abc import Callable
from dataclasses import replace

from studio.contract import Contract, Rule, Spelling
from studio.contract import measures as m
from studio.contract.scopes.scoped_rules import scope_of, unscoped
from studio.contract.write.add_drop import add_rule
from studio.contract.write.change import change_rule
from studio.diff.rule_pairs import group_by
from studio.diff.strictness import same_promise
from studio.document import Document
from studio.errors import EditRefused
from studio.negotiation.new_columns import as_written_in, is_new_column, with_column
from studio.negotiation.proposal import Position
from studio.negotiation.reasons import is_named_by_description

# The keys that are copied from a rule that is only text. Its id, links and schedule are not.
_TEXT_RULE_KEYS = ("type", "property", "value", "valueExt", "unit", "element", "engine", "implementation")


def with_position(
    contract: Contract, document: Document, standing: Rule | None, position: Position, note: str | None = None
) -> Document:
    """The standing rule keeps its id, wording and place. One with another scope stays, beside the new one.

    A new rule is described by `note`. `document` is the contract's own, or one in which only later rules have changed.
    """
    rule = position.rule
    assert rule
    if is_new_column(rule) and position.entry:
        entry = position.entry | ({"description": note} if note else {})
        return with_column(contract, document, rule, entry, position.brings)
    if isinstance(rule.measure, m.NotRun):
        return _with_text_rule(contract, document, standing, rule, position)
    if standing is None or scope_of(standing) != scope_of(rule):
        named = rule.description or rule.id if is_named_by_description(rule) else note
        dimension = unscoped(rule).measure.dimension if scope_of(rule) else None
        new = Rule(rule.table, rule.measure, rule.threshold, rule.unit, rule.severity, None, named, dimension)
        return add_rule(contract, new, document)
    severity = standing.severity if standing.only_warns == rule.only_warns else rule.severity
    changed = replace(standing, measure=rule.measure, threshold=rule.threshold, unit=rule.unit, severity=severity)
    return change_rule(contract, standing, changed, document)


def rule_finder(contract: Contract) -> Callable[[Rule], Rule | None]:
    """Returns a function that finds a rule again after edits, which may have moved or rewritten it."""
    by_topic = group_by(contract.rules, lambda rule: rule.topic)

    def find(wanted: Rule) -> Rule | None:
        def similarity(rule: Rule) -> tuple[bool, ...]:
            return rule == wanted, rule.id == wanted.id, rule.spelling is wanted.spelling, rule.path == wanted.path

        if is_new_column(wanted):
            return as_written_in(contract, wanted)
        candidates = (rule for rule in by_topic[wanted.topic] if same_promise(rule, wanted))
        return max(candidates, key=similarity, default=None)

    return find


def _with_text_rule(
    contract: Contract, document: Document, standing: Rule | None, rule: Rule, position: Position
) -> Document:
    if position.entry is None:
        raise EditRefused("This term is only words. Change it in the YAML.")
    keys = (*_TEXT_RULE_KEYS, *(["description"] if rule.spelling is Spelling.QUALITY else []))
    entry = {key: value for key, value in position.entry.items() if key in keys}
    if standing:
        kept = {key: value for key, value in document.get(standing.path).items() if key in entry or key not in keys}
        return document.set(standing.path, kept | entry)
    table = contract.table(rule.table) if rule.table else None
    if table is None:
        return document.append(("slaProperties",), entry)
    return document.append((*(table.fields[rule.under] if rule.under else table).path, "quality"), entry)
