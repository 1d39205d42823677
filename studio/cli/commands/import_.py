import sys
from pathlib import Path

import click

from studio.cli import options
from studio.cli.terminal import emit, refuse_to_replace, run_job, say
from studio.formats.account import is_exact, report_lines, summary
from studio.formats.exports.run import destinations, is_folder
from studio.formats.imports.run import import_path
from studio.sources.connect import optional_source


@click.command("import")
@click.argument("file", type=options.PATH)
@click.option("--db", metavar="SOURCE", help="A database to take missing types from. Default: STUDIO_DB.")
@options.schema
@click.option("-o", "--output", type=options.PATH, metavar="PATH", help="A file, or a folder for several contracts.")
@options.force
@click.option("--strict", is_flag=True, help="Exit 1 unless every check is carried over exactly.")
def command(file: Path, db: str | None, schema: str | None, output: Path | None, force: bool, strict: bool) -> None:
    """Each check is carried over exactly, or listed with its line and the reason."""
    source = optional_source(db or None)
    folder = Path() if output is None else output if is_folder(output) else output.parent
    imported = run_job(lambda job: import_path(file, source, schema=schema, folder=folder, job=job))
    if output is None:
        emit("---\n".join(imported.files.values()))
        if len(imported.files) > 1:
            say("A contract holds one database schema, so these are several. Pass -o FOLDER for a file of each.")
    else:
        texts = destinations(imported.files, output, file)
        for path in texts:
            refuse_to_replace(path, force)
        for path, text in texts.items():
            emit(text, path)
    say("\n".join([*report_lines(imported.entries), summary(imported.entries, "check")]))
    sys.exit(int(strict and not is_exact(imported.entries)))
