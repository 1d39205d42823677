"""An open contract's git branch, and its diff against the last commit."""

from dataclasses import dataclass

from studio.contract import Contract, read_contract
from studio.diff.comparison import ContractDiff, compare_contracts
from studio.diff.failing_data import apply_measurements
from studio.document import Document
from studio.errors import StudioError
from studio.git.repository import Repository
from studio.workspace.measurement_cache import MeasurementCache


@dataclass(frozen=True)
class GitState:
    """The diff's base is the last commit or, outside git, the file as it was opened."""

    branch: str | None  # None outside git
    committed: bool
    comparison: ContractDiff

    @property
    def base(self) -> Contract | None:
        return self.comparison.old

    @property
    def since(self) -> str:
        return "the last commit" if self.committed else "it was opened"

    def with_measurements(self, cache: MeasurementCache | None) -> ContractDiff:
        """A stricter rule that fails on the data is a major change."""
        return apply_measurements(self.comparison, cache.measurements if cache else {})


def find_git_state(contract: Contract, first_text: str | None, earlier: GitState | None = None) -> GitState:
    """Runs git, so call it in a worker. `earlier` saves reading an unchanged base again."""
    branch, stored = _in_git(contract.document)
    text = stored.text if stored else first_text
    if text is None:
        base = None
    elif text == contract.document.text:
        base = contract
    elif earlier and earlier.base and earlier.base.document.text == text:
        base = earlier.base
    else:
        document = contract.document.with_text(text)
        base = None if document.error else read_contract(document)
    comparison = ContractDiff(base, contract, ()) if base is contract else compare_contracts(base, contract)
    return GitState(branch, stored is not None, comparison)


def _in_git(document: Document) -> tuple[str | None, Document | None]:
    try:
        repository = Repository.around(document.path) if document.path else None
        if repository is None or document.path is None:
            return None, None
        head = repository.find_commit("HEAD")
        branch = repository.branch or f"detached at {(head or '')[:7]}"
        return branch, repository.document(head, document.path) if head else None
    except StudioError:
        return None, None
