"""The producer's file, with the agreed terms in it."""

from studio.compare.audience import consumers
from studio.compare.negotiation import Negotiation
from studio.compare.reasons import note_request
from studio.compare.strictness import covers, same_promise
from studio.compare.term_words import term_name
from studio.compare.terms import State
from studio.compare.writing_terms import find_rule, with_position
from studio.contract import Contract, read_contract
from studio.document import Document
from studio.errors import EditRefused


def settle(negotiation: Negotiation, contract: Contract | None = None) -> Contract:
    """Each agreed term with who asked and why, and each consumer who now relies on a term.

    `contract` is a later state of the one that was negotiated.
    """
    contract = contract or negotiation.contract
    decided = [(term, term.decision) for term in negotiation.terms if term.decision and term.changes_contract]
    for term, decision in decided:
        try:
            standing = term.standing and find_rule(contract, term.standing)
        except EditRefused:
            raise EditRefused(
                f"`{negotiation.name(term)}` has changed in the contract meanwhile. Take ← on it."
            ) from None
        contract = read_contract(with_position(contract, standing, decision))
    # Notes go at the ends of their own lists, so they move no rule.
    document = contract.document
    for term, decision in decided:
        assert decision.rule
        rule = find_rule(contract, decision.rule)
        for name, ask in term.asks.items():
            if not (term.standing and covers(term.standing, ask.rule)) or same_promise(ask.rule, rule):
                team = negotiation.proposals[name].team or name
                document = note_request(document, rule, term_name(rule, with_table=True), team, ask.reason)
    served = {line.consumer for line in negotiation.lines if line.state in (State.AGREED, State.MET)}
    teams = (proposal.team or name for name, proposal in negotiation.proposals.items() if name in served)
    for team in dict.fromkeys(teams):
        if team not in consumers(contract):
            document = _with_consumer(contract, document, team)
    return contract if document is contract.document else read_contract(document)


def _with_consumer(contract: Contract, document: Document, name: str) -> Document:
    """Before v3.1.0, `team` is the list of members itself."""
    team = document.get(("team",))
    listed = isinstance(team, list) or (not team and contract.api_version.startswith("v3.0"))
    return document.append(("team",) if listed else ("team", "members"), {"username": name, "role": "consumer"})
