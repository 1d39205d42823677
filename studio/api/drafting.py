from collections.abc import Sequence
from typing import Any

from studio.document import Document
from studio.draft.drafting import draft_contract
from studio.sources import open_source


def draft(db: Any, tables: Sequence[str] | str = (), *, schema: str | None = None, profile: bool = True) -> Document:
    """A new contract for the tables, or for the whole schema. With `profile=False` no rows are read."""
    names = [tables] if isinstance(tables, str) else tables
    return draft_contract(open_source(db), names, schema=schema, profile=profile).document
