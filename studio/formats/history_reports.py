"""The report of `studio history`, as text, JSON, Markdown or a page."""

from collections.abc import Iterator

from studio.contract import wording
from studio.document.numbers import json_text
from studio.formats.markup import Html, html, html_page, html_table, markdown, markdown_table, tag
from studio.formats.sparklines import Bar, bars
from studio.verification import Outcome
from studio.verification.history.report import HistoryReport, RuleHistory
from studio.verification.results import WORST_FIRST

_WIDTH = 90


def as_text(report: HistoryReport) -> str:
    blocks = [list(map(_one_line, _text_lines(each))) for each in _worst_first(report)]
    parts = [*(lines for lines in blocks if lines[1:]), [lines[0] for lines in blocks if not lines[1:]]]
    parts += [list(map(_one_line, report.facts)), [report.summary]]
    return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"


def as_json(report: HistoryReport) -> str:
    return json_text(report.to_json()) + "\n"


def as_markdown(report: HistoryReport) -> str:
    rows = [(each.outcome.label, each.title, _signs(_bars(each, 30)), each.summary) for each in _worst_first(report)]
    facts = "\n".join(f"- {markdown(line)}" for line in report.facts)
    return f"## {markdown(report.summary)}\n\n{facts}\n\n{markdown_table(('Worst', 'Rule', 'By day', 'Found'), rows)}\n"


def as_html(report: HistoryReport) -> str:
    body = [tag("h1", "History"), tag("p", report.summary), *(tag("p", line, css="muted") for line in report.facts)]
    for each in _worst_first(report):
        body += [tag("h3", _label(each.outcome), " ", each.title), tag("p", each.summary)]
        if days := each.days:
            chart = (tag("span", bar.sign, css="fail" if bar.failed else "muted") for bar in _bars(each, _WIDTH))
            values = ("" if day.value is None else each.shown(day.value) for day in days)
            rows = ((day.day, value, _label(day.outcome)) for day, value in zip(days, values, strict=True))
            listed = html(tag("summary", "Each day"), html_table(("Day", "Value", "Result"), rows))
            body += [tag("pre", *chart), tag("details", listed)]
    return html_page("History", *body)


def _text_lines(each: RuleHistory) -> Iterator[str]:
    """A rule that held with nothing to draw takes one line."""
    yield f"{each.outcome.label}  {each.title}"
    values = [value for value in each.of_table.values(each.rule) or () if value is not None]
    if each.outcome is Outcome.PASS and not any(values):
        return
    if values:
        ends = dict.fromkeys(each.shown(end(values)) for end in (min, max))
        drawn = _bars(each, _WIDTH)
        yield f"    {_signs(drawn)}  {' to '.join(ends) * each.rule.measure.has_threshold}".rstrip()
        if marks := "".join("✗" if bar.failed else " " for bar in drawn).rstrip():
            yield f"    {marks}"
    yield f"    {each.summary}"


def _worst_first(report: HistoryReport) -> list[RuleHistory]:
    return sorted(report.rules, key=lambda each: WORST_FIRST.index(each.outcome))


def _bars(each: RuleHistory, width: int) -> list[Bar]:
    return bars(each.of_table.values(each.rule) or (), each.of_table.verdicts(each.rule), width)


def _signs(drawn: list[Bar]) -> str:
    return "".join(bar.sign for bar in drawn)


def _label(outcome: Outcome) -> Html:
    return tag("span", outcome.label, css=outcome)


def _one_line(text: str) -> str:
    return wording.printable(text).replace("\n", " ")


HISTORY_FORMATS = {"text": as_text, "json": as_json, "markdown": as_markdown, "html": as_html}
