"""Commits a contract's files, and no others, and fetches. Nothing is ever pushed."""

import os
import signal
import subprocess
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from studio.errors import StudioError
from studio.git.repository import Repository, literal, start_git
from studio.job import Job

_UNDER_WAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


@dataclass(frozen=True)
class Committed:
    commit: str
    branch: str
    files: tuple[str, ...]


def files_to_commit(repository: Repository, paths: Sequence[Path]) -> list[str]:
    """Returns the files that differ from the last commit. Raises if a commit cannot be made now."""
    places = repository.text("rev-parse", *(part for name in _UNDER_WAY for part in ("--git-path", name)))
    for place, operation in zip(places.splitlines(), _UNDER_WAY.values(), strict=True):
        if (repository.root / place).exists():
            raise StudioError(f"A {operation} is in progress. Finish it, or run `git {operation} --abort`, first.")
    names = [repository.name_of(path) for path in paths]
    listing = repository.text(
        "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored", "--", *map(literal, names)
    )
    states = {line[3:]: line[:2] for line in listing.split("\0") if line}
    if states.get(names[0]) == "!!":
        raise StudioError(f"git ignores {names[0]}. Take it out of .gitignore to commit it.")
    return [name for name in dict.fromkeys(names) if states.get(name, "!!") != "!!"]


def commit_files(
    repository: Repository,
    paths: Sequence[Path],
    message: str,
    new_branch: str | None = None,
    on_output: Callable[[str], object] = lambda _: None,
    job: Job | None = None,
) -> Committed:
    """Other staged changes stay staged. After a failure, the branch and the index are as they were."""
    names = files_to_commit(repository, paths)
    branch = repository.branch
    if not names:
        raise StudioError("Nothing has changed since the last commit.")
    if not message.strip():
        raise StudioError("Write a commit message.")
    if not (branch or new_branch):
        raise StudioError("The head is detached, so a commit here could get lost. Name a new branch for it.")
    with ExitStack() as on_failure:
        if new_branch:
            _start_branch(repository, new_branch, branch, on_failure)
        known = repository.text("ls-files", "-z", "--", *map(literal, names)).split("\0")
        if untracked := [literal(name) for name in names if name not in known]:
            repository.run("add", "--intent-to-add", "--", *untracked)
            on_failure.callback(repository.try_text, "rm", "--cached", "--quiet", "--force", "--", *untracked)
        _commit(repository, names, message, on_output, job or Job())
        on_failure.pop_all()
    committed = repository.text("diff-tree", "--root", "--no-commit-id", "--name-only", "-r", "-z", "HEAD")
    short = repository.text("rev-parse", "--short", "HEAD")
    return Committed(short, new_branch or branch or "", tuple(filter(None, committed.split("\0"))))


def _start_branch(repository: Repository, name: str, current: str | None, on_failure: ExitStack) -> None:
    """Only HEAD moves, so no file is touched and no checkout hook runs."""
    ref = f"refs/heads/{name}"
    if name.startswith("-") or name == "HEAD" or repository.try_text("check-ref-format", ref) is None:
        raise StudioError(f"`{name}` cannot be the name of a branch. Use letters, digits, `-` and `/`.")
    if repository.find_commit(ref):
        raise StudioError(f"There is already a branch `{name}`. Choose another name.")
    if head := repository.find_commit("HEAD"):
        repository.run("update-ref", ref, head, "")
        on_failure.callback(repository.try_text, "update-ref", "-d", ref, head)
    repository.run("symbolic-ref", "-m", f"checkout: moving from {current or head} to {name}", "HEAD", ref)
    if current:
        on_failure.callback(repository.try_text, "symbolic-ref", "HEAD", f"refs/heads/{current}")
    elif head:
        on_failure.callback(repository.try_text, "update-ref", "--no-deref", "HEAD", head)


def _commit(
    repository: Repository, names: list[str], message: str, on_output: Callable[[str], object], job: Job
) -> None:
    arguments = ("commit", "--only", "--cleanup=whitespace", "--message", message.replace("\0", ""), "--")
    if not _succeeds(repository, (*arguments, *map(literal, names)), on_output, job):
        raise StudioError("git or one of its hooks refused, so nothing was committed. Your files are saved.")


def fetch(repository: Repository, job: Job) -> None:
    """From the repository's own remotes. git has no terminal here, so it cannot ask for a password."""
    said: list[str] = []
    if not _succeeds(repository, ("fetch", "--all", "--quiet"), said.append, job):
        raise StudioError(f"git could not fetch. {' '.join(said[:3])}")


def _succeeds(repository: Repository, arguments: Sequence[str], on_output: Callable[[str], object], job: Job) -> bool:
    job.check()
    with start_git(repository.root, *arguments, errors=subprocess.STDOUT) as process:

        def stop() -> None:
            with suppress(ProcessLookupError):
                if hasattr(os, "killpg"):
                    os.killpg(process.pid, signal.SIGTERM)
                else:
                    process.terminate()

        assert process.stdin and process.stdout
        process.stdin.close()
        with job.stopped_by(stop):
            for line in process.stdout:
                on_output(line.decode(errors="replace").rstrip())
    if process.returncode:
        job.check()
    return not process.returncode
