from pathlib import Path, PurePosixPath

from studio.contract.discovery import is_contract_text, is_searched
from studio.contract.proposal_mark import is_proposal
from studio.document import Document
from studio.git.repository import Repository, stored_document


def documents_at(repository: Repository, commit: str, folder: Path) -> dict[str, Document]:
    """Contracts and proposals, by their names within the folder."""
    base = PurePosixPath(repository.name_of(folder))
    files = {
        PurePosixPath(name).relative_to(base): text for name, text in repository.yaml_files(commit, folder).items()
    }
    return {
        str(name): stored_document(content, folder / name)
        for name, content in files.items()
        if all(map(is_searched, name.parts[:-1])) and is_contract_text(name.name, content)
    }


def contracts_at(repository: Repository, commit: str, folder: Path) -> dict[str, Document]:
    found = documents_at(repository, commit, folder)
    return {name: document for name, document in found.items() if not is_proposal(document)}


def earlier_version(repository: Repository, commit: str, document: Document) -> Document | None:
    """The same file or, if it has been moved since, the contract with its id."""
    if document.path is None:
        return None
    if same := repository.document(commit, document.path):
        return same
    if (wanted := document.get(("id",))) is None:
        return None
    for each in contracts_at(repository, commit, repository.root).values():
        if each.path and not each.path.exists() and each.get(("id",)) == wanted:
            return each
    return None
