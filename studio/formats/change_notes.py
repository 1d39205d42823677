"""The changes between versions, as Markdown for a pull request."""

from studio.diff.comparison import ContractDiff, Diff
from studio.formats.markup import markdown, markdown_table


def diff_markdown(diff: Diff) -> str:
    sections = [f"## {markdown(each.contract.name)}\n\n{changes_markdown(each)}" for each in diff.contracts]
    return "\n\n".join(sections or [diff.summary]) + "\n"


def changes_markdown(comparison: ContractDiff) -> str:
    rows = [(c.bump, c.direction, c.subject, c.message.replace("`", "")) for c in comparison.changes]
    table = markdown_table(("Bump", "Direction", "Where", "Change"), rows) if rows else None
    verdict = f"{'✗' if comparison.too_low else '✓'} {comparison.verdict} {comparison.whom_to_tell or ''}"
    return "\n\n".join(filter(None, [table, *map(markdown, comparison.errors), markdown(verdict)]))
