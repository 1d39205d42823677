"""Terms: each is a rule of the contract or a requested one, with every side's position on it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from studio.contract import Contract, Rule, Spelling
from studio.contract import measures as m
from studio.contract.labels import describe
from studio.contract.scopes.scoped_rules import scope_of, unscoped
from studio.diff.rule_pairs import group_by, on_whole_numbers, pair_rules, topic_of
from studio.diff.strictness import contradict, covers, same_promise
from studio.negotiation.proposal import Ask, CounterProposal, Position, Proposal


class State(StrEnum):
    OPEN = "open"
    PROBLEM = "problem"
    ACCEPTED = "accepted"  # the consumer now asks for what the producer offered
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
    # The producer's word to each consumer. An offer goes back to them; an answer settles their request.
    offers: dict[str, Position] = field(default_factory=dict)
    answers: dict[str, Position] = field(default_factory=dict)
    beside: Rule | None = None  # the contract's rule on the same thing, with another scope
    # A cache by consumer. Whoever changes the term clears it.
    states: dict[str, State] = field(default_factory=dict, init=False)

    @property
    def decision(self) -> Position | None:
        """The answer that goes into the contract: of those that change it, the one that covers the others."""
        changes = [(each, each.rule) for each in self.answers.values() if each.rule and self.is_changed_by(each.rule)]
        return next((each for each, rule in changes if all(covers(rule, other) for _, other in changes)), None)

    @property
    def outcome(self) -> Rule | None:
        """What the contract will hold."""
        return decision.rule if (decision := self.decision) else self.standing

    def is_changed_by(self, rule: Rule | None) -> bool:
        standing = self.standing
        if rule is None or standing is None:
            return rule is not None
        return not (same_promise(rule, standing) if scope_of(rule) == scope_of(standing) else covers(standing, rule))

    def satisfies(self, consumer: str) -> bool:
        return grants(self.outcome, self.asks[consumer].rule)

    def state(self, consumer: str) -> State:
        if consumer not in self.states:
            self.states[consumer] = self._state(consumer)
        return self.states[consumer]

    def _state(self, consumer: str) -> State:
        if (ask := self.asks.get(consumer)) is None:
            return State.UNASKED
        if ask.problem:
            return State.PROBLEM
        answer, offer = self.answers.get(consumer), self.offers.get(consumer)
        if offer and offer.rule and same_promise(offer.rule, ask.rule) and answer in (None, offer):
            return State.ACCEPTED
        if self.satisfies(consumer):
            return State.AGREED if self.decision else State.MET
        if answer:
            return State.AGREED if self.is_changed_by(answer.rule) else State.DECLINED
        earlier = self.closed.get(consumer)
        if offer or earlier is None or not same_promise(earlier.rule, ask.rule):
            return State.OPEN
        return State.AGREED if (self.standing or self.beside) and not earlier.declined else State.DECLINED

    @property
    def strictest(self) -> list[str]:
        """The consumers whose request covers every other, when the requests differ."""
        asks = {name: ask.rule for name, ask in self.asks.items() if not ask.problem}
        names = [name for name, rule in asks.items() if all(covers(rule, other) for other in asks.values())]
        return names if len(names) < len(asks) else []


def grants(promised: Rule | None, asked: Rule) -> bool:
    """A consumer who lists one more value asks that it be allowed, though the shorter list is the stricter."""
    if promised is None or not covers(promised, asked):
        return False
    ours, theirs = unscoped(promised).measure, unscoped(asked).measure
    has_lists = isinstance(ours, m.Invalid) and isinstance(theirs, m.Invalid) and ours.values and theirs.values
    return not has_lists or ours.topic != theirs.topic or theirs.implies(ours)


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
        unrefused = [term for term in asked if not (name in term.closed and term.closed[name].declined)]
        for among, stated in ((unrefused, counter.granted), (asked, counter.offers)):
            offers = [offer for offer in stated if not offer.problem]
            for term, offer in _paired(among, [term.example for term in among], offers, across_scopes=True):
                if (term.is_changed_by(offer.rule) or offer.reason) and not term.satisfies(name):
                    term.offers[name] = offer
    if unmatched := [term for term in terms if term.standing is None]:
        by_topic = group_by(contract.rules, topic_of)
        for term in unmatched:
            others = by_topic[topic_of(term.example)]
            term.beside = next((rule for rule in others if scope_of(rule) != scope_of(term.example)), None)
        places = {id(rule): place for place, rule in enumerate(contract.rules)}
        terms.sort(key=lambda term: places.get(id(term.standing or term.beside), len(places)))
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
    said = group_by((ask.rule for _, ask in placed), topic_of)
    standing: dict[Hashable, list[Rule]] = defaultdict(list)
    for term in sound:
        standing[topic_of(term.example)] += [term.standing] if term.standing else []
    known = {id(ask) for _, ask in placed}
    for ask in (ask for ask in asks if id(ask) not in known):
        rule, about = ask.rule, topic_of(ask.rule)
        # The same thing in two spellings is one request.
        if not any(same_promise(rule, other) for other in said[about]):
            said[about].append(rule)
            terms.append(Term(rule, next((each for each in standing[about] if covers(each, rule)), None)))
            placed.append((terms[-1], ask))
    return placed


def _paired(
    terms: Sequence[Term], rules: Sequence[Rule], asks: Sequence[Ask], across_scopes: bool = False
) -> list[tuple[Term, Ask]]:
    """`rules` has one for each term."""
    term_of = {id(rule): term for rule, term in zip(rules, terms, strict=True)}
    ask_of = {id(ask.rule): ask for ask in asks}
    pairs = pair_rules(rules, [ask.rule for ask in asks], across_scopes).pairs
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
