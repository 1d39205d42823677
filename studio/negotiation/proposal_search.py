"""Finds proposals: near the contract, in files that the user names, and at git refs."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from studio.contract import Contract
from studio.contract.discovery import yaml_files
from studio.contract.proposal_mark import FOLDER, REQUESTED_BY, is_proposal
from studio.diff.rule_pairs import pair
from studio.document import Document
from studio.errors import StudioError
from studio.git.repository import NoRepository, Repository, stored_document
from studio.git.stored_contracts import documents_at, earlier_version
from studio.negotiation.proposal import Ask, CounterProposal, Proposal, read_proposal

Side = Proposal | CounterProposal
_MOST_BRANCHES = 30


def nearby_proposals(contract: Contract, folders: Iterable[Path] = ()) -> list[Side]:
    """Looks beside the contract, in `proposals` there or one level up, and below the folders."""
    home = (contract.document.path or Path("contract")).parent
    below = dict.fromkeys([home / FOLDER, home.resolve().parent / FOLDER, *folders])
    files = [*(file for folder in below for file in yaml_files(folder)), *sorted(home.glob("*.y*ml"))]
    found = []
    for file in _distinct(files, but=contract.document.path):
        try:
            document = Document.load(file)
        except StudioError:
            continue
        if _is_for(contract, document):
            found.append(read_proposal(contract, document))
    return found


def named_proposals(contract: Contract, names: Iterable[str]) -> list[Side]:
    """Files, folders and git refs, with any earlier answers to them that lie near the contract."""
    found = [side for name in dict.fromkeys(names) for side in _named(contract, name)]
    have = {(type(side), side.consumer) for side in found}
    with suppress(StudioError):
        for side in nearby_proposals(contract):
            other = CounterProposal if isinstance(side, Proposal) else Proposal
            if (other, side.consumer) in have and (type(side), side.consumer) not in have:
                found.append(side)
    return found


def whose_turn(named: list[Side], own_team: str | None = None) -> str | None:
    """Returns the consumer if the first file is a counter-proposal to them, and None for the producer's turn.

    Answers to several teams are shown together, as the producer sees them, unless the user's own is among them.
    """
    answered = {side.consumer for side in named if isinstance(side, CounterProposal)}
    if not (named and isinstance(named[0], CounterProposal)):
        return None
    if own_team in answered:
        return own_team
    return named[0].consumer if named[0].document or len(answered) == 1 else None


def branches_with_terms(contract: Contract) -> list[tuple[str, list[Side]]]:
    """Of the latest that are not merged, those that change the contract or its proposals."""
    repository, found = Repository.around(contract.document.path or Path()), []
    for name in repository.unmerged_branches()[:_MOST_BRANCHES]:
        with suppress(StudioError):
            found.append((name, _on_branch(contract, repository, name, repository.commit_of(name))))
    return found


def _distinct(files: Iterable[Path], but: Path | None) -> list[Path]:
    by_place = {file.resolve(): file for file in reversed(list(files))}
    return sorted(file for place, file in by_place.items() if but is None or place != but.resolve())


def _is_for(contract: Contract, document: Document) -> bool:
    """Whether it is a proposal for this contract. The file name counts too, so that a broken one is reported."""
    if not is_proposal(document):
        return False
    if (stated := document.get(("id",))) is not None and str(stated) == contract.id:
        return True
    own, theirs = ((each.path or Path()).name.split(".")[0] for each in (contract.document, document))
    return own == theirs or document.get(("name",)) == contract.name


def _named(contract: Contract, name: str) -> list[Side]:
    path = Path(name).expanduser()
    if path.is_file():
        return [read_proposal(contract, Document.load(path))]
    if path.is_dir():
        documents = map(Document.load, _distinct(yaml_files(path), but=contract.document.path))
        if found := [read_proposal(contract, each) for each in documents if _is_for(contract, each)]:
            return found
    try:
        repository = Repository.around(contract.document.path or Path())
    except NoRepository as error:
        raise StudioError(f"There is no proposal in `{name}`, and it cannot be a git ref: {error}") from None
    ref, _, file = name.partition(":")
    if (commit := repository.find_commit(ref)) is None:
        raise StudioError(f"`{name}` is neither a proposal file nor a git ref. If it is on a remote, fetch it first.")
    if not file:
        return _on_branch(contract, repository, ref, commit)
    if (content := repository.yaml_files(commit, repository.root / file).get(file)) is None:
        raise StudioError(f"`{ref}` has no file {file}. Name it from the root of the repository.")
    return [_from_git(read_proposal(contract, stored_document(content, Path(file))))]


def _on_branch(contract: Contract, repository: Repository, ref: str, commit: str) -> list[Side]:
    """Returns the ref's edits to the contract and its proposal files, since the merge base."""
    base = repository.try_text("merge-base", "HEAD", commit)
    # A ref that is behind us did nothing since, so all of it is the request.
    base = None if base == commit else base
    before = documents_at(repository, base, repository.root) if base else {}
    found = [
        _from_git(read_proposal(contract, document))
        for name, document in documents_at(repository, commit, repository.root).items()
        if (name not in before or before[name].text != document.text) and _is_for(contract, document)
    ]
    theirs = earlier_version(repository, commit, contract.document)
    forked = earlier_version(repository, base, contract.document) if base else None
    if theirs and not (forked and forked.text == theirs.text) and theirs.text != contract.document.text:
        edited = read_proposal(contract, theirs, consumer=ref)
        untouched = read_proposal(contract, forked) if forked else None
        if isinstance(edited, Proposal) and isinstance(untouched, Proposal):
            asks = pair(edited.asks, untouched.asks, lambda ask: (ask.rule, ask.rule.only_warns)).only_first
            edited = replace(edited, asks=tuple(asks))
        teams = _teams_answered(forked, theirs) | {side.consumer for side in found if isinstance(side, CounterProposal)}
        if teams and isinstance(edited, Proposal):
            found = _with_answers(found, sorted(teams), edited.asks)
        else:
            found.append(_from_git(edited))
    if not found:
        raise StudioError(f"`{ref}` neither changes {contract.name} nor adds a proposal for it.")
    return found


def _teams_answered(before: Document | None, after: Document) -> set[str]:
    """Only saving a negotiation notes who asked for a term, so new notes show that the edits are the producer's."""

    def notes(value: Any) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict) and value.get("property") == REQUESTED_BY:
            yield str(value.get("value")), str(value.get("description"))
        for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            yield from notes(each)

    return {team for team, _ in Counter(notes(after.data)) - Counter(notes(before.data))} if before else set()


def _with_answers(found: list[Side], teams: list[str], edits: tuple[Ask, ...]) -> list[Side]:
    """Until they are merged, the producer's edits to the contract are offers to the teams that asked."""
    counters = {side.consumer: side for side in found if isinstance(side, CounterProposal)}
    granted = tuple(replace(edit, reason=None) for edit in edits)
    answers = (counters.get(team) or CounterProposal(team, (), (), (), None) for team in teams)
    return [*(replace(each, granted=granted) for each in answers), *(s for s in found if isinstance(s, Proposal))]


def _from_git(side: Side) -> Side:
    """Drops the document, since there is no local file to write to."""
    return replace(side, document=None)
