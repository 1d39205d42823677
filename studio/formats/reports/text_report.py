"""The report as text: each failure in full, then a line for each table's passed rules."""

from collections import Counter
from collections.abc import Iterator, Sequence

import click

from studio.contract import labels, wording
from studio.formats.reports.sections import MISMATCH_TITLES, dimension_table, mismatch_rows, place, sections
from studio.verification import Outcome, Report, Result

_COLOURS = {Outcome.PASS: "green", Outcome.WARN: "yellow", Outcome.FAIL: "red", Outcome.ERROR: "magenta"}
_WIDEST_CELL = 90
_MOST_TABLES_LISTED = 20


def render(report: Report, colour: bool = False) -> str:
    blocks = [[_line(problem) for problem in report.problems]]
    for outcome, heading, results in sections(report):
        body = _passed(results) if outcome is Outcome.PASS else [line for each in results for line in _result(each)]
        blocks.append([click.style(heading, bold=True), *body])
    if mismatches := mismatch_rows(report):
        blocks.append([click.style("Schema", bold=True), *_table(MISMATCH_TITLES, mismatches, "  ")])
    if not report.checked_nothing:
        blocks.append(_table(*dimension_table(report)))
    blocks.append([click.style(line, dim=True) for line in report.facts])
    blocks.append([click.style(_line(report.headline), _COLOURS.get(report.outcome), bold=True)])
    text = "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
    return text if colour else click.unstyle(text)


def _result(result: Result) -> Iterator[str]:
    title = _line(f"{labels.subject(result.rule)}  {labels.describe(result.rule)}")
    yield f"  {click.style(result.outcome.label, _COLOURS.get(result.outcome))}  {title}"
    yield f"      {_line(result.message)}"
    if result.outcome is not Outcome.SKIPPED:
        owner = f"Owner: {result.owner}  " if result.owner else ""
        yield "      " + click.style(_line(owner + place(result)), dim=True)
    if result.samples:
        yield from _table(result.samples.columns, result.samples.shown_rows, "      ")


def _passed(results: list[Result]) -> list[str]:
    counts = Counter(result.table or result.contract.name for result in results)
    sizes = {result.table: result.measurement.rows for result in results if result.measurement.rows is not None}
    lines = []
    for table, passed in list(counts.items())[:_MOST_TABLES_LISTED]:
        rows = f" on {wording.count(sizes[table], 'row')}" if table in sizes else ""
        lines.append(
            f"  {click.style(Outcome.PASS.label, 'green')}  {_line(table)}: {wording.count(passed, 'rule')}{rows}"
        )
    more = len(counts) - len(lines)
    return lines + ([f"  … and {wording.count(more, 'more table')}"] if more else [])


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    cells = [[_cut(_line(cell)) for cell in row] for row in (titles, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    head, *body = (indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    return [click.style(head, dim=True), *body]


def _cut(text: str) -> str:
    return text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 1] + "…"


def _line(value: object) -> str:
    # A line of its own could be read as a command by a CI runner.
    return wording.printable(str(value)).replace("\n", " ").replace("\t", " ")
