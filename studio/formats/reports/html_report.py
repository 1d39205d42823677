"""The report as a self-contained HTML page."""

from studio.contract import labels, wording
from studio.formats.markup import Html, html, html_page, html_table, tag
from studio.formats.reports.sections import MISMATCH_TITLES, dimension_table, mismatch_rows, sections
from studio.verification import Report, Result


def render(report: Report) -> str:
    names = list(dict.fromkeys(result.contract.name for result in report.results))
    title = "Verification of " + (", ".join(names) if 0 < len(names) <= 4 else wording.count(len(names), "contract"))
    verdict = tag("span", report.outcome.label, css=report.outcome)
    body = [tag("h1", title), tag("p", verdict, " ", report.summary)]
    body += [tag("p", line, css="muted") for line in report.facts]
    if report.problems:
        body += [tag("h2", "Problems in the contract"), tag("ul", *(tag("li", each) for each in report.problems))]
    if report.results:
        body.append(html_table(*dimension_table(report)))
    if mismatches := mismatch_rows(report):
        body += [tag("h2", "Schema"), html_table(MISMATCH_TITLES, mismatches)]
    for _, heading, results in sections(report):
        body += [tag("h2", heading), html_table(("Result", "Subject", "Rule", "Found", "Owner"), map(_row, results))]
    return html_page(title, *body)


def _row(result: Result) -> tuple[object, ...]:
    found: list[Html] = [html(result.message)]
    if result.samples:
        found.append(_folded("Failing rows", html_table(result.samples.columns, result.samples.shown_rows)))
    if result.measurement.sql:
        found.append(_folded("SQL", tag("pre", result.measurement.sql)))
    label = tag("span", result.outcome.label, css=result.outcome)
    return label, labels.subject(result.rule), labels.describe(result.rule), html(*found), result.owner or ""


def _folded(title: str, content: Html) -> Html:
    return tag("details", tag("summary", title), content)
