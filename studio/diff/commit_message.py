"""Drafts the commit message for a contract's changes."""

from collections.abc import Sequence

from studio.contract.wording import count
from studio.diff.comparison import ContractDiff

_SUBJECT_LENGTH = 72
_MOST_CHANGES_LISTED = 40


def draft_message(comparison: ContractDiff, only_proposals: bool = False, settled_with: Sequence[str] = ()) -> str:
    contract, changes = comparison.contract, comparison.changes
    version = f" {contract.version}" if contract.version else ""
    if only_proposals:
        return f"Propose terms for the {contract.name} contract\n"
    if comparison.old is None:
        return f"Add the {contract.name} contract{version}\n"
    bumped = comparison.old.version != contract.version
    subject = f"Update the {contract.name} contract" + (f" to{version}" if bumped else "")
    if settled_with:
        subject = f"Settle {contract.name}{version if bumped else ''} with {', '.join(settled_with)}"
    lines = [
        f"- {change.bump}: {change.subject} {change.message}".replace("`", "")
        for change in changes[:_MOST_CHANGES_LISTED]
    ]
    if (more := len(changes) - len(lines)) > 0:
        lines.append(f"- and {count(more, 'more change')}")
    paragraphs = [subject[:_SUBJECT_LENGTH], "\n".join(lines)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
