"""Writes the agreed terms into the producer's contract."""

from studio.contract import Contract, read_contract
from studio.diff.comparison import consumers
from studio.diff.positions import term_name
from studio.diff.strictness import same_promise
from studio.document import Document
from studio.errors import EditRefused
from studio.negotiation.proposal import Position
from studio.negotiation.reasons import note_request
from studio.negotiation.session import Negotiation
from studio.negotiation.term_edits import rule_finder, with_position
from studio.negotiation.terms import State, Term, grants

_SERVED = (State.ACCEPTED, State.AGREED, State.MET)


def settle(negotiation: Negotiation, contract: Contract | None = None) -> Contract:
    """Adds each agreed term with who asked and why, and adds the consumers to the team.

    `contract` is a later state of the one that was negotiated.
    """
    contract = contract or negotiation.contract
    decided = [(term, decision) for term in negotiation.terms if (decision := term.decision)]
    contract = _with_decisions(contract, decided) if decided else contract
    # Notes go at the ends of their own lists, so they move no rule.
    document, find = contract.document, rule_finder(contract)
    for term, decision in decided:
        if (rule := find(decision.rule) if decision.rule else None) is None:
            raise EditRefused(f"`{term_name(term.example)}` would not read back as agreed. Write it in the YAML.")
        for name, ask in term.asks.items():
            is_served = term.state(name) in _SERVED
            if is_served and (not grants(term.standing, ask.rule) or same_promise(ask.rule, rule)):
                team = negotiation.proposals[name].team or name
                document = note_request(document, rule, term_name(rule, with_table=True), team, ask.reason)
    served = {line.consumer for line in negotiation.lines if line.state in _SERVED and not line.is_waiting}
    teams = (proposal.team or name for name, proposal in negotiation.proposals.items() if name in served)
    for team in dict.fromkeys(teams):
        if team not in consumers(contract):
            document = _with_consumer(contract, document, team)
    return contract if document is contract.document else read_contract(document)


def _with_decisions(contract: Contract, decided: list[tuple[Term, Position]]) -> Contract:
    """Edits from the last rule in the text to the first, so that paths stay valid. New rules are added after."""
    document, find = contract.document, rule_finder(contract)
    edits = []
    for term, decision in decided:
        standing = find(term.standing) if term.standing else None
        if term.standing and standing is None:
            raise EditRefused(f"`{term_name(term.example)}` has changed in the contract meanwhile. Take ← on it.")
        edits.append((standing, decision))
    changed = [(standing, decision) for standing, decision in edits if standing]
    changed.sort(key=lambda edit: contract.document.position(edit[0].path), reverse=True)
    for standing, decision in [*changed, *(edit for edit in edits if edit[0] is None)]:
        document = with_position(contract, document, standing, decision)
    return read_contract(document)


def _with_consumer(contract: Contract, document: Document, name: str) -> Document:
    team = document.get(("team",))
    if team and not isinstance(team, dict | list):
        return document.append(("customProperties",), {"property": "consumers", "value": [name]})
    listed = isinstance(team, list) or (not team and not contract.standard.has_named_team)
    return document.append(("team",) if listed else ("team", "members"), {"username": name, "role": "consumer"})
