from pathlib import Path

import click

from studio.cli import options
from studio.cli.terminal import emit, is_interactive, run_job, say
from studio.demo import prepare_demo
from studio.formats.reports import render_report
from studio.locations import data_folder
from studio.sources import Source, open_source


@click.command("demo")
@click.option("--dir", "folder", type=options.PATH, metavar="DIR", help="Where to keep the demo's files.")
@click.option("--db", metavar="URL", help="Build it in a new schema `dairy` of this PostgreSQL database.")
def command(folder: Path | None, db: str | None) -> None:
    folder = folder or data_folder() / ("demo-postgres" if db else "demo")
    say(f"Setting up the demo in {folder}")
    source = prepare_demo(folder, open_source(db) if db else None)
    if is_interactive():
        from studio.tui.app import StudioApp

        StudioApp(folder, source, demo=True).run_in_terminal()
    else:
        _print_tour(folder, source)


def _print_tour(folder: Path, source: Source) -> None:
    from studio.api.verifications import verify
    from studio.drafts.draft import draft_contract

    draft = run_job(lambda job: draft_contract(source, ["retailers"], folder=folder, job=job))
    emit(f"# A draft of the table `retailers`\n\n{draft.document.text}\n")
    contracts = sorted(folder.glob("*.odcs.yaml"))
    if contracts:
        report = run_job(lambda job: verify(contracts, source, job=job))
        emit(f"# Verifying the contracts in {folder}\n\n{render_report(report, 'text')}\n")
    emit("The failures are planted in the sample data. Run `studio demo` in a terminal to explore them.\n")
    proposal = folder / "proposals" / "orders.finance.odcs.yaml"
    emit(f"Finance proposes tighter terms: `studio negotiate {folder / 'orders.odcs.yaml'} {proposal}`\n")
