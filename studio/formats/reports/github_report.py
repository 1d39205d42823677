"""The report as GitHub Actions annotations, each on its rule's line."""

from pathlib import Path

from studio.contract import labels, wording
from studio.verification import Outcome, Report

_LEVELS = {Outcome.ERROR: "error", Outcome.FAIL: "error", Outcome.WARN: "warning", Outcome.SKIPPED: "notice"}


def render(report: Report) -> str:
    lines = [annotation(p.level, p.message, p.file, line=p.line, col=p.column, title=p.code) for p in report.problems]
    if facts := report.facts:
        # First, since GitHub shows only a step's first ten notices.
        lines.append(annotation("notice", "\n".join([report.summary, *facts]), None, title="What was checked"))
    for result in report.listed:
        if level := "error" if report.strict and result.was_not_run else _LEVELS.get(result.outcome):
            rule, contract = result.rule, result.contract
            title = f"{result.outcome}: {labels.subject(rule)} {labels.describe(rule)}"
            message = result.message + (f" Owner: {result.owner}." if result.owner else "")
            lines.append(annotation(level, message, contract.document.path, line=contract.line(rule), title=title))
    lines.append(annotation("error", report.summary, None) if report.checked_nothing else report.summary)
    return "\n".join(lines) + "\n"


def annotation(level: str, message: str, file: Path | None, **properties: object) -> str:
    if file:
        # GitHub finds a file by its path from the repository's root, where a job starts.
        inside = file.is_absolute() and file.is_relative_to(Path.cwd())
        properties = {"file": (file.relative_to(Path.cwd()) if inside else file).as_posix(), **properties}
    listed = ",".join(f"{k}={_escaped(v).replace(':', '%3A').replace(',', '%2C')}" for k, v in properties.items())
    return f"::{level} {listed}".rstrip() + f"::{_escaped(message)}"


def _escaped(value: object) -> str:
    return wording.printable(str(value)).replace("%", "%25").replace("\n", "%0A")
