"""The state of a negotiation, with undo: the producer answers proposals, or a consumer writes one."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from copy import copy
from dataclasses import replace
from typing import NamedTuple

from studio.contract import Contract, Rule
from studio.contract import measures as m
from studio.contract.labels import describe
from studio.contract.scopes.scoped_rules import within_scope
from studio.contract.wording import count
from studio.contract.write.placement import NeedsUpgrade
from studio.diff.positions import term_name
from studio.diff.strictness import covers
from studio.errors import EditRefused, NothingToDo
from studio.negotiation.proposal import Ask, CounterProposal, Position, Proposal, as_the_form_writes
from studio.negotiation.readings import arrival_column, is_daily, other_reading
from studio.negotiation.term_edits import rule_finder, with_position
from studio.negotiation.terms import State, Term, build_terms, find_conflicts, place_requests


class Line(NamedTuple):
    """A term as one consumer sees it."""

    term: Term
    consumer: str

    @property
    def ask(self) -> Ask | None:
        return self.term.asks.get(self.consumer)

    @property
    def asked(self) -> Rule | None:
        return self.ask.rule if self.ask else None

    @property
    def offer(self) -> Position | None:
        return self.term.offers.get(self.consumer)

    @property
    def answer(self) -> Position | None:
        return self.term.answers.get(self.consumer)

    @property
    def is_waiting(self) -> bool:
        """For the producer to put it into the contract, or to decline it."""
        return self.state is State.OPEN or (self.state is State.ACCEPTED and not self.answer)

    @property
    def state(self) -> State:
        return self.term.state(self.consumer)

    @property
    def fell_short(self) -> bool:
        return self.met_in_part or self.state is State.DECLINED

    @property
    def met_in_part(self) -> bool:
        """The contract changes, though not as far as was asked."""
        return self.state is State.AGREED and not self.term.satisfies(self.consumer)


class Negotiation:
    """With `proposer`, it is that consumer's turn and their requests change. Without, the producer decides."""

    def __init__(
        self, contract: Contract, files: Sequence[Proposal | CounterProposal], proposer: str | None = None
    ) -> None:
        self.contract, self.proposer = contract, proposer
        self.counters = {each.consumer: each for each in files if isinstance(each, CounterProposal)}
        self.proposals = _by_consumer([each for each in files if isinstance(each, Proposal)])
        for name, counter in self.counters.items():
            # A counter-proposal carries the requests that it answers, so it is enough to resume from.
            self.proposals.setdefault(name, Proposal(name, counter.open + _unanswered(counter)))
        if proposer:
            self.proposals = {proposer: self.proposals.get(proposer) or Proposal(proposer, ())}
            self.counters = {name: counter for name, counter in self.counters.items() if name == proposer}
        self.terms = build_terms(contract, list(self.proposals.values()), list(self.counters.values()))
        self.conflicts = find_conflicts(self.terms)
        self.lines = self._lines()
        self.first_asks = {term: term.asks.get(proposer or "") for term in self.terms}
        self._trusted = {rule.measure for rule in contract.rules}
        self._undo: list[tuple[Term, Term]] = []
        self._redo: list[tuple[Term, Term]] = []
        self.time_columns: dict[str, str] = {}  # by table, where the user has chosen one
        for line in (each for each in self.lines if not proposer and each.state is State.ACCEPTED):
            # It is the producer's own offer, so saving writes it. One that cannot be written yet says why on `→`.
            with suppress(EditRefused):
                self.take_consumers(line)
        self._undo.clear()

    @property
    def producer(self) -> str:
        return self.contract.owner or "producer"

    @property
    def touched(self) -> bool:
        return bool(self._undo)

    @property
    def tally(self) -> str:
        states = Counter(line.state for line in self.lines)
        in_part = sum(line.met_in_part for line in self.lines)
        parts = [f"{states[State.OPEN]:,} open", f"{states[State.AGREED] + states[State.MET] - in_part:,} agreed"]
        if states[State.ACCEPTED]:
            parts.append(f"{states[State.ACCEPTED]:,} accepted")
        if in_part:
            parts.append(f"{in_part:,} in part")
        if states[State.DECLINED]:
            parts.append(f"{states[State.DECLINED]:,} declined")
        if states[State.PROBLEM]:
            parts.append(count(states[State.PROBLEM], "problem"))
        return ", ".join(parts)

    def snapshot(self) -> "Negotiation":
        """Returns a copy that a worker thread can read while the user goes on."""
        other, terms = copy(self), {term: _copied(term) for term in self.terms}
        other.terms, other.lines = list(terms.values()), [Line(terms[term], name) for term, name in self.lines]
        other.first_asks = {terms[term]: ask for term, ask in self.first_asks.items()}
        other.conflicts = {(terms[term], name): why for (term, name), why in self.conflicts.items() if term in terms}
        return other

    def name(self, term: Term) -> str:
        return term_name(term.example, with_table=len(self.contract.tables) > 1)

    def unread_sql(self, rule: Rule | None) -> str | None:
        """A query from a proposal, which may neither run nor enter the contract until the user has seen it."""
        if rule is None or not isinstance(rule.measure, m.Query) or rule.measure in self._trusted:
            return None
        is_our_own = (written := as_the_form_writes(rule, self.contract)) and written.measure == rule.measure
        return None if is_our_own else rule.measure.sql

    def trust(self, rule: Rule) -> None:
        self._trusted.add(rule.measure)

    def rules_to_measure(self, term: Term) -> list[Rule]:
        sides = [*term.offers.values(), *term.answers.values(), *(ask for ask in term.asks.values() if not ask.problem)]
        rules = [term.standing, *(side.rule for side in sides)]
        readable = [rule for rule in rules if rule and rule.table and not self.unread_sql(rule)]
        return [*readable, *filter(None, map(self.other_reading, readable))]

    def time_column(self, table: str) -> str | None:
        return self.time_columns.get(table) or arrival_column(self.contract, table)

    def other_reading(self, rule: Rule) -> Rule | None:
        if rule.unit != "percent" or self.unread_sql(rule):
            return None
        if other := other_reading(rule, self.contract, self.time_column(rule.table)):
            self.trust(other)
        return other

    def edited(self, line: Line, edit: Callable[[Rule], Rule]) -> Rule:
        """The position that a counter starts from, changed. A consumer's new request for a share is daily."""
        start = self.working_position(line).rule or line.term.example
        rule = within_scope(start, self.contract, edit)
        if not self.unread_sql(start):
            self.trust(rule)
        return rule if not self.starts_request(line) or is_daily(rule) else self.other_reading(rule) or rule

    def starts_request(self, line: Line) -> bool:
        return bool(self.proposer) and not (line.ask or line.offer)

    def working_position(self, line: Line) -> Position:
        """Returns the position that a counter starts from: the user's latest, or else the other side's."""
        term = line.term
        order = (line.ask, line.offer) if self.proposer else (line.answer, line.offer, line.ask)
        return next((side for side in order if side and side.rule), Position(term.standing))

    def take_producers(self, line: Line, reason: str | None = None) -> None:
        """Takes the producer's side. For a consumer, that accepts the offer or withdraws the request."""
        if not self.proposer:
            self.put(line, Position(line.term.standing, reason))
        elif line.offer and line.term.is_changed_by(line.offer.rule):
            self.put(line, replace(line.offer, reason=self.own_reason(line)))
        else:
            self.put(line, Position(None))

    def take_consumers(self, line: Line) -> None:
        ask = self.first_asks.get(line.term) if self.proposer else line.ask
        if ask is None:
            raise EditRefused("Nothing is asked of this term yet. Press enter to change it.")
        granted = Position(ask.rule, ask.reason if self.proposer else None, ask.entry, brings=ask.brings)
        self.put(line, line.offer if line.offer and line.state is State.ACCEPTED and not self.proposer else granted)

    def own_reason(self, line: Line) -> str | None:
        own = line.ask if self.proposer else line.answer or line.offer
        return own.reason if own else None

    def put(self, line: Line, position: Position) -> None:
        """Settles the term at this position or, for a consumer, requests it."""
        term, rule = line.term, position.rule
        if line.ask and line.ask.problem and not (self.proposer and rule is None):
            raise EditRefused(line.ask.problem)
        if self.unread_sql(rule):
            raise EditRefused("This term is someone else's SQL. Press r to read it first.")
        if rule and term.is_changed_by(rule):
            self._require_room(line, rule)
            # Refuse now what could not be saved later. A proposal is not held to the contract's old version.
            with suppress(NeedsUpgrade) if self.proposer else nullcontext():
                with_position(self.contract, self.contract.document, term.standing, position)
        self._record_undo(term)
        if not self.proposer:
            term.answers[line.consumer] = position
            term.offers = {
                name: each for name, each in term.offers.items() if name != line.consumer or each is position
            }
        elif rule is None:
            term.asks.pop(line.consumer, None)
        else:
            term.asks[line.consumer] = Ask(rule, position.reason, position.entry, brings=position.brings)
        self._find_conflicts_near(term)

    def add(self, position: Position) -> Line:
        """Adds a consumer's request, which may be for a term that the contract lacks."""
        assert self.proposer and position.rule
        ((term, _),) = place_requests(list(self.terms), [Ask(position.rule)])
        self.put(line := Line(term, self.proposer), position)
        if term not in self.terms:
            self.terms.append(term)
        if line not in self.lines:
            alike = (i + 1 for i, each in enumerate(self.lines) if each.term.example.table == term.example.table)
            self.lines.insert(max(alike, default=len(self.lines)), line)
        return line

    def reopen(self, line: Line) -> None:
        """Turns a decision into an offer that the consumer has yet to accept. A second call withdraws the offer."""
        term, name = line.term, line.consumer
        if not (line.answer or line.offer or name in term.closed):
            raise EditRefused("This term is already open. Counter first, then press l to send that as an offer.")
        self._record_undo(term)
        answer, offer = term.answers.pop(name, None), term.offers.pop(name, None)
        term.closed.pop(name, None)
        if answer and answer is not offer:
            term.offers[name] = answer

    def undo(self) -> Term:
        return self._restore(self._undo, self._redo, "undo")

    def redo(self) -> Term:
        return self._restore(self._redo, self._undo, "redo")

    def rebase(self, upgraded: Contract) -> None:
        """Continues on the upgraded contract, whose rules mean the same."""
        self.contract, find = upgraded, rule_finder(upgraded)
        self._trusted |= {rule.measure for rule in upgraded.rules}
        for term in (*self.terms, *(before for _, before in (*self._undo, *self._redo))):
            term.standing = term.standing and (find(term.standing) or term.standing)

    def _require_room(self, line: Line, rule: Rule) -> None:
        """A term holds one rule, and what another team was given stands."""
        for name, answer in line.term.answers.items():
            given = answer.rule if name != line.consumer and line.term.is_changed_by(answer.rule) else None
            if given and not (covers(given, rule) or covers(rule, given)):
                raise EditRefused(f"{name} was given “{describe(given)}”, and neither this nor that covers the other.")

    def _restore(self, source: list[tuple[Term, Term]], target: list[tuple[Term, Term]], verb: str) -> Term:
        if not source:
            raise NothingToDo(f"There is nothing to {verb}.")
        term, other = source.pop()
        target.append((term, _copied(term)))
        vars(term).update(vars(other))
        self._find_conflicts_near(term)
        return term

    def _find_conflicts_near(self, term: Term) -> None:
        subject, table = term.example.subject, term.example.table
        near = {each for each in (*self.terms, term) if each.example.table == table and each.example.subject == subject}
        self.conflicts = {key: why for key, why in self.conflicts.items() if key[0] not in near} | find_conflicts(near)

    def _record_undo(self, term: Term) -> None:
        self._undo.append((term, _copied(term)))
        self._redo.clear()
        term.states.clear()

    def _lines(self) -> list[Line]:
        """Table by table, open terms first. The order then stays, so that a decision moves nothing."""
        order = list(State)
        names = list(self.proposals)
        groups = [[Line(term, name) for name in names if name in term.asks or self.proposer] for term in self.terms]
        usable = [
            lines
            for lines in groups
            if lines and (lines[0].ask or not isinstance(lines[0].term.example.measure, m.Broken))
        ]
        usable.sort(key=lambda lines: min(order.index(line.state) for line in lines))
        tables = {name: rank for rank, name in enumerate(dict.fromkeys(each[0].term.example.table for each in usable))}
        usable.sort(key=lambda lines: tables[lines[0].term.example.table])
        return [line for lines in usable for line in lines]


def _unanswered(counter: CounterProposal) -> tuple[Ask, ...]:
    """On a branch that is not merged, requests that were closed there are still news here."""
    return tuple(replace(ask, reason=None, declined=False) for ask in counter.closed) if counter.granted else ()


def _copied(term: Term) -> Term:
    return replace(term, asks={**term.asks}, closed={**term.closed}, offers={**term.offers}, answers={**term.answers})


def _by_consumer(proposals: Sequence[Proposal]) -> dict[str, Proposal]:
    """Two files from one team are both heard."""
    found: dict[str, Proposal] = {}
    for proposal in proposals:
        names = (f"{proposal.consumer} ({number})" for number in range(2, len(proposals) + 2))
        name = next(each for each in (proposal.consumer, *names) if each not in found)
        found[name] = replace(proposal, consumer=name, team=proposal.consumer)
    return found
