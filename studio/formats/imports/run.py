"""Runs an import: detects the format, reads the files, gets types from the database, and builds the contracts."""

from dataclasses import dataclass
from pathlib import Path

from studio.contract.discovery import FileKind, recognise
from studio.contract.sql_names import unique_name
from studio.contract.write.placement import plain_name
from studio.document import Document
from studio.errors import StudioError
from studio.formats.account import AccountEntry
from studio.formats.dbt import importer as dbt
from studio.formats.imports.contract_builder import build
from studio.formats.imports.outline import FoundSchemas, Outline
from studio.formats.soda import importer as soda
from studio.sources import Job, Session, Source, match_name

_SODA = (FileKind.SODA_CONTRACT_V3, FileKind.SODA_CONTRACT_V4, FileKind.SODACL)
_INSTEAD = {
    FileKind.CONTRACT: "Open it with `studio`.",
    FileKind.SODA_DATA_SOURCE: "It holds no checks; pass it as --db.",
}


@dataclass(frozen=True)
class Imported:
    documents: tuple[Document, ...]  # one for each database schema
    entries: tuple[AccountEntry, ...]

    @property
    def files(self) -> dict[str, str]:
        return {document.path.name: document.text for document in self.documents if document.path}


def import_path(
    path: Path,
    source: Source | None = None,
    *,
    schema: str | None = None,
    folder: Path = Path(),
    job: Job | None = None,
) -> Imported:
    """Converts a dbt or Soda file, or a dbt project, to contracts that are to be saved in `folder`."""
    found = _read(path, source.dialect.name if source else None)
    outlines = [outline for outline in found.outlines.values() if outline.tables]
    if not outlines:
        raise StudioError("\n".join([f"{path} names no table to import.", *map(str, found.notes)]))
    for outline in outlines:
        outline.declare_parent_keys()
    if source:
        with source.session(job, schema=schema) as session:
            for outline in outlines:
                used = _fill_types(outline, session, found, schema if len(outlines) == 1 else None)
                outline.server = source.server_entry(used, folder)
    taken: set[str] = set()
    documents = []
    for outline in outlines:
        outline.name = unique_name(outline.name, taken)
        documents.append(build(outline, folder / f"{plain_name(outline.name)}.odcs.yaml"))
    return Imported(tuple(documents), (*(check.entry for each in outlines for check in each.checks), *found.notes))


def _read(path: Path, dialect: str | None) -> FoundSchemas:
    if not path.exists():
        raise StudioError(f"There is no file or folder {path}.")
    if path.is_dir() or path.name == "dbt_project.yml":
        return dbt.read_folder(path if path.is_dir() else path.parent, dialect)
    document = Document.load(path).require_valid_yaml()
    kind = recognise(document.data)
    if kind is FileKind.DBT:
        return dbt.read_file(document, dialect)
    if kind in _SODA:
        return soda.read_file(document, dialect)
    message = f"This is {kind}. {_INSTEAD[kind]}" if kind in _INSTEAD else "This is neither dbt YAML nor a Soda file."
    if kind is FileKind.UNKNOWN and isinstance(document.data, dict) and document.data.keys() & {"columns", "checks"}:
        message = "This looks like a Soda contract, but it has no `dataset`."
    raise StudioError(f"{path}:{document.position(()).line}: {message}")


def _fill_types(outline: Outline, session: Session, found: FoundSchemas, named: str | None) -> str:
    """Fills in missing column types from the database. Returns the schema that was searched."""
    schemas = [named or outline.schema or session.schema]
    if outline.schema_is_suffix:
        schemas.insert(0, f"{session.schema}_{outline.schema}")
    for schema in schemas:
        if described := session.describe(schema, list(outline.tables)):
            break
    for table in outline.tables.values():
        if (actual := described.get(match_name(table.name, described) or table.name)) is None:
            found.note(table.place, table.name, f"The database has no table {schema}.{table.name} to take types from.")
            continue
        table.settings = {"physicalType": actual.entry.kind, **table.settings}
        for name, settings in table.columns.items():
            if (column := actual.column(name)) is None:
                found.note(table.place, f"{table.name}.{name}", "The table has no such column.")
            elif not settings.get("physicalType"):
                types = {"logicalType": column.type.logical or "string", "physicalType": column.physical_type}
                table.columns[name] = types | settings | types
    return schema
