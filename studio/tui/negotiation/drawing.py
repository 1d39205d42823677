"""The cells of a term's row, and the story and chart below the list."""

from dataclasses import replace

from rich.text import Text

from studio.compare import line_words
from studio.compare.evidence import Evidence
from studio.compare.negotiation import Line, Negotiation
from studio.compare.term_words import position
from studio.compare.terms import State
from studio.contract import Rule, wording
from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.tui.text import OUTCOME_ROLES, paint, prose
from studio.tui.widgets.charts import Limit, chart, chart_width, sparkline
from studio.tui.widgets.row_list import ListColumn
from studio.verify import Outcome
from studio.verify.history import History, holds_by_day
from studio.verify.results import SIGNS

_WIDE = 140
_SPARKLINE = 18
_LABEL_ROOM = 24
_STATES = {
    State.OPEN: ("○", "warning"),
    State.PROBLEM: ("!", "error"),
    State.AGREED: ("✓", "success"),
    State.DECLINED: ("✗", "muted"),
    State.MET: ("✓", "muted"),
    State.UNASKED: ("", "muted"),
}


def columns(negotiation: Negotiation, width: int) -> list[ListColumn]:
    several, wide = len(negotiation.proposals) > 1, width >= _WIDE
    side = 30 if wide else 16
    asker = "CONSUMERS" if several else next(iter(negotiation.proposals)).upper()
    return [
        ListColumn("TERM"),
        ListColumn("PRODUCER", side - (2 if several else 0)),
        ListColumn("OBSERVED", 12 + _SPARKLINE if wide else 9),
        ListColumn(asker, side + (0 if not several else 12 if wide else 8)),
        ListColumn("STATE" if negotiation.proposer else "AGREED", 20 if wide else 10 if several else 13),
    ]


def cells(negotiation: Negotiation, evidence: Evidence, line: Line, layout: list[ListColumn]) -> list[Text]:
    term, state = line.term, line.state
    wide = layout[2].width > _SPARKLINE
    sign, role = _STATES[state]
    words = line_words.outcome(line)
    if not wide:
        words = words.removeprefix("already ")
    theirs = Text()
    if len(negotiation.proposals) > 1:
        conflict, strictest = (term, line.consumer) in negotiation.conflicts, line.consumer in term.strictest
        who = paint(line.consumer, "muted")
        who.truncate(10 if wide else 7, overflow="ellipsis", pad=True)
        theirs += who
        theirs += paint("≠", "bold error") if conflict else paint("★", "warning") if strictest else Text(" ")
    elif (term, line.consumer) in negotiation.conflicts:
        theirs += paint("≠ ", "bold error")
    theirs += _side(
        line.asked,
        Evidence(evidence.contract) if state is State.PROBLEM else evidence,
        layout[3].width - theirs.cell_len,
        wide,
    )
    seen = paint(line_words.observed(negotiation, evidence, line))
    rule = line_words.shown_rule(negotiation, line)
    if wide and (history := evidence.histories.get(rule.table)) and (values := history.values(rule)):
        seen.truncate(11, overflow="ellipsis", pad=True)
        seen += Text(" ") + sparkline(values, _SPARKLINE, rule.threshold.holds if holds_by_day(rule) else None)
    first = line.consumer == next(iter(term.asks), line.consumer)
    name = paint(negotiation.name(term), "" if state in (State.OPEN, State.AGREED) else "muted") if first else Text()
    ours = _side(term.standing, evidence, layout[1].width, wide) if first else Text()
    return [name, ours, seen, theirs, paint(f"{sign} {words}", role)]


def story(negotiation: Negotiation, evidence: Evidence, line: Line, roomy: bool) -> Text:
    """What was said of the term, and what the data says."""
    rule, ask = line_words.shown_rule(negotiation, line), line.ask
    caution = negotiation.proposals[line.consumer].caution
    lines = [prose(f"▲ {caution}", "warning")] if caution else []
    lines += map(prose, line_words.remarks(negotiation, line))
    if line.state is State.PROBLEM:
        return Text("\n").join(lines)
    if tightest := evidence.tightest(rule):
        daily = "held on every day" if evidence.failed_days(tightest) else "holds today"
        lines.append(Text.assemble(paint(f"Tightest limit that {daily}: ", "muted"), paint(position(tightest), "bold")))
    if ask and (sql := negotiation.unread_sql(ask.rule)):
        lines.append(prose(f"This SQL has not run. Press `r` to read it in full: {' '.join(sql.split())}", "warning"))
    elif result := evidence.result(rule):
        lines.append(prose(result.message.partition(" Passes at ")[0], "muted"))
    elif isinstance(rule.measure, m.Unchecked):
        lines += [paint(f"{wording.promise(rule.measure)}. {rule.measure.reason}", "muted")]
    if roomy and line.term.standing and line.term.standing.description:
        lines.append(paint(f"The contract says: {line.term.standing.description}", "muted"))
    return Text("\n").join(lines)


def history_chart(negotiation: Negotiation, evidence: Evidence, line: Line, width: int, height: int) -> Text:
    """The days, with each side's limit drawn across them. The last line names the dates and the time column."""
    rule = line_words.shown_rule(negotiation, line)
    history = evidence.histories.get(rule.table)
    if history is None or line.state is State.PROBLEM:
        return prose(evidence.no_history.get(rule.table, ""), "muted")
    sides = [
        (each, label, role) for each, label, role in _sides(negotiation, line) if each and each.measure == rule.measure
    ]
    if rule.measure.counts_rows and rule.tolerates_nothing and any(each.unit == "percent" for each, _, _ in sides):
        rule = replace(rule, unit="percent")
    if (values := history.values(rule)) is None:
        return prose(history.summary(rule), "muted")
    limits = [
        Limit(_in_unit_of(rule, each), f"{label} {position(each)}", role)
        for each, label, role in sides
        if holds_by_day(each)
    ]

    def role(value: float) -> str:
        return "muted" if not holds_by_day(rule) or rule.threshold.holds(value) else "error"

    cells_wide = chart_width(len(values), width - _LABEL_ROOM)
    bars = chart(
        values,
        limits,
        cells_wide,
        height - 1,
        lambda top: wording.count(int(top), "row") if rule.unit == "rows" else wording.amount(top, rule.unit),
        role,
    )
    for bar in bars:
        bar.truncate(width, overflow="ellipsis")
    return Text("\n").join([*bars, _axis(history, rule, cells_wide, width)])


def _sides(negotiation: Negotiation, line: Line) -> list[tuple[Rule | None, str, str]]:
    term = line.term
    sides = [(term.standing, "producer", "primary")]
    sides += [(ask.rule, name, "accent") for name, ask in term.asks.items()]
    for word, label, role in ((term.decision, "agreed", "success"), (term.offer, "offer", "warning")):
        if word and all(word.rule != rule for rule, _, _ in sides):
            sides.append((word.rule, label, role))
    return sides


def _in_unit_of(shown: Rule, rule: Rule) -> float:
    if isinstance(rule.measure, m.Age):
        return rule.threshold.limit * SECONDS[rule.unit] / SECONDS[shown.unit]
    return 0 if rule.tolerates_nothing else rule.threshold.upper or rule.threshold.limit


def _axis(history: History, rule: Rule, cells_wide: int, width: int) -> Text:
    first, last = (f"{day.day} {day:%b}" for day in (history.days[0], history.days[-1]))
    column = rule.measure.field.column if isinstance(rule.measure, m.Freshness) else history.column
    middle = "rebuilt from today's rows".center(max(cells_wide - len(first) - len(last), 0))
    zone = "" if history.timezone == "UTC" else f", {history.timezone}"
    line = paint(f"{first}{middle}{last} by {column}{zone}", "muted")
    line.truncate(width, overflow="ellipsis")
    return line


def _side(rule: Rule | None, evidence: Evidence, width: int, wide: bool) -> Text:
    """The position gives way to the verdict when there is no room for both."""
    result, days = evidence.result(rule), evidence.failed_days(rule)
    verdict = Text()
    if result and result.outcome is not Outcome.SKIPPED:
        verdict = paint(f" {result.outcome.label if wide else SIGNS[result.outcome]}", OUTCOME_ROLES[result.outcome])
        counted = (f"{days} days" if wide else str(days)) if days else ""
        verdict += paint(f" {counted:>{10 if wide else 0}}", "error" if days and days.failed else "muted")
    text = paint(position(rule), "" if rule else "muted")
    text.truncate(
        max(width - verdict.cell_len - (1 if wide else 0), 1), overflow="ellipsis", pad=wide and bool(verdict)
    )
    return Text.assemble(text, verdict)
