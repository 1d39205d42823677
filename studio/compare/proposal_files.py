"""Writing a consumer's proposal, and the producer's counter-proposal."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from studio.compare.negotiation import Line, Negotiation
from studio.compare.pairing import moved
from studio.compare.proposal import FORMAT, Ask, Position, counterparts, table_like
from studio.compare.reasons import IMPACT, is_named_by_description
from studio.compare.terms import State
from studio.compare.writing_terms import find_rule, with_position
from studio.contract import Column, Contract, Rule, Table, read_contract
from studio.contract import measures as m
from studio.contract.editing import drop_rule
from studio.contract.model import DRAFT_VERSION
from studio.contract.proposal_mark import FOLDER, MARK
from studio.contract.reading import read_outline
from studio.document import Document, KeyPath

_TERM_KEYS = ("schema", "slaProperties")


def proposal_path(contract: Contract, consumer: str, counter: bool = False) -> Path:
    """In `proposals` beside the contract, under a name that no file has. The team's name is someone else's text."""
    file = contract.document.path or Path("contract.odcs.yaml")
    team = re.sub(r"[^\w-]+", "-", consumer).strip("-").lower()[:60] or "consumer"
    stem, number = f"{file.name.split('.')[0]}.{team}{'.counter' if counter else ''}", 1
    while (path := file.parent / FOLDER / f"{stem}{f'.{number}' * (number > 1)}.odcs.yaml").exists():
        number += 1
    return path


def proposal_document(negotiation: Negotiation) -> Document:
    """The consumer's requests. A file that they already have changes only where a request did."""
    contract, name = negotiation.contract, negotiation.proposer
    assert name
    document = negotiation.proposals[name].document
    if document is None:
        blank = Document.from_data(_header(contract, name, {}), proposal_path(contract, name))
        return _with_terms(contract, blank, [(None, line.ask) for line in negotiation.lines if line.ask])
    changes = [(negotiation.first_asks.get(line.term), line.ask) for line in negotiation.lines]
    return _with_terms(contract, document, [(old, new) for old, new in changes if _differ(old, new)])


def counter_documents(negotiation: Negotiation) -> list[Document]:
    """An answer for each consumer who did not get all that they asked, or who had an answer before."""
    contract, documents = negotiation.contract, []
    for name in negotiation.proposals:
        lines = [line for line in negotiation.lines if line.consumer == name]
        waiting = [line for line in lines if line.state is State.OPEN]
        short = [
            line for line in lines if line.state in (State.AGREED, State.DECLINED) and not line.term.satisfies(name)
        ]
        earlier = negotiation.counters.get(name)
        if not (waiting or short or earlier):
            continue
        mark = {
            "answers": name,
            "open": _embedded(contract, [line.term.asks[name] for line in waiting]),
            "compromised": _embedded(contract, [_closing(line) for line in short if line.state is State.AGREED]),
            "declined": _embedded(contract, [_closing(line) for line in short if line.state is State.DECLINED]),
        }
        offers = [line.term.offer or _as_it_stands(contract, line.term.standing) for line in waiting]
        header = _header(contract, negotiation.producer, {key: value for key, value in mark.items() if value})
        terms = _embedded(contract, [offer for offer in offers if offer.rule])
        data = {**{key: value for key, value in header.items() if key != "customProperties"}, **terms, **header}
        fresh = Document.from_data(data, proposal_path(contract, name, counter=True))
        documents.append(earlier.document.with_text(fresh.text) if earlier and earlier.document else fresh)
    return documents


def _differ(old: Ask | None, new: Ask | None) -> bool:
    return old != new or bool(old and new and old.rule.only_warns != new.rule.only_warns)


def _closing(line: Line) -> Ask:
    """The request as it was made, with the producer's reason."""
    word = line.term.decision or line.term.closed[line.consumer]
    return replace(line.term.asks[line.consumer], reason=word.reason)


def _as_it_stands(contract: Contract, rule: Rule | None) -> Position:
    return Position(rule, None, contract.document.get(rule.path) if rule else None)


def _header(contract: Contract, team: str, mark: dict[str, Any]) -> dict[str, Any]:
    return {
        "apiVersion": DRAFT_VERSION,
        "kind": "DataContract",
        "id": contract.id or contract.name,
        "name": contract.name,
        "version": contract.version or "0.0.0",
        "status": "proposed",
        "team": {"name": team},
        "customProperties": [{"property": MARK, "value": {"format": FORMAT, **mark}}],
    }


def _embedded(contract: Contract, positions: Sequence[Position]) -> dict[str, Any]:
    blank = Document.from_data({"apiVersion": DRAFT_VERSION})
    data = _with_terms(contract, blank, [(None, each) for each in positions]).data
    return {key: data[key] for key in _TERM_KEYS if key in data}


def _with_terms(
    contract: Contract, document: Document, changes: Sequence[tuple[Ask | None, Position | None]]
) -> Document:
    for old, new in changes:
        if old and old.as_written:
            proposal = read_contract(document)
            if written := next(
                (r for r in proposal.rules if r == old.as_written and r.spelling is old.as_written.spelling), None
            ):
                document = drop_rule(proposal, written)
        if new and new.rule:
            proposal, rule = _with_names(contract, document, new.rule)
            # Left out, a severity would be no request.
            warned = any(
                each.only_warns and each.table == new.rule.table and each.subject == new.rule.subject
                for each in contract.rules
            )
            rule = replace(rule, severity=rule.severity or ("error" if warned else None))
            document = with_position(proposal, None, replace(new, rule=rule), new.reason)
            if new.reason and is_named_by_description(rule):
                placed = find_rule(read_contract(document), rule)
                document = document.set((*placed.path, IMPACT if placed.table else "description"), new.reason)
    return document


def _with_names(contract: Contract, document: Document, rule: Rule) -> tuple[Contract, Rule]:
    """The proposal with the rule's table and columns in it, and the rule under the names that they have there."""
    if (table := contract.table(rule.table) if rule.table else None) is None:
        return read_outline(document), rule
    if table_like(read_outline(document), table) is None:
        document = document.append(("schema",), _outline(table))
    for field in rule.subject:
        for depth in range(len(field.steps) + 1):
            document = _with_column(document, table, table.fields[m.Field(field.column, field.steps[:depth])])
    proposal = read_outline(document)
    theirs = table_like(proposal, table)
    assert theirs
    names = {field: column.field for field, column in counterparts(table, theirs).items()}
    rule = moved(rule, theirs.physical_name, names)
    if isinstance(rule.measure, m.Query):
        rule = replace(rule, measure=replace(rule.measure, dialect=proposal.dialect))
    return proposal, rule


def _with_column(document: Document, table: Table, column: Column) -> Document:
    theirs = table_like(read_outline(document), table)
    assert theirs
    known, field = counterparts(table, theirs), column.field
    if field in known:
        return document
    parent: KeyPath = known[m.Field(field.column, field.steps[:-1])].path if field.steps else theirs.path
    if isinstance(key := column.path[-1], str):
        return document.set((*parent, key) if key == "items" else (*parent, "map", key), _outline(column))
    return document.append((*parent, "properties"), _outline(column))


def _outline(element: Table | Column) -> dict[str, Any]:
    keys = ("name", "physicalName", "logicalType") if isinstance(element, Column) else ("name", "physicalName")
    return {key: element.settings[key] for key in keys if key in element.settings} or {"name": element.name}
