"""The report as Markdown, for a pull request or a job summary."""

from studio.contract import labels
from studio.formats.markup import markdown, markdown_table
from studio.formats.reports.sections import MISMATCH_TITLES, dimension_table, mismatch_rows, sections
from studio.verification import Outcome, Report


def render(report: Report) -> str:
    blocks = [f"## {markdown(report.headline)}"]
    if facts := report.facts:
        blocks.append("\n".join(f"- {markdown(line)}" for line in facts))
    if report.problems:
        blocks += ["### Problems in the contract", "\n".join(f"- {markdown(each)}" for each in report.problems)]
    for outcome, heading, results in sections(report):
        rows = [(labels.subject(r.rule), labels.describe(r.rule), r.message, r.owner or "") for r in results]
        table = markdown_table(("Subject", "Rule", "Found", "Owner"), rows)
        if outcome is Outcome.PASS:
            blocks.append(f"<details><summary>{heading}</summary>\n\n{table}\n\n</details>")
        else:
            blocks += [f"### {heading}", table]
        for result in results:
            if result.samples:
                blocks.append(f"Failing rows of {markdown(result.id)}:")
                blocks.append(markdown_table(result.samples.columns, result.samples.shown_rows))
    if mismatches := mismatch_rows(report):
        blocks += ["### Schema", markdown_table(MISMATCH_TITLES, mismatches)]
    if report.results:
        blocks += ["### By dimension", markdown_table(*dimension_table(report))]
    return "\n\n".join(blocks) + "\n"
