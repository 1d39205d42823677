import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from studio.contract.discovery import LeftOut, find_contracts
from studio.document import Document
from studio.errors import StudioError
from studio.linter import Problem
from studio.linter.run import lint as lint_document

Loadable = Document | str | os.PathLike[str]


def load(path: str | os.PathLike[str]) -> Document:
    """Open a contract. Nothing is connected to or run."""
    return Document.load(path)


def load_all(given: Loadable | Iterable[Loadable], left_out: LeftOut | None = None) -> list[Document]:
    """Documents, files, and the contracts in folders."""
    return [each if isinstance(each, Document) else load(each) for each in _found(given, False, left_out)]


def load_each(
    given: Loadable | Iterable[Loadable], *, proposals: bool = True, left_out: LeftOut | None = None
) -> Iterator[Document | Problem]:
    """One at a time. A file that cannot be read is a problem of that file, and hides nothing of the others."""
    for each in _found(given, proposals, left_out):
        try:
            yield each if isinstance(each, Document) else load(each)
        except StudioError as error:
            yield Problem(each if isinstance(each, Path) else None, 1, 1, "error", "unreadable", str(error))


def lint(contracts: Loadable | Iterable[Loadable], json_schema: str | os.PathLike[str] | None = None) -> list[Problem]:
    """The problems of one contract or several, against the standard and any house schema."""
    house = Path(json_schema) if json_schema else None
    found = ([each] if isinstance(each, Problem) else lint_document(each, house) for each in load_each(contracts))
    return [problem for problems in found for problem in problems]


def fix(contract: Loadable) -> Document:
    """The contract with every quick fix made that needs no guess. Nothing is saved."""
    from studio.linter.fixes.quick_fixes import fix_all

    return fix_all(contract if isinstance(contract, Document) else load(contract)).document


def _found(given: Loadable | Iterable[Loadable], proposals: bool, left_out: LeftOut | None) -> list[Document | Path]:
    items: list[Any] = list(given) if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else [given]
    paths = [item for item in items if not isinstance(item, Document)]
    for path in paths:
        _refuse_other_things(path)
    files: dict[str, Path] = {}
    notes: list[str] = []
    for file in find_contracts(paths, proposals=proposals, left_out=notes.append):
        files.setdefault(os.path.realpath(file), file)
    found: list[Document | Path] = [*(item for item in items if isinstance(item, Document)), *files.values()]
    if not items:
        raise StudioError("No contract was given.")
    if not found:
        advice = " ".join(notes) or "Start one with `studio draft`."
        raise StudioError(f"There are no contracts in {', '.join(map(str, paths))}. {advice}")
    if left_out:
        for note in notes:
            left_out(note)
    return found


def _refuse_other_things(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise StudioError(f"A {type(path).__name__} is not a contract. Pass a Document, a file or a folder.")
    if os.path.exists(path):
        return
    if "\n" in str(path):
        raise StudioError("This is text, not a path. To use YAML text, pass studio.Document(text).")
    # Not quoted, since it may hold a password.
    if re.match(r"[\w+]{2,}:[/\\]", str(path)):
        raise StudioError("A contract is a file or a folder, and this is a URL. A database goes after --db.")
