"""Reads and writes who asked for a term and why, in standard ODCS fields."""

from collections.abc import Collection

from studio.contract import Contract, Rule, Spelling
from studio.contract import measures as m
from studio.contract.mappings import entries_of, text_of
from studio.contract.notes import noted
from studio.contract.proposal_mark import REQUESTED_BY
from studio.contract.scopes.scoped_rules import unscoped
from studio.contract.write.placement import holder_of
from studio.document import Document
from studio.negotiation.new_columns import is_new_column

IMPACT = "businessImpact"


def is_named_by_description(rule: Rule) -> bool:
    """Such a rule keeps its reason in `businessImpact`."""
    return isinstance(unscoped(rule).measure, m.Query | m.Unchecked) and not is_new_column(rule)


def read_reason(proposal: Contract, rule: Rule, producers_words: Collection[str | None]) -> str | None:
    """A description of the rule, or else of its column, unless it was copied from the contract."""
    entry, holder = proposal.document.get(rule.path), proposal.document.get(holder_of(rule.path))
    candidates = [text_of(entry, IMPACT) if isinstance(entry, dict) else None]
    if isinstance(holder, dict) and (rule.spelling is Spelling.SLA or not is_named_by_description(rule)):
        candidates += [noted(rule, holder).description, text_of(holder, "description") if rule.subject else None]
    return next((" ".join(text.split()) for text in candidates if text and text not in producers_words), None)


def note_request(contract: Document, rule: Rule, term: str, consumer: str, reason: str | None) -> Document:
    """A native rule has no place for notes, so its parent takes them, with the term's name."""
    own = rule.spelling is Spelling.QUALITY
    holder = rule.path if own else holder_of(rule.path)
    description = reason if own else f"{term}: {reason}" if reason else term
    note = {"property": REQUESTED_BY, "value": consumer, **({"description": description} if description else {})}
    for index, earlier in entries_of(contract.get(holder), "customProperties"):
        same_term = own or f"{earlier.get('description')}: ".startswith(f"{term}: ")
        if same_term and (earlier.get("property"), earlier.get("value")) == (REQUESTED_BY, consumer):
            return contract.set((*holder, "customProperties", index), earlier | note)
    return contract.append((*holder, "customProperties"), note)
