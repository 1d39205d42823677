"""Telling a consumer's proposal from a producer's contract. A proposal promises nothing, so it is never verified."""

from pathlib import Path
from typing import Any

from studio.contract.mappings import entries_of
from studio.document import Document
from studio.errors import StudioError

MARK = "studioProposal"
FOLDER = "proposals"
REQUESTED_BY = "requestedBy"  # the custom property that names the consumer behind a term


def mark_of(document: Document) -> dict[str, Any] | None:
    """The value of the custom property that marks a proposal."""
    entries = entries_of(document.data, "customProperties") if isinstance(document.data, dict) else []
    values = [entry.get("value") for _, entry in entries if entry.get("property") == MARK]
    return next((value if isinstance(value, dict) else {} for value in values), None)


def is_proposal(document: Document) -> bool:
    """`status: proposed` alone is not enough: a producer's new contract has that status too."""
    if MARK not in document.text and "proposed" not in document.text:
        return False
    if mark_of(document) is not None:
        return True
    path = document.path
    placed = path is not None and (path.absolute().parent.name == FOLDER or ".proposal." in path.name.lower())
    return placed and document.get(("status",)) == "proposed"


def is_proposal_file(path: Path) -> bool:
    """Parses only the few files that may be one. False for a file that cannot be read."""
    try:
        return is_proposal(Document.load(path))
    except StudioError:
        return False
