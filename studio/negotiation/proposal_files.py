"""Writes a consumer's proposal and the producer's counter-proposal."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from studio.contract import Contract, Rule
from studio.contract.mappings import entries_of
from studio.contract.model import DRAFT_VERSION
from studio.contract.proposal_mark import FOLDER, MARK
from studio.diff.rule_pairs import pair
from studio.document import Document, KeyPath
from studio.negotiation.proposal import FORMAT, Ask, Position
from studio.negotiation.proposal_mistakes import TERM_KEYS
from studio.negotiation.proposal_terms import with_terms, without_terms
from studio.negotiation.session import Line, Negotiation
from studio.negotiation.terms import State

# No term is read from these keys, so they are kept.
_ANNOTATIONS = ("id", "name", "businessName", "tags", "authoritativeDefinitions", "dimension")
_NAMING_KEYS = ("name", "property", "metric", "query", "to")


def proposal_path(contract: Contract, consumer: str, counter: bool = False) -> Path:
    """Returns an unused path in `proposals` beside the contract. The team's name is sanitized."""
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
        return with_terms(contract, blank, [line.ask for line in negotiation.lines if line.ask])
    changes = [(negotiation.first_asks.get(line.term), line.ask) for line in negotiation.lines]
    changes = [(old, new) for old, new in changes if _differ(old, new)]
    kept = without_terms(document, [old.as_written for old, _ in changes if old and old.as_written])
    return with_terms(contract, kept, [new for _, new in changes if new])


def counter_documents(negotiation: Negotiation) -> list[Document]:
    """An answer for each consumer who did not get all that they asked, or who had an answer before."""
    contract, documents = negotiation.contract, []
    for name in negotiation.proposals:
        lines = [line for line in negotiation.lines if line.consumer == name]
        waiting = [line for line in lines if line.is_waiting]
        short = [line for line in lines if line.fell_short]
        earlier = negotiation.counters.get(name)
        if not (waiting or short or earlier):
            continue
        mark = {
            "answers": name,
            "open": _embedded(contract, [line.term.asks[name] for line in waiting]),
            "compromised": _embedded(contract, [_closed_request(line) for line in short if line.state is State.AGREED]),
            "declined": _embedded(contract, [_closed_request(line) for line in short if line.state is State.DECLINED]),
        }
        offers = [line.offer or _as_it_stands(contract, line.term.standing) for line in waiting]
        header = _header(contract, negotiation.producer, {key: value for key, value in mark.items() if value})
        terms = _embedded(contract, [offer for offer in offers if offer.rule])
        data = {**{key: value for key, value in header.items() if key != "customProperties"}, **terms, **header}
        if earlier and earlier.document:
            documents.append(_update_counter(earlier.document, data))
        else:
            documents.append(Document.from_data(data, proposal_path(contract, name, counter=True)))
    return documents


def _update_counter(document: Document, data: dict[str, Any]) -> Document:
    """Changes only the terms, the version and the `studioProposal` property."""
    above = "team"
    for key in TERM_KEYS:
        if key in data:
            known = key in document.data
            document = updated(document, (key,), data[key]) if known else document.set((key,), data[key], after=above)
            above = key
        elif key in document.data:
            document = document.remove((key,))
    index = next(i for i, each in entries_of(document.data, "customProperties") if each.get("property") == MARK)
    document = updated(document, ("customProperties", index, "value"), data["customProperties"][0]["value"])
    return document.set(("version",), data["version"])


def _differ(old: Ask | None, new: Ask | None) -> bool:
    return old != new or bool(old and new and old.rule.only_warns != new.rule.only_warns)


def _closed_request(line: Line) -> Ask:
    """The request as it was made, with the producer's reason."""
    word = line.answer or line.term.closed[line.consumer]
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
    """A request that ODCS cannot spell on its column is left out, and so stays open in the consumer's own file."""
    blank = Document.from_data({"apiVersion": DRAFT_VERSION})
    data = with_terms(contract, blank, positions, skip_refused=True).data
    return {key: data[key] for key in TERM_KEYS if key in data}


def updated(document: Document, path: KeyPath, new: Any) -> Document:
    """Sets the value at the path. List entries are matched by name, so comments stay with their terms."""
    old = document.get(path)
    if old and new and isinstance(old, dict) and isinstance(new, dict):
        above = None
        for key, value in new.items():
            at = (*path, key)
            document = updated(document, at, value) if key in old else document.set(at, value, after=above)
            above = key
        for key in (key for key in old if key not in new and key not in _ANNOTATIONS):
            document = document.remove((*path, key))
        return document
    if not (old and new and _is_list_of_entries(old) and _is_list_of_entries(new)):
        return document.set(path, new)
    paired = pair(list(enumerate(old)), list(enumerate(new)), lambda item: repr(item[1]), _name)
    for (index, was), (_, now) in paired.pairs:
        document = document if was == now else updated(document, (*path, index), now)
    for _, entry in paired.only_second:
        document = document.append(path, entry)
    for index, _ in reversed(paired.only_first):
        document = document.remove((*path, index))
    return document


def _is_list_of_entries(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _name(item: tuple[int, dict[str, Any]]) -> Hashable:
    entry = item[1]
    return next((repr((key, entry[key], entry.get("element"))) for key in _NAMING_KEYS if key in entry), None)
