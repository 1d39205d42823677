import os
from collections.abc import Iterable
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
    items = [given] if isinstance(given, Document | str | os.PathLike) else list(given)
    documents = [item for item in items if isinstance(item, Document)]
    paths = [item for item in items if not isinstance(item, Document)]
    documents += map(load, find_contracts(paths))
    if not documents:
        raise StudioError(f"There are no contracts in {', '.join(map(str, paths))}. Start one with `studio draft`.")
    return documents


def lint(contracts: Loadable | Iterable[Loadable], json_schema: str | os.PathLike[str] | None = None) -> list[Problem]:
    """The problems of one contract or several, against the standard and any house schema."""
    house = Path(json_schema) if json_schema else None
    return [problem for document in load_all(contracts) for problem in lint_document(document, house)]
