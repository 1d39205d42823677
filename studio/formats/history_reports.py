"""The report of `studio history`, as text, JSON, Markdown or a page."""

from collections.abc import Iterator

from studio.contract import wording
from studio.document.numbers import json_text
from studio.formats.markup import Html, html, html_page, html_table, markdown, markdown_table, tag
from studio.formats.sparklines import Bar, bars
from studio.verification import Outcome
from studio.verification.history.report import HistoryReport, RuleHistory
from studio.verification.results import WORST_FIRST
from studio.verification.verdicts import shown_value

_WIDTH = 90


def as_text(report: HistoryReport) -> str:
    blocks = ["\n".join(map(_one_line, _text_lines(each))) for each in _worst_first(report)]
    return "\n\n".join([*blocks, "\n".join(map(_one_line, report.facts)), report.summary]) + "\n"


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
            values = ("" if day.value is None else shown_value(each.rule, day.value) for day in days)
            rows = ((day.day, value, _label(day.outcome)) for day, value in zip(days, values, strict=True))
            listed = html(tag("summary", "Each day"), html_table(("Day", "Value", "Result"), rows))
            body += [tag("pre", *chart), tag("details", listed)]
    return html_page("History", *body)


def _text_lines(each: RuleHistory) -> Iterator[str]:
    yield f"{each.outcome.label}  {each.title}"
    values = [value for value in each.of_table.values(each.rule) or () if value is not None]
    if any(values) or (values and each.outcome is not Outcome.PASS):
        drawn, ends = _bars(each, _WIDTH), dict.fromkeys(shown_value(each.rule, end(values)) for end in (min, max))
        yield f"    {_signs(drawn)}  {' to '.join(ends)}"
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
