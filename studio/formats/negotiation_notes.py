"""A negotiation as Markdown, for a pull request."""

from studio.contract import Rule
from studio.diff.comparison import ContractDiff
from studio.diff.failing_data import apply_measurements
from studio.diff.positions import position
from studio.formats.change_notes import changes_markdown
from studio.formats.markup import markdown, markdown_table
from studio.negotiation import line_text
from studio.negotiation.evidence import Evidence
from studio.negotiation.session import Line, Negotiation
from studio.negotiation.terms import State
from studio.verification import Outcome
from studio.verification.history.record import CAVEAT, name_days


def negotiation_markdown(negotiation: Negotiation, evidence: Evidence, comparison: ContractDiff | None = None) -> str:
    contract = negotiation.contract
    parties = f"{negotiation.producer} and {', '.join(negotiation.proposals)}"
    lines = [line for line in negotiation.lines if line.ask]
    # A proposal that is a whole copy of the contract repeats most of it.
    shown = [line for line in lines if line.state is not State.MET or (line.ask and line.ask.reason)]
    titles = ("Term", "Producer", "Observed", "Consumer", "Tightest that holds", "Outcome")
    parts = [
        f"## {markdown(f'Terms of {contract.name} {contract.version or str()}')}",
        markdown(f"Between {parties}: {negotiation.tally}."),
        *(f"> {_prose(each.caution)}" for each in negotiation.proposals.values() if each.caution),
        markdown_table(titles, [_row(negotiation, evidence, line) for line in shown]) if shown else "",
        _basis(evidence),
        "\n".join(note for line in shown for note in _notes(negotiation, evidence, line)),
    ]
    if comparison and comparison.changes:
        parts += ["### Changes to the contract", changes_markdown(apply_measurements(comparison, evidence.measured))]
    return "\n\n".join(filter(None, parts)) + "\n"


def _row(negotiation: Negotiation, evidence: Evidence, line: Line) -> tuple[str, ...]:
    term, sound = line.term, line.state is not State.PROBLEM
    theirs = _side(line.asked, evidence) if sound else position(line.asked)
    if len(negotiation.proposals) > 1:
        theirs = f"{line.consumer}: {theirs}" + (" (strictest)" if line.consumer in term.strictest else "")
    if (term, line.consumer) in negotiation.conflicts:
        theirs += " (conflict)"
    tightest = evidence.tightest(line_text.shown_rule(negotiation, line), term.standing) if sound else None
    outcome = ("in part " if line.met_in_part else "agreed " * (line.state is State.AGREED)) + line_text.outcome(line)
    observed = line_text.observed(negotiation, evidence, line)
    ours = _side(term.standing, evidence)
    return negotiation.name(term), ours, observed, theirs, position(tightest), outcome


def _side(rule: Rule | None, evidence: Evidence) -> str:
    result, days = evidence.result(rule), evidence.failed_days(rule)
    now = f" {result.outcome.label}" if result and result.outcome is not Outcome.SKIPPED else ""
    return position(rule) + now + (f", failed {days} days" if days else "")


def _notes(negotiation: Negotiation, evidence: Evidence, line: Line) -> list[str]:
    remarks = [_prose(remark) for remark in line_text.remarks(negotiation, line)]
    if line.ask and not line.ask.problem:
        result = evidence.result(line.ask.rule)
        if sql := negotiation.unread_sql(line.ask.rule):
            remarks.append(f"This SQL has not run: {markdown(sql)}")
        elif result and result.outcome in (Outcome.ERROR, Outcome.SKIPPED):
            remarks.append(_prose(result.message))
        rule = line_text.shown_rule(negotiation, line)
        if (days := evidence.failed_days(rule)) and days.failed:
            remarks.append(_prose(f"{position(rule)} failed on {name_days(days.days)}."))
        if (usual := line_text.tightest_limits(negotiation, evidence, line)) and "missed" in usual:
            remarks.append(_prose(f"{usual}."))
        remarks += map(_prose, filter(None, [line_text.readings(negotiation, evidence, line)]))
    return [f"- **{markdown(negotiation.name(line.term))}**: {remark}" for remark in remarks]


def _basis(evidence: Evidence) -> str:
    if not evidence.measured:
        return "No database was read, so only the terms are compared."
    spans = [
        f"{each.table} by {each.column}, {each.days[0]} to {each.days[-1]} ({each.timezone})"
        for each in evidence.histories.values()
        if each.days
    ]
    missing = [f"No history for {table}: {reason}" for table, reason in evidence.no_history.items()]
    return _prose(" ".join([*([f"Days: {'; '.join(spans)}. {CAVEAT}"] if spans else []), *missing]))


def _prose(message: str) -> str:
    return markdown(message.replace("`", ""))
