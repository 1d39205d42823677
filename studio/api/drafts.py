import warnings
from collections.abc import Sequence
from typing import Any

from studio.document import Document
from studio.drafts.draft import draft_contract
from studio.errors import StudioError
from studio.sources import open_source


def draft(
    db: Any,
    tables: Sequence[str] | str = (),
    *,
    schema: str | None = None,
    profile: bool | None = None,
    timeout: float | None = None,
) -> Document:
    """A new contract for the tables, or for the whole schema.

    With `profile=False` no rows are read. A warehouse that bills for queries needs that, or `profile=True`.
    A lock, a timeout or a lost connection raises StudioError. What the role may not read is named in a warning.
    """
    source, names = open_source(db), [tables] if isinstance(tables, str) else tables
    if profile is None and source.billed:
        raise StudioError(f"{source.label} bills for what is read. Pass profile=True to read rows, or profile=False.")
    found = draft_contract(source, names, schema=schema, profile=profile is not False, timeout=timeout)
    for gap in (*found.gaps, *found.cautions):
        warnings.warn(gap, stacklevel=2)
    return found.document
