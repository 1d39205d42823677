"""The sections and tables that the text, Markdown and HTML reports share."""

from studio.verification import Outcome, Report, Result
from studio.verification.inspect.coverage import by_dimension
from studio.verification.results import WORST_FIRST

HEADINGS = {
    Outcome.ERROR: "Could not run",
    Outcome.FAIL: "Failed",
    Outcome.WARN: "Warnings",
    Outcome.SKIPPED: "Skipped",
    Outcome.PASS: "Passed",
}
MISMATCH_TITLES = ("Table", "Column", "Contract type", "Database type", "Reason")


def sections(report: Report) -> list[tuple[Outcome, str, list[Result]]]:
    """Groups the results by outcome, worst first, each group with its heading."""
    grouped = ((outcome, [each for each in report.listed if each.outcome is outcome]) for outcome in HEADINGS)
    return [(outcome, f"{HEADINGS[outcome]} ({len(results):,})", results) for outcome, results in grouped if results]


def mismatch_rows(report: Report) -> list[tuple[str, ...]]:
    rows = ((result.table, *mismatch) for result in report.results for mismatch in result.measurement.mismatches)
    return [tuple(cell or "–" for cell in row) for row in rows]


def dimension_table(report: Report) -> tuple[list[str], list[list[str]]]:
    outcomes = [outcome for outcome in reversed(WORST_FIRST) if report.with_outcome(outcome)]
    rows = [
        [name, *(f"{counts[each]:,}" for each in outcomes)] for name, counts in by_dimension(report.results).items()
    ]
    return ["Dimension", *(outcome.label for outcome in outcomes)], rows


def place(result: Result) -> str:
    return f"{result.contract.document.path or result.contract.name}:{result.contract.line(result.rule)}"
