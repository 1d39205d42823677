from pathlib import Path

import click

from studio.cli import options
from studio.cli.terminal import emit, is_interactive, run_job, say
from studio.contract import Contract
from studio.contract.proposal_mark import is_proposal
from studio.contract.variables import AllowedVariables
from studio.diff.comparison import readable_contract
from studio.document import Document
from studio.errors import ConnectionFailed, StudioError
from studio.formats.negotiation_notes import negotiation_markdown
from studio.negotiation.evidence import Evidence, gather, local_source
from studio.negotiation.proposal_search import Side, named_proposals, nearby_proposals
from studio.negotiation.session import Negotiation
from studio.sources import Job, source_of_server
from studio.sources.connect import optional_source
from studio.verification import Options


@click.command("negotiate")
@click.argument("path", metavar="CONTRACT", type=options.PATH)
@click.argument("proposals", nargs=-1, metavar="PROPOSAL...")
@options.db
@click.option("--server", metavar="NAME", help="For the summary: one of the contract's servers.")
@options.schema
@options.variables
@click.option("--time-column", metavar="NAME", help="For the summary: the column that gives a row its day.")
@click.option("--run-sql", is_flag=True, help="For the summary: run the proposals' SQL, which you have read.")
@click.option("--summary", is_flag=True, help="Print the Markdown summary, as without a terminal.")
def command(
    path: Path,
    proposals: tuple[str, ...],
    db: str | None,
    server: str | None,
    schema: str | None,
    variables: dict[str, str],
    time_column: str | None,
    run_sql: bool,
    summary: bool,
) -> None:
    """A PROPOSAL is a file, a folder, a git ref or REF:FILE. Default: those in `proposals` beside the contract."""

    document = Document.load(path)
    if is_proposal(document):
        raise StudioError(f"{path} is a proposal. Name the producer's contract first, and the proposal after it.")
    contract = readable_contract(document, "contract")
    sides = named_proposals(contract, proposals) if proposals else nearby_proposals(contract)
    if not sides:
        raise StudioError(f"There is no proposal for {contract.name} near it. Name a file or a git ref.")
    settings = Options(schema, variables=AllowedVariables(variables))
    if is_interactive() and not (summary or server or time_column or run_sql):
        _open_screen(path, db, settings, sides, named=bool(proposals))
    else:
        emit(run_job(lambda job: _summary(contract, sides, db, server, settings, time_column, run_sql, job)))


def _open_screen(path: Path, db: str | None, settings: Options, sides: list[Side], named: bool) -> None:
    from studio.tui.app import StudioApp

    StudioApp(
        path, db, options=settings, then=("negotiation.actions.negotiate_at_start", sides, named)
    ).run_in_terminal()


def _summary(
    contract: Contract,
    sides: list[Side],
    db: str | None,
    server: str | None,
    settings: Options,
    time_column: str | None,
    run_sql: bool,
    job: Job,
) -> str:

    negotiation, evidence = Negotiation(contract, sides), Evidence(contract)
    for line in negotiation.lines:
        if line.ask and not line.ask.problem and negotiation.unread_sql(line.ask.rule):
            if run_sql:
                negotiation.trust(line.ask.rule)
            else:
                say(
                    f"Not run: {line.consumer}'s SQL for “{negotiation.name(line.term)}”. Read it, then pass --run-sql."
                )
    named = source_of_server(contract, server, settings.variables) if server and not db else optional_source(db or None)
    source = named or local_source(contract, settings.variables)
    negotiation.time_columns = columns = {
        t.physical_name: c.physical_name for t in contract.tables if time_column and (c := t.column(time_column))
    }
    if time_column and not columns:
        raise StudioError(f"{contract.name} has no column `{time_column}`.")
    rules = [rule for line in negotiation.lines for rule in negotiation.rules_to_measure(line.term)]
    if source is None:
        say("No database was read. To see what the data did, pass --db, or --server for one that the contract names.")
    elif rules:
        try:
            for more in gather(contract, rules, source, settings, columns, job):
                evidence = evidence.joined(more)
        except ConnectionFailed as error:
            if named:
                raise
            say(f"No database was read. {error}")
    return negotiation_markdown(negotiation, evidence)
