"""From tables in a database to a contract with suggested rules."""

from collections.abc import Sequence
from pathlib import Path

from studio.contract import Rule
from studio.contract.editing import write_rules
from studio.contract.quality import did_you_mean
from studio.contract.spelling import plain_name
from studio.document import Document
from studio.draft.outline import contract_outline
from studio.draft.profile import profile_table
from studio.draft.suggesters import FROM_PROFILE, declared
from studio.draft.suggestion import Draft, Suggestion
from studio.errors import QueryFailed, StudioError
from studio.sources import Constraints, Job, Session, Source, TableInfo, match_name


def draft_contract(
    source: Source,
    names: Sequence[str] = (),
    *,
    schema: str | None = None,
    folder: Path = Path(),
    profile: bool = True,
    job: Job | None = None,
) -> Draft:
    """Draft the named tables, or the whole schema, as a contract that is to be saved in `folder`."""
    suggestions: dict[Rule, Suggestion] = {}
    notes = []
    with source.session(job, schema=schema) as session:
        tables = find_tables(session, names)
        schema = tables[0].entry.schema
        constraints = session.constraints(schema, [table.name for table in tables])
        for done, table in enumerate(tables):
            session.job.progress(f"Profiling {table.name}", done, len(tables))
            found = list(declared(table, constraints.get(table.name, Constraints())))
            try:
                rows = profile_table(session, table) if profile else None
                found += [each for suggester in FROM_PROFILE if rows for each in suggester(rows)]
            except QueryFailed as failure:
                notes.append(f"{table.name} was drafted from the catalog alone. {failure}")
            for suggestion in found:
                suggestions.setdefault(suggestion.rule, suggestion)
    name = tables[0].name if len(tables) == 1 else source.label if schema in ("public", "main") else schema
    id_ = "-".join(plain_name(part).lower() for part in dict.fromkeys((source.label, schema, name)))
    data = contract_outline(name, id_, source.server_entry(schema, folder), tables)
    write_rules(data, [rule for rule, suggestion in suggestions.items() if suggestion.checked])
    document = Document.from_data(data, folder / f"{plain_name(name)}.odcs.yaml")
    return Draft(document, tuple(suggestions.values()), tuple(notes))


def find_tables(session: Session, names: Sequence[str]) -> list[TableInfo]:
    listing = session.tables()
    own = {entry.name: entry for entry in listing if entry.schema == session.schema}
    known = {f"{entry.schema}.{entry.name}": entry for entry in listing} | own
    entries = [] if names else list(own.values())
    for name in names:
        if (match := match_name(name, known)) is None:
            raise StudioError(f"The schema {session.schema} has no table `{name}`.{did_you_mean(name, known)}")
        entries.append(known[match])
    if not entries:
        others = ", ".join(sorted({entry.schema for entry in listing}))
        advice = f"Choose another with --schema: {others}." if others else "Load some data, or choose another database."
        raise StudioError(f"The schema {session.schema} has no tables. {advice}")
    if len({entry.schema for entry in entries}) > 1:
        raise StudioError("A contract holds tables of one schema. Draft each schema on its own.")
    described = session.describe(entries[0].schema, [entry.name for entry in entries])
    return [described.get(entry.name) or TableInfo(entry, ()) for entry in dict.fromkeys(entries)]
