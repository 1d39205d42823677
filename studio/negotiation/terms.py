"""Terms: each is a rule of the contract or a requested one, with every side's position on it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from studio.contract import Contract, Rule, Spelling
from studio.contract import measures as m
from studio.contract.labels import describe
from studio.diff.rule_pairs import group_by, on_whole_numbers, pair_rules
from studio.diff.strictness import contradict, covers, same_promise
from studio.negotiation.proposal import Ask, CounterProposal, Position, Proposal


class State(StrEnum):
    OPEN = "open"
    PROBLEM = "problem"
    AGREED = "agreed"  # now, or in an earlier round
    DECLINED = "declined"
    MET = "met"  # by the contract as it stands
    UNASKED = "unasked"


@dataclass(eq=False)
class Term:
    example: Rule  # any side's rule, to name the term by
    standing: Rule | None  # the rule in the contract now
    asks: dict[str, Ask] = field(default_factory=dict)  # by consumer
    closed: dict[str, Ask] = field(default_factory=dict)  # requests that an earlier round declined or met in part
    # The producer's answer. An offer goes back to the consumers; a decision goes into the contract.
    offer: Position | None = None
    decision: Position | None = None
    # A cache by consumer. Whoever changes the term clears it.
    states: dict[str, State] = field(default_factory=dict, init=False)

    @property
    def outcome(self) -> Rule | None:
        """What the contract will hold."""
        return self.decision.rule if self.decision else self.standing

    @property
    def changes_contract(self) -> bool:
        outcome, standing = self.outcome, self.standing
        return outcome is not None and (standing is None or not same_promise(outcome, standing))

    def satisfies(self, consumer: str) -> bool:
        return self.outcome is not None and covers(self.outcome, self.asks[consumer].rule)

    def state(self, consumer: str) -> State:
        if consumer not in self.states:
            self.states[consumer] = self._state(consumer)
        return self.states[consumer]

    def _state(self, consumer: str) -> State:
        if (ask := self.asks.get(consumer)) is None:
            return State.UNASKED
        if ask.problem:
            return State.PROBLEM
        if self.changes_contract:
            return State.AGREED
        if self.satisfies(consumer):
            return State.MET
        if self.decision:
            return State.DECLINED
        earlier = self.closed.get(consumer)
        if self.offer or earlier is None or not same_promise(earlier.rule, ask.rule):
            return State.OPEN
        return State.AGREED if self.standing and not earlier.declined else State.DECLINED

    @property
    def strictest(self) -> list[str]:
        """The consumers whose request covers every other, when the requests differ."""
        asks = {name: ask.rule for name, ask in self.asks.items() if not ask.problem}
        names = [name for name, rule in asks.items() if all(covers(rule, other) for other in asks.values())]
        return names if len(names) < len(asks) else []


def build_terms(contract: Contract, proposals: Sequence[Proposal], counters: Sequence[CounterProposal]) -> list[Term]:
    """A term for each rule of the contract, and for each request that pairs with none."""
    terms = [Term(rule, rule) for rule in contract.rules if not isinstance(rule.measure, m.ColumnType)]
    for proposal in proposals:
        sound = [ask for ask in proposal.asks if not ask.problem]
        for term, ask in place_requests(terms, sound):
            term.asks[proposal.consumer] = _with_implied_settings(contract, term.standing, ask)
        terms += [Term(ask.rule, None, {proposal.consumer: ask}) for ask in proposal.asks if ask.problem]
    for counter in counters:
        name = counter.consumer
        asked = [term for term in terms if name in term.asks and not term.asks[name].problem]
        for term, ask in _paired(asked, [term.asks[name].rule for term in asked], counter.closed):
            term.closed[name] = ask
        offers = [offer for offer in counter.offers if not offer.problem]
        for term, offer in _paired(asked, [term.example for term in asked], offers):
            as_it_stands = term.standing and same_promise(term.standing, offer.rule) and not offer.reason
            if not (as_it_stands or term.satisfies(name)):
                term.offer = offer
    return terms


def find_conflicts(terms: Iterable[Term]) -> dict[tuple[Term, str], str]:
    """Returns the reason for each request that conflicts with another or with the contract."""
    wanted: dict[object, list[tuple[Term, str | None, Rule]]] = defaultdict(list)
    for term in terms:
        sides: list[tuple[str | None, Rule]] = [(name, a.rule) for name, a in term.asks.items() if not a.problem]
        for name, rule in sides or ([(None, term.standing)] if term.standing else []):
            sql = rule.measure.sql if isinstance(rule.measure, m.Query) else None
            wanted[rule.table, rule.measure.reads, rule.measure.kind, sql].append((term, name, rule))
    found = {}
    for group in wanted.values():
        for term, name, rule in group:
            if name is None:
                continue
            for other_term, other_name, other in group:
                if other is rule:
                    continue
                theirs = f"{other_name or 'the contract'}'s “{describe(other)}”"
                if contradict(rule, other):
                    found[term, name] = f"No data can meet both this and {theirs}."
                elif other_term is term and not term.strictest and not (covers(rule, other) or covers(other, rule)):
                    found.setdefault((term, name), f"Neither this nor {theirs} covers the other.")
    return found


def place_requests(terms: list[Term], asks: Sequence[Ask]) -> list[tuple[Term, Ask]]:
    """Each request with its term. One that pairs with none gets a new term, which is added to the list."""
    sound = [term for term in terms if not any(ask.problem for ask in term.asks.values())]
    # An early warning is asked for beside the contract's error, not in its place.
    paired = _paired(sound, [term.example for term in sound], asks)
    placed = [(term, ask) for term, ask in paired if not _is_early_warning(ask.rule, term.standing)]
    taken = {term for term, _ in placed}
    new = [term for term in sound if term.standing is None and term not in taken]
    placed += _paired(new, [term.example for term in new], [ask for term, ask in paired if term not in taken])
    said = group_by((ask.rule for _, ask in placed), lambda rule: rule.topic)
    standing: dict[Hashable, list[Rule]] = defaultdict(list)
    for term in sound:
        standing[term.example.topic] += [term.standing] if term.standing else []
    known = {id(ask) for _, ask in placed}
    for ask in (ask for ask in asks if id(ask) not in known):
        rule, about = ask.rule, ask.rule.topic
        # The same thing in two spellings is one request.
        if not any(same_promise(rule, other) for other in said[about]):
            said[about].append(rule)
            terms.append(Term(rule, next((each for each in standing[about] if covers(each, rule)), None)))
            placed.append((terms[-1], ask))
    return placed


def _paired(terms: Sequence[Term], rules: Sequence[Rule], asks: Sequence[Ask]) -> list[tuple[Term, Ask]]:
    """`rules` has one for each term."""
    term_of = {id(rule): term for rule, term in zip(rules, terms, strict=True)}
    ask_of = {id(ask.rule): ask for ask in asks}
    pairs = pair_rules(rules, [ask.rule for ask in asks]).pairs
    return [(term_of[id(ours)], ask_of[id(theirs)]) for ours, theirs in pairs]


def _is_early_warning(asked: Rule, standing: Rule | None) -> bool:
    return asked.only_warns and standing is not None and not standing.only_warns and not covers(standing, asked)


def _with_implied_settings(contract: Contract, standing: Rule | None, ask: Ask) -> Ask:
    """A severity that is left out, or an equivalent bound, is taken from the contract's rule."""
    if standing is None:
        return ask
    rule = ask.rule
    if rule.spelling is Spelling.QUALITY and rule.severity is None:
        rule = replace(rule, severity=standing.severity)
    if on_whole_numbers(contract, rule).measure == on_whole_numbers(contract, standing).measure:
        rule = replace(rule, measure=standing.measure)
    return replace(ask, rule=rule)
