"""The text of a term's row, and its details and chart below the list."""

from dataclasses import replace

from rich.text import Text

from studio.contract import Rule, labels
from studio.contract import measures as m
from studio.contract.durations import SECONDS
from studio.contract.scopes.scoped_rules import scope_of, unscoped
from studio.diff.positions import only_tolerance_differs, position, term_kind, term_name
from studio.negotiation import line_text
from studio.negotiation.evidence import Evidence
from studio.negotiation.session import Line, Negotiation
from studio.negotiation.terms import State
from studio.tui.text import OUTCOME_ROLES, paint, prose, truncate_before
from studio.tui.widgets.charts import LimitLine, day_chart, day_line, sparkline
from studio.tui.widgets.row_list import ListColumn
from studio.verification import Outcome
from studio.verification.history.record import name_days
from studio.verification.results import SIGNS

_WIDE = 140
_SPARKLINE = 13
_ROOMY_SIDE = 30
_POSITION_ROOM = 15
_DAYS_ROOM = 7
_MOST_BORROWED = 6
_MOST_MEASURED = 100
_STATES = {
    State.OPEN: ("○", "warning"),
    State.ACCEPTED: ("✓", "success"),
    State.PROBLEM: ("!", "error"),
    State.AGREED: ("✓", "success"),
    State.DECLINED: ("✗", "muted"),
    State.MET: ("✓", "muted"),
    State.UNASKED: ("", "muted"),
}


def columns(negotiation: Negotiation, width: int) -> list[ListColumn]:
    several, wide = len(negotiation.proposals) > 1, width >= _WIDE
    observed, state = (13 + _SPARKLINE, 17) if wide else (9, 10)
    who = (_name_room(wide) + 1) * several
    # The two sides get what a term's name can spare.
    side = min((width - 9 - observed - state - who - max(width // 5, 14 if several else 20)) // 2, 44 if wide else 24)
    asker = "CONSUMERS" if several else next(iter(negotiation.proposals)).upper()
    # Requests run longer than the contract's terms, so they borrow what they need to show their failed days.
    longest = max((len(position(line.asked, setting=False)) for line in negotiation.lines[:_MOST_MEASURED]), default=0)
    borrowed = min(max(longest + 1 + _DAYS_ROOM - side, 0), _MOST_BORROWED)
    return [
        ListColumn("TERM"),
        ListColumn("PRODUCER", max(side, 8)),
        ListColumn("OBSERVED", observed),
        ListColumn(asker, max(side, 8) + who + borrowed),
        ListColumn("STATE" if negotiation.proposer else "SETTLED", state),
    ]


def cells(negotiation: Negotiation, evidence: Evidence, line: Line, layout: list[ListColumn], room: int) -> list[Text]:
    term, state = line.term, line.state
    wide = layout[2].width > _SPARKLINE
    setting = not only_tolerance_differs(rule for rule, _, _ in _sides(negotiation, line))
    sign, role = ("◐", "success") if line.met_in_part else _STATES[state]
    words = line_text.outcome(line, setting, brief=True)
    if not wide:
        words = words.removeprefix("already ").removeprefix("offer ")
    theirs = Text()
    if len(negotiation.proposals) > 1:
        conflict, strictest = (term, line.consumer) in negotiation.conflicts, line.consumer in term.strictest
        who = paint(line.consumer, "muted")
        who.truncate(_name_room(wide), overflow="ellipsis", pad=True)
        theirs += who
        theirs += paint("≠", "bold error") if conflict else paint("★", "warning") if strictest else Text(" ")
    elif (term, line.consumer) in negotiation.conflicts:
        theirs += paint("≠ ", "bold error")
    known = Evidence(evidence.contract) if state is State.PROBLEM else evidence
    theirs += _side(line.asked, setting, known, layout[3].width - theirs.cell_len)
    seen = paint(line_text.observed(negotiation, evidence, line))
    rule = line_text.shown_rule(negotiation, line)
    if wide and (history := evidence.histories.get(rule.table)) and history.values(rule):
        seen.truncate(10, overflow="ellipsis", pad=True)
        seen += Text(" ") + sparkline(history, rule, _SPARKLINE)
    first = line.consumer == next(iter(term.asks), line.consumer)
    name = (
        paint(term_name(term.example), "" if state in (State.OPEN, State.ACCEPTED, State.AGREED) else "muted")
        if first
        else Text()
    )
    if (
        first
        and name.cell_len > room
        and name.plain.endswith(kind := f" {term_kind(term.example)}")
        and len(kind) < room - 2
    ):
        # Terms of one column differ only at the end.
        name = truncate_before(name[: -len(kind)], name[-len(kind) :], room)
    ours = _side(term.standing, setting, evidence, layout[1].width) if first else Text()
    return [name, ours, seen, theirs, paint(f"{sign} {words}", role)]


def status_line(negotiation: Negotiation, evidence: Evidence, line: Line) -> Text:
    """The row as a sentence, since its columns are terse and may be cut short."""
    said = []
    for rule, who, _ in _sides(negotiation, line):
        if rule and who in ("producer", line.consumer, "offer", "settled"):
            days = None if line.state is State.PROBLEM else evidence.failed_days(rule)
            failed = f"failed {days.failed} of {days.judged} days" if days and days.failed else "held every day"
            said.append(f"{who} {position(rule)}" + (f" {failed}" if days else ""))
    return Text.assemble(paint(negotiation.name(line.term), "bold"), "  ", paint("; ".join(said), "muted"))


def details(negotiation: Negotiation, evidence: Evidence, line: Line, roomy: bool, day: int | None) -> Text:
    """The reasons given for the term, and its measurements."""
    rule, ask = line_text.shown_rule(negotiation, line), line.ask
    caution = negotiation.proposals[line.consumer].caution
    lines = [prose(f"▲ {caution}", "warning")] if caution else []
    lines += map(prose, line_text.remarks(negotiation, line))
    if line.state is State.PROBLEM:
        return Text("\n").join(lines)
    if line.met_in_part and line.answer:
        lines.append(prose("Less than was asked. Saving settles it; `l` leaves it open as an offer.", "warning"))
    if day is not None and (history := evidence.histories.get(rule.table)) and day < len(history.results(rule)):
        return Text("\n").join([day_line(history, rule, day), *lines])
    if both := line_text.readings(negotiation, evidence, line):
        lines.append(prose(f"{both} `%` switches."))
    if tightest := line_text.tightest_limits(negotiation, evidence, line):
        lines.append(prose(tightest, "muted"))
    if (days := evidence.failed_days(rule)) and days.failed:
        lines.append(paint(f"Failed on {name_days(days.days)}.", "muted"))
    if stays := line.term.beside or (line.term.standing if _has_other_scope(line.term.standing, rule) else None):
        lines.append(paint(f"The contract's own “{labels.describe(stays)}” stays beside it.", "muted"))
    if ask and (sql := negotiation.unread_sql(ask.rule)):
        lines.append(prose(f"This SQL has not run. Press `r` to read it in full: {' '.join(sql.split())}", "warning"))
    elif result := evidence.result(rule):
        lines.append(prose(result.message.partition(" Would pass at ")[0], "muted"))
    elif isinstance(rule.measure, m.Unchecked):
        lines += [paint(f"{rule.measure.promise}. {rule.measure.reason}", "muted")]
    if roomy and line.term.standing and line.term.standing.description:
        lines.append(paint(f"The contract says: {line.term.standing.description}", "muted"))
    return Text("\n").join(lines)


def history_chart(
    negotiation: Negotiation, evidence: Evidence, line: Line, width: int, height: int, cursor: int | None = None
) -> Text:
    """The days, with each side's limit drawn across them. The last line names the dates and the time column."""
    rule = line_text.shown_rule(negotiation, line)
    history = evidence.histories.get(rule.table)
    if history is None or line.state is State.PROBLEM:
        return prose(evidence.no_history.get(rule.table, ""), "muted")
    sides = [
        (each, label, role) for each, label, role in _sides(negotiation, line) if each and each.measure == rule.measure
    ]
    if rule.measure.counts_rows and rule.tolerates_nothing and any(each.unit == "percent" for each, _, _ in sides):
        rule = replace(rule, unit="percent")
    if history.values(rule) is None:
        return prose(history.summary(rule), "muted")
    limits = [
        LimitLine(_in_unit_of(rule, each), f"{label} {position(unscoped(each), setting=False)}", role)
        for each, label, role in sides
        if each.measure.has_threshold
    ]

    return day_chart(history, rule, limits, width, height, cursor)


def _sides(negotiation: Negotiation, line: Line) -> list[tuple[Rule | None, str, str]]:
    term = line.term
    sides = [(term.standing, "producer", "primary")]
    sides += [(ask.rule, name, "accent") for name, ask in term.asks.items()]
    for word, label, role in ((line.answer, "settled", "success"), (line.offer, "offer", "warning")):
        if word and all(word.rule != rule for rule, _, _ in sides):
            sides.append((word.rule, label, role))
    return sides


def _has_other_scope(standing: Rule | None, rule: Rule) -> bool:
    return standing is not None and scope_of(standing) != scope_of(rule)


def _in_unit_of(shown: Rule, rule: Rule) -> float:
    if isinstance(rule.measure, m.Age):
        return rule.threshold.limit * SECONDS[rule.unit] / SECONDS[shown.unit]
    return 0 if rule.tolerates_nothing else rule.threshold.upper or rule.threshold.limit


def _name_room(wide: bool) -> int:
    return 10 if wide else 7


def _side(rule: Rule | None, setting: bool, evidence: Evidence, width: int) -> Text:
    """The position is what is being negotiated, so the verdict is shortened first."""
    words, result, days = position(rule, setting), evidence.result(rule), evidence.failed_days(rule)
    text = paint(words, "" if rule else "muted")
    if rule and ", misses " in words and text.cell_len > width - 2:
        text = truncate_before(paint(words.rpartition(", misses ")[0]), paint(f" {position(rule, False)}"), width - 2)
    if result is None or result.outcome is Outcome.SKIPPED:
        return text
    sign, role = SIGNS[result.outcome], OUTCOME_ROLES[result.outcome]
    count_role = "error" if days and days.failed else "muted"
    verdicts = [(f"{sign} now", f" · failed {days}" if days else "", 21)] if width >= _ROOMY_SIDE else []
    verdicts += [(sign, f" {days}" if days else "", _DAYS_ROOM), (sign, "", 1)]
    # Each form has a fixed room, so that the signs stand under each other.
    bare = len(position(replace(unscoped(rule), severity=None), setting)) + 1 if rule else 0
    shortened = verdicts[-2] if days and bare + 1 + _DAYS_ROOM <= width else verdicts[-1]
    now, counted, room = next((each for each in verdicts[:-1] if text.cell_len + 1 + each[2] <= width), shortened)
    text.truncate(max(width - room - 1, 1), overflow="ellipsis")
    text.pad_right(min(width - room - 1, _POSITION_ROOM) - text.cell_len)
    return Text.assemble(text, " ", paint(now, role), paint(counted, count_role))
