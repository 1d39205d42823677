"""Where a relationship points: in its own contract, another file, another contract of the run, or the database."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from studio.contract import Contract, Table
from studio.contract import measures as m
from studio.contract.read.reader import read_outline
from studio.contract.read.relationships import field_named
from studio.document import Document
from studio.errors import StudioError
from studio.verification.options import Options

Files = Mapping[str, Contract | str]  # those that references name: each one's contract, or why it cannot be read


class ParentPlaces(NamedTuple):
    # To try in order: a schema, or None for the run's own, and a table's physical name.
    places: tuple[tuple[str | None, str], ...]
    columns: tuple[m.Field, ...]


def parent_files(measures: Iterable[m.Orphans], contract: Contract, options: Options) -> Files:
    files: dict[str, Contract | str] = {}
    for file in {measure.parent_file for measure in measures if measure.parent_file}:
        try:
            if found := _contract_in(file, contract, options):
                files[file] = found
        except StudioError as error:
            files[file] = str(error)
    return files


def parent_target(measure: m.Orphans, contract: Contract, files: Files, options: Options) -> ParentPlaces | str:
    """Or why there is none."""
    if (name := measure.parent_schema) and any(
        (table := each.table(name)) and table.column(measure.parent) for each in options.neighbours
    ):
        # In `accounts.address.street`, the first name is not a schema after all.
        inner = tuple((key.column, *key.steps) for key in measure.parent_fields)
        measure = m.Orphans(measure.fields, name, (measure.parent,) * len(inner), None, measure.parent_file, inner)
    as_written = ParentPlaces(((measure.parent_schema, measure.parent),), measure.parent_fields)
    if measure.parent_schema or (not measure.parent_file and contract.table(measure.parent)):
        return as_written
    if isinstance(named := files.get(measure.parent_file or ""), str):
        return named
    if named and not named.table(measure.parent):
        return f"{measure.parent_file} has no table `{measure.parent}` for this relationship to point to."
    candidates = [named] if named else options.neighbours
    owners = [(each, table) for each in candidates if (table := each.table(measure.parent))]
    if len({table.physical_name for _, table in owners}) > 1:
        names = " and ".join(sorted({each.name for each, _ in owners}))
        return f"`{measure.parent}` is a different table in {names}. Name the file, as in `a.odcs.yaml#table.column`."
    return _in_contract(measure, *owners[0], contract, options) if owners else as_written


def _contract_in(file: str, contract: Contract, options: Options) -> Contract | None:
    """An address is never fetched: it can only be the name of a file in this run."""
    own = contract.document.path
    if own and "://" not in file and (path := own.parent / file).suffix in (".yaml", ".yml") and path.is_file():
        opened = (
            each for each in options.neighbours if each.document.path and each.document.path.resolve() == path.resolve()
        )
        return next(opened, None) or read_outline(Document.load(path))
    name = PurePosixPath(file).name
    return next((each for each in options.neighbours if each.document.path and each.document.path.name == name), None)


def _in_contract(measure: m.Orphans, owner: Contract, table: Table, own: Contract, options: Options) -> ParentPlaces:
    columns = tuple(field_named(table, (key.column, *filter(None, key.steps))) for key in measure.parent_fields)
    theirs, ours = ({str(s["schema"]) for s in each.servers if s.get("schema")} for each in (owner, own))
    redirected = any(owner.table(name) is table for name in options.tables)
    schemas = [*theirs] if len(theirs) == 1 and theirs != ours and not redirected else []
    with suppress(StudioError):  # an unset variable is that relationship's error, later
        schemas = list(map(options.server_setting, schemas))
    # A schema that the user names comes before the one that the other contract does. A message quotes the last, so
    # that is never a value of the environment.
    order = (None, *schemas, None) if options.schema else (*schemas, None)
    return ParentPlaces(tuple((schema, table.physical_name) for schema in order), columns)
