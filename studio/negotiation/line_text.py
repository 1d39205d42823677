"""The text of one line of a negotiation, shared by the screen and the summary."""

from studio.contract import Rule
from studio.contract import measures as m
from studio.contract.wording import amount, duration
from studio.diff.positions import NO_RULE, position
from studio.diff.rule_changes import list_difference
from studio.diff.strictness import covers
from studio.negotiation.evidence import Evidence
from studio.negotiation.session import Line, Negotiation
from studio.negotiation.terms import State
from studio.verification import Outcome
from studio.verification.verdicts import shown_value

_LONG_COUNT = 10_000


def shown_rule(negotiation: Negotiation, line: Line) -> Rule:
    """Returns the rule whose value is shown as observed, since the sides may measure different things."""
    return negotiation.working_position(line).rule or line.term.example


def observed(negotiation: Negotiation, evidence: Evidence, line: Line) -> str:
    rule = shown_rule(negotiation, line)
    result = None if line.state is State.PROBLEM else evidence.result(rule)
    if result is None:
        return ""
    if result.value is None:
        return result.outcome.value if result.outcome is Outcome.ERROR else NO_RULE
    seen, standing = result.measurement, line.term.standing
    if isinstance(rule.measure, m.Age) and seen.value is not None:
        return duration(seen.value)
    shown = shown_value(rule, result.value)
    if rule.measure.counts_rows and rule.unit == "rows" and seen.rows:
        if standing and standing.unit == "percent":
            shown = amount(100 * result.value / seen.rows, "percent")
        elif rule.tolerates_nothing and result.value >= _LONG_COUNT:
            shown = amount(100 * result.value / seen.rows, "percent", digits=2)
    # Beside a range or a list, a bare count would be read as one of the column's values.
    plain = isinstance(rule.measure, m.Absence | m.Duplicates) or not rule.measure.counts_rows
    return shown + ("" if plain else " bad")


def outcome(line: Line, setting: bool = True) -> str:
    """Returns the text of the SETTLED column."""
    term, state = line.term, line.state
    if state is State.AGREED:
        return position(term.outcome, setting)
    if state is State.OPEN and term.offer:
        return f"offer {position(term.offer.rule, setting)}" if term.offer.rule != term.standing else "open"
    return {State.PROBLEM: "problem", State.MET: "already met", State.UNASKED: ""}.get(state, state.value)


def remarks(negotiation: Negotiation, line: Line) -> list[str]:
    """Returns each side's reason, and any problem or conflict."""
    term, ask = line.term, line.ask
    said: list[str | None] = []
    if ask:
        listed = list_difference(term.standing.measure, ask.rule.measure) if term.standing else None
        words = " ".join(filter(None, [listed and f"({listed})", ask.reason]))
        said += [ask.problem, words and f"{line.consumer}: {words}", negotiation.conflicts.get((term, line.consumer))]
    answer = term.decision or term.offer or (term.closed.get(line.consumer) if line.state is not State.OPEN else None)
    said.append(f"{negotiation.producer}: {answer.reason}" if answer and answer.reason else None)
    if ask and term.offer and term.offer.rule and covers(term.offer.rule, ask.rule):
        said.append(f"The offer meets what {line.consumer} now asks.")
    return [each for each in said if each]
