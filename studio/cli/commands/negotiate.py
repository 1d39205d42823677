import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from studio.cli import options
from studio.cli.terminal import emit, is_interactive, run_job, say
from studio.contract import Contract
from studio.document import Document
from studio.errors import ConnectionFailed, StudioError
from studio.sources import Job, source_of_server

if TYPE_CHECKING:
    from studio.compare.finding_proposals import Side
    from studio.tui.app import StudioApp


@click.command("negotiate")
@click.argument("path", metavar="CONTRACT", type=options.PATH)
@click.argument("proposals", nargs=-1, metavar="PROPOSAL...")
@options.db
@click.option("--server", metavar="NAME", help="For the summary: one of the contract's servers.")
@options.schema
@click.option("--time-column", metavar="NAME", help="For the summary: the column that gives a row its day.")
@click.option("--run-sql", is_flag=True, help="For the summary: run the proposals' SQL, which you have read.")
@click.option("--summary", is_flag=True, help="Print the Markdown summary, as without a terminal.")
def command(
    path: Path,
    proposals: tuple[str, ...],
    db: str | None,
    server: str | None,
    schema: str | None,
    time_column: str | None,
    run_sql: bool,
    summary: bool,
) -> None:
    """Put proposals beside a contract and beside what its data did.

    A PROPOSAL is a file, a folder, a git ref or REF:FILE. Default: those in `proposals` beside the contract.
    """
    from studio.compare.comparison import readable_contract
    from studio.compare.finding_proposals import named_proposals, nearby_proposals
    from studio.contract.proposal_mark import is_proposal

    document = Document.load(path)
    if is_proposal(document):
        raise StudioError(f"{path} is a proposal. Name the producer's contract first, and the proposal after it.")
    contract = readable_contract(document, "contract")
    sides = named_proposals(contract, proposals) if proposals else nearby_proposals(contract)
    if not sides:
        raise StudioError(f"There is no proposal for {contract.name} near it. Name a file or a git ref.")
    if is_interactive() and not (summary or server or time_column or run_sql):
        _open_screen(path, db, schema, sides, named=bool(proposals))
    else:
        emit(run_job(lambda job: _summary(contract, sides, db, server, schema, time_column, run_sql, job)))


def _open_screen(path: Path, db: str | None, schema: str | None, sides: "list[Side]", named: bool) -> None:
    from dataclasses import replace

    from studio.tui import run_app
    from studio.tui.actions.negotiating import open_named, open_negotiation

    def negotiate(app: "StudioApp") -> None:
        app.workspace.options = replace(app.workspace.options, schema=schema)
        (open_named if named else open_negotiation)(app, app.need_contract(), sides)

    run_app(path, db, then=negotiate)


def _summary(
    contract: Contract,
    sides: "list[Side]",
    db: str | None,
    server: str | None,
    schema: str | None,
    time_column: str | None,
    run_sql: bool,
    job: Job,
) -> str:
    from studio.compare.evidence import Evidence, gather, local_source
    from studio.compare.negotiation import Negotiation
    from studio.formats.negotiation_notes import negotiation_markdown
    from studio.verify import Options

    negotiation, evidence = Negotiation(contract, sides), Evidence(contract)
    for line in negotiation.lines:
        if line.ask and not line.ask.problem and negotiation.unread_sql(line.ask.rule):
            if run_sql:
                negotiation.trust(line.ask.rule)
            else:
                say(
                    f"Not run: {line.consumer}'s SQL for “{negotiation.name(line.term)}”. Read it, then pass --run-sql."
                )
    named = source_of_server(contract, server, os.environ) if server and not db else options.optional_source(db)
    source = named or local_source(contract, os.environ)
    rules = [rule for line in negotiation.lines for rule in negotiation.rules_to_measure(line.term)]
    columns = {
        t.physical_name: c.physical_name for t in contract.tables if time_column and (c := t.column(time_column))
    }
    if time_column and not columns:
        raise StudioError(f"{contract.name} has no column `{time_column}`.")
    if source is None:
        say("No database was read. To see what the data did, pass --db, or --server for one that the contract names.")
    elif rules:
        try:
            for more in gather(contract, rules, source, Options(schema), columns, job):
                evidence = evidence.joined(more)
        except ConnectionFailed as error:
            if named:
                raise
            say(f"No database was read. {error}")
    return negotiation_markdown(negotiation, evidence)
