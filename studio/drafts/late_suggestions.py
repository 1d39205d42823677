"""Merges later suggestions into a draft that the user has begun to edit."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from studio.contract import Contract, Rule, read_contract
from studio.contract.read.reader import read_outline
from studio.contract.write.add_drop import add_rule, drop_rule, key_above
from studio.document import Document
from studio.drafts.new_contract import unused
from studio.drafts.suggestion import Draft, Suggestion, as_written, not_covered, suggestion_topic
from studio.errors import EditRefused

_LEARNED_FROM_ROWS = ("logicalType", "physicalType", "classification", "items", "properties")


def merged(document: Document, earlier: Draft, later: Draft, dropped: Iterable[Rule]) -> Document:
    """Only what is new since `earlier` is written, and only where the text has nothing of its own to say."""
    contract = read_contract(_with_learned(document, earlier, later))
    was, now = ({each.rule for each in draft.suggestions if each.checked} for draft in (earlier, later))
    # The rows may break what the catalog declares.
    for broken in was - now:
        if held := next((rule for rule in contract.rules if rule == broken), None):
            with suppress(EditRefused):
                contract = read_contract(drop_rule(contract, held))
    refused = set(map(suggestion_topic, dropped))
    new = [each for each in later.suggestions if each.checked and each.rule not in was]
    return with_suggestions(contract, [each for each in new if suggestion_topic(each.rule) not in refused])


def with_suggestions(contract: Contract, suggestions: Iterable[Suggestion]) -> Document:
    """Leaves out those on a topic that the contract already covers, and those that it has no place for."""
    document, ids = contract.document, {rule.id or "" for rule in contract.rules}
    for suggestion in not_covered(contract, suggestions):
        rule = replace(as_written(suggestion), id=unused(suggestion.rule.id or "", ids))
        with suppress(EditRefused):
            document = add_rule(contract, rule, document)
    return document


def _with_learned(document: Document, earlier: Draft, later: Draft) -> Document:
    edited = read_outline(document)
    for before, after in zip(read_outline(earlier.document).tables, read_outline(later.document).tables, strict=True):
        table = edited.table(after.physical_name)
        for old, new in zip(before.columns, after.columns, strict=True):
            column = table.fields.get(new.field) if table else None
            for key in _LEARNED_FROM_ROWS:
                value = new.settings.get(key)
                if column and column.settings.get(key) == old.settings.get(key) != value:
                    path = (*column.path, key)
                    with suppress(EditRefused):
                        above = key_above(document, path)
                        document = document.remove(path) if value is None else document.set(path, value, after=above)
    return document
