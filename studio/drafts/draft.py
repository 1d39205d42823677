"""Drafts a contract with suggested rules from the tables of a database."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from studio.contract import Contract
from studio.contract.wording import did_you_mean
from studio.contract.write.add_drop import write_rules
from studio.contract.write.placement import plain_name
from studio.document import Document
from studio.drafts.new_contract import contract_outline
from studio.drafts.scan_cost import stop_if_costly
from studio.drafts.suggestion import Draft, as_written
from studio.drafts.survey import Survey
from studio.errors import StudioError
from studio.sources import Job, Source, TableEntry, TableInfo, match_name
from studio.sources.saved_connections import remember_login


def draft_contract(
    source: Source,
    names: Sequence[str] = (),
    *,
    schema: str | None = None,
    folder: Path = Path(),
    profile: bool = True,
    ask_first: bool = False,
    timeout: float | None = None,
    job: Job | None = None,
    so_far: Callable[[Draft], None] | None = None,
) -> Draft:
    """Draft the named tables, or the whole schema, as a contract that is to be saved in `folder`.

    `so_far` gets the catalog's draft at once, and fuller ones while the rows are read. With `ask_first`, a very
    large or billed scan raises CostlyScan instead.
    """
    with ExitStack() as stack:
        session = stack.enter_context(source.session(job, schema=schema, timeout=timeout))
        listing = session.tables()
        remember_login(source)
        entries = _choose_tables(listing, session.schema, names)
        if profile and ask_first:
            stop_if_costly(source, entries)
        if (schema := entries[0].schema) != session.schema:
            # The rules' bare table names must resolve in the tables' own schema. A pool may have just one connection.
            stack.close()
            session = stack.enter_context(source.session(job, schema=schema, timeout=timeout))
        name = _contract_name(source, entries, listing)
        id_ = "-".join(plain_name(part).lower() for part in dict.fromkeys((source.label, schema, name)))
        server = source.server_entry(schema, folder)

        def written(tables: list[TableInfo], survey: Survey) -> Draft:
            data, suggestions = contract_outline(name, id_, server, tables, survey.learned), survey.suggestions
            write_rules(data, [as_written(each) for each in suggestions if each.checked])
            document = Document.from_data(data, folder / f"{plain_name(name)}.odcs.yaml")
            evidence = dict(survey.evidence)
            return Draft(document, suggestions, survey.all_notes, evidence, tuple(survey.gaps), tuple(survey.cautions))

        def drafted() -> Draft:
            described = session.describe(entries[0].schema, [entry.name for entry in entries])
            tables = [described.get(entry.name) or TableInfo(entry, ()) for entry in entries]
            survey = Survey(session, tables, Contract(Document(""), {"servers": [server]}, ()).dialect)
            due = 0.0
            for _ in chain([None], survey.read_rows(listing)) if profile else ():
                if so_far and (start := time.monotonic()) >= due:
                    so_far(written(tables, survey))
                    # Writing a large contract again and again must not take over from reading the rows.
                    due = start + 5 * (time.monotonic() - start)
            return written(tables, survey)

        return session.consistently(drafted)


def _contract_name(source: Source, entries: Sequence[TableEntry], listing: Sequence[TableEntry]) -> str:
    schema = entries[0].schema
    if 1 < len(entries) == sum(entry.schema == schema for entry in listing):
        return source.label if schema in ("public", "main") else schema
    names = [entry.name for entry in entries]
    return "_".join(names) if len(names) <= 3 else f"{names[0]}_and_others"


def _choose_tables(listing: Sequence[TableEntry], schema: str, names: Sequence[str]) -> list[TableEntry]:
    own = {entry.name: entry for entry in listing if entry.schema == schema}
    known = {f"{entry.schema}.{entry.name}": entry for entry in listing} | own
    entries = [] if names else list(own.values())
    for name in names:
        if (match := match_name(name, known)) is None:
            raise StudioError(f"The schema {schema} has no table `{name}`.{did_you_mean(name, known)}")
        entries.append(known[match])
    if not entries:
        others = ", ".join(sorted({entry.schema for entry in listing}))
        advice = f"Choose another with --schema: {others}." if others else "Load some data, or choose another database."
        raise StudioError(f"The schema {schema} has no tables. {advice}")
    if len({entry.schema for entry in entries}) > 1:
        raise StudioError("A contract holds tables of one schema. Draft each schema on its own.")
    return list(dict.fromkeys(entries))
