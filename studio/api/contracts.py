import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from studio.contract.discovery import find_contracts
from studio.document import Document
from studio.errors import StudioError
from studio.lint import Problem
from studio.lint import lint as lint_document

Loadable = Document | str | os.PathLike[str]


def load(path: str | os.PathLike[str]) -> Document:
    """Open a contract. Nothing is connected to or run."""
    return Document.load(path)


def load_all(given: Loadable | Iterable[Loadable]) -> list[Document]:
    """Documents, files, and the contracts in folders."""
    return [each if isinstance(each, Document) else load(each) for each in _found(given)]


def load_each(given: Loadable | Iterable[Loadable]) -> Iterator[Document | Problem]:
    """One at a time. A file that cannot be read is a problem of that file, and hides nothing of the others."""
    for each in _found(given, proposals=True):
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
    from studio.lint.fixing import fix_all

    return fix_all(contract if isinstance(contract, Document) else load(contract)).document


def _found(given: Loadable | Iterable[Loadable], *, proposals: bool = False) -> list[Document | Path]:
    items = [given] if isinstance(given, Document | str | os.PathLike) else list(given)
    paths = [item for item in items if not isinstance(item, Document)]
    found: list[Document | Path] = [
        *(item for item in items if isinstance(item, Document)),
        *find_contracts(paths, proposals=proposals),
    ]
    if not found:
        raise StudioError(f"There are no contracts in {', '.join(map(str, paths))}. Start one with `studio draft`.")
    return found
