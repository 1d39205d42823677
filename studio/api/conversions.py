from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from studio.contract import read_contract
from studio.contract.variables import AllowedVariables
from studio.document import Document
from studio.formats.exports.run import export_contract
from studio.formats.exports.targets import Exported, ExportSettings
from studio.sources import open_source

if TYPE_CHECKING:
    from studio.formats.imports.run import Imported


def import_(path: str | os.PathLike[str], db: Any = None, *, schema: str | None = None) -> Imported:
    """Contracts from dbt or Soda, as `.documents`. `.entries` says what became of each check."""
    from studio.formats.imports.run import import_path

    return import_path(Path(path), None if db is None else open_source(db), schema=schema)


def export(
    contract: Document | str | os.PathLike[str],
    to: str,
    db: Any = None,
    *,
    output: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Exported:
    """The contract in another format, as `.text`. `.entries` says what became of each rule. Nothing is written.

    The keywords are the options of `studio export`. With `output`, dbt's YAML is what that file would become.
    """
    document = contract if isinstance(contract, Document) else Document.load(contract)
    source = None if db is None else open_source(db)
    settings["variables"] = AllowedVariables(settings.get("variables"))
    return export_contract(
        read_contract(document), to, ExportSettings(source, output=Path(output) if output else None, **settings)
    )
