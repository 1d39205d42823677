import json
import sys
from pathlib import Path

import click

from studio.api.contracts import load_each
from studio.cli import NOT_DONE, options
from studio.cli.terminal import emit, say, uses_colour
from studio.contract.versions import PUBLISHED, OdcsVersion, published_version
from studio.contract.wording import count, printable
from studio.document import Document
from studio.errors import StudioError
from studio.linter import Problem
from studio.linter.run import lint


@click.command("lint")
@click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="PATH...")
@click.option("--fix", is_flag=True, help="Make the quick fixes, and say what each did.")
@click.option("--upgrade", metavar="VERSION", help="Rewrite the contracts for a newer ODCS, such as v3.2.0.")
@click.option("--json-schema", type=options.PATH, metavar="FILE", help="A house schema to check as well.")
@click.option("--strict", is_flag=True, help="Exit with 1 on warnings too.")
@options.output_format("text", "json", "github")
def command(
    paths: tuple[Path, ...], fix: bool, upgrade: str | None, json_schema: Path | None, strict: bool, format_: str
) -> None:
    version = published_version(upgrade)
    if upgrade and not version:
        raise click.BadParameter(f"choose from {', '.join(map(str, PUBLISHED[1:]))}", param_hint="--upgrade")
    problems: list[Problem] = []
    fixed: list[dict[str, str]] = []
    files, unfinished = 0, False
    for document in load_each(paths, left_out=options.say_left_out):
        files += 1
        if isinstance(document, Problem):
            problems.append(document)
            continue
        found = lint(document, json_schema)
        if upgrade or (fix and any(problem.fixable for problem in found)):
            from studio.linter.fixes.quick_fixes import refusals

            try:
                edited, notes = _rewritten(document, fix, version)
            except StudioError as error:
                say(f"Error: {document.path}: {error}")
                unfinished = True
            else:
                for note in notes:
                    say(f"{document.path}: fixed: {note}")
                    fixed.append({"file": str(document.path), "message": note})
                found = lint(edited, json_schema)
                for reason in refusals(edited, found) if fix else ():
                    say(f"{document.path}: not fixed: {reason}")
        problems += found
    if format_ == "json":
        result = {
            "problems": [problem.to_json() for problem in problems],
            **({"fixed": fixed} if fix or upgrade else {}),
        }
        emit(json.dumps(result, indent=2, ensure_ascii=False) + "\n")
    else:
        lines = [*map(_annotation if format_ == "github" else _line, problems), _summary(problems, files, fix)]
        emit("".join(f"{line}\n" for line in lines))
    sys.exit(NOT_DONE if unfinished else int(any(strict or problem.level == "error" for problem in problems)))


def _rewritten(document: Document, fix: bool, version: OdcsVersion | None) -> tuple[Document, list[str]]:
    from studio.linter.fixes.edits import Fixed
    from studio.linter.fixes.quick_fixes import fix_all
    from studio.linter.fixes.upgrade import upgrade_contract

    result = fix_all(document) if fix else Fixed(document)
    if version:
        result = result.then(upgrade_contract(result.document, version))
    if result.document.text != document.text:
        result.document.save()
    return result.document, result.summary


def _line(problem: Problem) -> str:
    level = f"{problem.level}:"
    if uses_colour():
        level = click.style(level, fg="red" if problem.level == "error" else "yellow", bold=True)
    place, message = (" ".join(printable(str(text)).splitlines()) for text in (problem.file, problem.message))
    return f"{place}:{problem.line}:{problem.column}: {level} {message} [{problem.code}{', fixable' * problem.fixable}]"


def _annotation(problem: Problem) -> str:
    from studio.formats.reports.github_report import annotation

    return annotation(
        problem.level, problem.message, problem.file, line=problem.line, col=problem.column, title=problem.code
    )


def _summary(problems: list[Problem], files: int, fixed: bool) -> str:
    errors, fixable = sum(p.level == "error" for p in problems), sum(p.fixable for p in problems)
    counts = [count(n, word) for n, word in ((errors, "error"), (len(problems) - errors, "warning")) if n]
    remedy = f" `--fix` mends {fixable:,}." if fixable and not fixed else ""
    return f"{' and '.join(counts) or 'No problems'} in {count(files, 'file')}.{remedy}"
