import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from studio.contract.discovery import LeftOut, find_contracts, linked_folders
from studio.contract.variables import AllowedVariables
from studio.diff.comparison import Diff, compare_documents, compare_folders
from studio.document import Document
from studio.errors import StudioError
from studio.git.repository import Repository
from studio.git.stored_contracts import contracts_at, earlier_version
from studio.job import Job

Comparable = Document | str | os.PathLike[str]


def compare(
    old: Comparable,
    new: Comparable | None = None,
    db: Any = None,
    *,
    against: str | None = None,
    schema: str | None = None,
    variables: Mapping[str, object] | None = None,
    job: Job | None = None,
    left_out: LeftOut | None = None,
) -> Diff:
    """The changes between two contracts or folders, or between one and its state at the git ref `against`.

    With `db`, a new or tightened rule that today's data fails is a major change.
    """
    if (new is None) == (against is None):
        raise StudioError("Name an old and a new contract, or one contract and a git ref to compare it against.")
    diff = _against(old, against or "", left_out) if new is None else _between(old, new, left_out)
    if db is None:
        return diff
    from studio.diff.failing_data import try_all_on_data

    return try_all_on_data(diff, db, schema, AllowedVariables(variables), job)


def _between(old: Comparable, new: Comparable, left_out: LeftOut | None) -> Diff:
    folders = [Path(side) for side in (old, new) if not isinstance(side, Document) and Path(side).is_dir()]
    if not folders:
        return compare_documents(_document(old), _document(new))
    if len(folders) == 1:
        raise StudioError(f"{folders[0]} is a folder. Compare it with another folder, or a file with a file.")
    return _some(compare_folders(*(_contracts_in(folder, left_out) for folder in folders)), folders[1])


def _against(given: Comparable, ref: str, left_out: LeftOut | None) -> Diff:
    path = given.path if isinstance(given, Document) else Path(given)
    if path is None:
        raise StudioError("This document has no file, so git knows no earlier version of it.")
    repository = Repository.around(path)
    commit = repository.commit_of(ref)
    if isinstance(given, Document) or path.is_file():
        document = _document(given)
        return compare_documents(earlier_version(repository, commit, document), document)
    if deleted := None if path.exists() else repository.document(commit, path):
        return compare_documents(deleted, None)
    now = _contracts_in(path, left_out) if path.exists() else {}
    before = contracts_at(repository, commit, path)
    # Git lists a link, not what it leads to, and a contract that seemed new would hide its changes.
    for link in linked_folders(path) if now else ():
        prefix = link.relative_to(path).as_posix()
        if any(name.startswith(f"{prefix}/") for name in now):
            before |= {f"{prefix}/{name}": each for name, each in contracts_at(repository, commit, link).items()}
    for name in now.keys() - before.keys():
        if (path / name).is_symlink() and (earlier := repository.document(commit, path / name)):
            before[name] = earlier
    return _some(compare_folders(before, now), path)


def _document(given: Comparable) -> Document:
    return given if isinstance(given, Document) else Document.load(given)


def _contracts_in(folder: Path, left_out: LeftOut | None) -> dict[str, Document]:
    files = find_contracts([folder], left_out=left_out)
    return {file.relative_to(folder).as_posix(): Document.load(file) for file in files}


def _some(diff: Diff, path: Path) -> Diff:
    """A mistyped path must not pass a check."""
    if not diff.compared:
        raise StudioError(f"There are no contracts in {path}, before or now.")
    return diff
