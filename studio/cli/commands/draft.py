import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

import click

from studio.cli import options
from studio.cli.terminal import emit, refuse_to_replace, run_job, say
from studio.contract import labels, read_contract, wording
from studio.contract.variables import AllowedVariables
from studio.document import Document
from studio.drafts import Suggestion
from studio.drafts.draft import draft_contract
from studio.drafts.drift import Drift, Edit, find_drift, updated
from studio.drafts.scan_cost import CostlyScan
from studio.errors import StudioError
from studio.sources import Source
from studio.sources.connect import choose_source, optional_source

T = TypeVar("T")
_MOST_LISTED = 20


@click.command("draft")
@click.argument("tables", nargs=-1, metavar="[TABLE]...")
@options.db
@options.schema
@options.output
@options.force
@options.timeout
@click.option("--no-profile", is_flag=True, help="Use the catalog alone and read no rows.")
@click.option("--update", type=options.PATH, metavar="FILE", help="Bring this contract in line with the database.")
@click.option("--server", metavar="NAME", help="With --update: one of the contract's servers.")
@click.option("--dry-run", is_flag=True, help="With --update: list the edits and change nothing.")
@click.option("--yes", "-y", is_flag=True, help="Ask nothing: read large or billed tables, and edit the columns.")
def command(
    tables: tuple[str, ...],
    db: str | None,
    schema: str | None,
    output: Path | None,
    force: bool,
    timeout: float | None,
    no_profile: bool,
    update: Path | None,
    server: str | None,
    dry_run: bool,
    yes: bool,
) -> None:
    if update and tables:
        raise click.UsageError("--update works on the contract's own tables. Leave the names out.")
    if not update and (server or dry_run):
        raise click.UsageError("--server and --dry-run go with --update.")
    refuse_to_replace(output, force)

    def run(work: Callable[..., T], source: Source) -> T:
        """The job stops before a costly scan, so that the question is asked here and with no session open."""
        try:
            return run_job(lambda job: work(schema=schema, profile=not no_profile, ask_first=not yes, job=job))
        except CostlyScan as scan:
            profile = _agrees_to_scan(source, str(scan))
            return run_job(lambda job: work(schema=schema, profile=profile, job=job))

    if update:
        document = Document.load(update)
        contract = read_contract(document)
        source = choose_source(contract, db, server, AllowedVariables())
        drift = run(partial(find_drift, contract, source, timeout=timeout), source)
        _update(document, drift, output, dry_run, ask=_can_ask() and not yes and not dry_run)
        return
    if (named := optional_source(db or None)) is None:
        raise StudioError("Name a database with --db, such as --db postgresql://user@host/database.")
    folder = output.parent if output else Path()
    draft = run(partial(draft_contract, named, tables, folder=folder, timeout=timeout), named)
    if draft.gaps and output and output.exists():
        advice = f"{output} was not replaced by a draft that lacks these. Write to a new file, or pass --no-profile."
        raise StudioError(" ".join([*draft.gaps, advice]))
    emit(draft.document.text, output)
    _report(draft.suggestions, draft.notes)


def _update(document: Document, drift: Drift, output: Path | None, dry_run: bool, ask: bool) -> None:
    edits = list(_taken(drift.edits, ask))
    new = updated(document, edits)
    if dry_run and edits:
        say(f"{wording.count(len(edits), 'edit')} to make. Nothing was written.")
    elif output and not dry_run:
        emit(new.text, output)
    elif edits:
        new.save()
        say(f"Made {wording.count(len(edits), 'edit')} in {document.path}.")
    else:
        say(f"{document.path} is unchanged." if drift.edits else f"The columns of {document.path} match the database.")
    if note := drift.unenforced_note:
        say(note)
    others = drift.others(new)
    if offers := [each for each in others if not each.finding]:
        say(f"{wording.count(len(offers), 'more rule')} could be kept. To choose, open the contract and press D.")
        for each in offers[:_MOST_LISTED]:
            say(f"  [ ] {labels.subject(each.rule)}  {labels.describe(each.rule)}")
    _report(others, drift.draft.notes)


def _taken(edits: Iterable[Edit], ask: bool) -> Iterator[Edit]:
    for edit in edits:
        if edit.optional and not ask:
            say(f"{'kept':<8}{edit.subject}: {edit.message}. To drop it, update in a terminal or press D in the app.")
            continue
        say(str(edit))
        if not ask or click.confirm("  Make this edit?", default=not edit.optional, err=True):
            yield edit
        else:
            yield from _taken(edit.otherwise, ask)


def _report(suggestions: Iterable[Suggestion], notes: Iterable[str]) -> None:
    if findings := [each for each in suggestions if each.finding]:
        say(f"{wording.count(len(findings), 'finding')} in the data:")
    for each in findings:
        left_out = "" if each.checked else f" Left out: {labels.describe(each.rule)}"
        say(f"  {'near miss' if each.source != 'history' else 'history':<11}{each}{left_out}")
    if undecided := sum(not each.checked for each in findings):
        say(
            f"Nothing checks for {undecided} of these yet. Mend the data and draft again, or open the contract in the "
            "app and press D to keep each strict rule or a tolerance."
        )
    for note in notes:
        say(note)


def _agrees_to_scan(source: Source, warning: str) -> bool:
    if _can_ask():
        say(warning)
        return click.confirm("Read the rows? No drafts from the catalog alone.", default=not source.billed, err=True)
    if source.billed:
        raise StudioError(f"{warning} Pass --yes to read the rows, or --no-profile to use the catalog alone.")
    say(f"{warning} Pass --no-profile to use the catalog alone.")
    return True


def _can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()
