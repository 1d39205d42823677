"""The text of one line of a negotiation, shared by the screen and the summary."""

from studio.contract import Rule
from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.scopes.scoped_rules import scope_of, unscoped
from studio.contract.wording import amount, duration
from studio.diff.positions import NO_RULE, position
from studio.diff.rule_changes import list_difference
from studio.negotiation.evidence import USUAL_SHARE, Evidence
from studio.negotiation.readings import is_daily
from studio.negotiation.session import Line, Negotiation
from studio.negotiation.terms import State
from studio.verification import Outcome
from studio.verification.history.record import name_days
from studio.verification.verdicts import shown_value

_LONG_COUNT = 10_000


def shown_rule(negotiation: Negotiation, line: Line) -> Rule:
    """Returns the rule whose value is shown as observed, since the sides may measure different things."""
    return negotiation.working_position(line).rule or line.term.example


def observed(negotiation: Negotiation, evidence: Evidence, line: Line) -> str:
    result = None if line.state is State.PROBLEM else evidence.result(shown_rule(negotiation, line))
    if result is None:
        return ""
    if result.measurement.in_scope == 0:
        return "no rows"
    if result.value is None:
        return result.outcome.value if result.outcome is Outcome.ERROR else NO_RULE
    rule, rows, standing = unscoped(result.rule), result.measurement.rows_judged, line.term.standing
    if isinstance(rule.measure, m.Age):
        return duration(result.value * SECONDS[rule.unit])
    shown = shown_value(rule, result.value)
    if rule.measure.counts_rows and rule.unit == "rows" and rows and not result.measurement.groups:
        if standing and standing.unit == "percent":
            shown = amount(100 * result.value / rows, "percent")
        elif rule.tolerates_nothing and result.value >= _LONG_COUNT:
            shown = amount(100 * result.value / rows, "percent", digits=2)
    # Beside a range or a list, a bare count would be read as one of the column's values.
    plain = isinstance(rule.measure, m.Absence | m.Duplicates) or not rule.measure.counts_rows
    return shown + ("" if plain else " bad")


def outcome(line: Line, setting: bool = True, brief: bool = False) -> str:
    """Returns the text of the SETTLED column. If `brief`, a scope that is the request's own is left out."""
    term, state = line.term, line.state

    def words(rule: Rule | None) -> str:
        is_as_asked = brief and rule and line.asked and scope_of(rule) == scope_of(line.asked)
        return position(unscoped(rule) if rule and is_as_asked else rule, setting)

    if state is State.AGREED:
        return words(term.outcome or term.beside)
    if state is State.OPEN and line.offer and term.is_changed_by(line.offer.rule):
        return f"offer {words(line.offer.rule)}"
    return {State.PROBLEM: "problem", State.MET: "already met", State.UNASKED: ""}.get(state, state.value)


def readings(negotiation: Negotiation, evidence: Evidence, line: Line) -> str | None:
    """What a share would have done on the whole table and day by day, the term's own reading first."""
    rule = shown_rule(negotiation, line)
    other = None if line.state is State.PROBLEM else negotiation.other_reading(rule)
    if not ((own := evidence.failed_days(rule)) and (others := evidence.failed_days(other))):
        return None
    first, second = ("Daily", "on the whole table") if is_daily(rule) else ("On the whole table", "daily")
    return f"{first}, as here, it failed {own} days; {second}, {others}."


def tightest_limits(negotiation: Negotiation, evidence: Evidence, line: Line) -> str | None:
    """One incident should not set the limit, so that which held on most days is given too."""
    rule = shown_rule(negotiation, line)
    if (tightest := evidence.tightest(rule, line.term.standing)) is None:
        return None
    # An age is only known as each day ended, and may have been higher in between.
    daily = "held as each day ended" if isinstance(unscoped(rule).measure, m.Age) else "held on every day"
    held = daily if evidence.failed_days(tightest) else "holds today"
    said, usual = f"Tightest limit that {held}: `{position(tightest)}`", evidence.tightest_on_most_days(rule)
    if usual and (missed := evidence.failed_days(usual)) and missed.days:
        limit = position(unscoped(usual), setting=False)
        said += f"; on {USUAL_SHARE:.0%} of days: `{limit}`, which missed {name_days(missed.days)}"
    return said


def remarks(negotiation: Negotiation, line: Line) -> list[str]:
    """Returns each side's reason, and any problem or conflict."""
    term, ask = line.term, line.ask
    said: list[str | None] = []
    if ask:
        listed = list_difference(unscoped(term.standing).measure, unscoped(ask.rule).measure) if term.standing else None
        words = " ".join(filter(None, [listed and f"({listed})", ask.reason]))
        said += [ask.problem, words and f"{line.consumer}: {words}", negotiation.conflicts.get((term, line.consumer))]
    answer = line.answer or line.offer or (term.closed.get(line.consumer) if line.state is not State.OPEN else None)
    said.append(f"{negotiation.producer}: {answer.reason}" if answer and answer.reason else None)
    if line.state is State.ACCEPTED:
        said.append(f"The offer meets what {line.consumer} now asks." + " Saving writes it." * bool(line.answer))
    return [each for each in said if each]
