from pathlib import Path

import click

from studio.cli import options
from studio.cli.terminal import emit, refuse_to_replace, run_job, say


@click.command("draft")
@click.argument("tables", nargs=-1, metavar="[TABLE]...")
@options.db
@options.schema
@options.output
@options.force
@click.option("--no-profile", is_flag=True, help="Use the catalog alone and read no rows.")
def command(
    tables: tuple[str, ...], db: str | None, schema: str | None, output: Path | None, force: bool, no_profile: bool
) -> None:
    """Draft a contract from tables, or from a whole schema."""
    from studio.draft.drafting import draft_contract

    refuse_to_replace(output, force)
    source, folder = options.required_source(db), output.parent if output else Path()
    draft = run_job(
        lambda job: draft_contract(source, tables, schema=schema, folder=folder, profile=not no_profile, job=job)
    )
    emit(draft.document.text, output)
    for note in draft.notes:
        say(note)
