"""Reads a git repository through the `git` program. Nothing here runs a hook or reaches a remote."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from studio.contract.discovery import has_contract_name
from studio.document import Document
from studio.errors import StudioError

_NO_GIT = "git is not installed, or is not on the PATH. Install it to compare with history or to commit."


class NoRepository(StudioError):
    """There is no git, or the file is outside any repository."""


def start_git(folder: Path, *arguments: str, errors: int = subprocess.PIPE) -> "subprocess.Popen[bytes]":
    """Starts git in its own session, so that no prompt of git's or of a hook's can take over the terminal."""
    try:
        return subprocess.Popen(
            ["git", "-C", str(folder), *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise NoRepository(_NO_GIT) from None


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, path: Path) -> "Repository":
        """Finds the repository that holds a file or folder, which need not exist any more."""
        real = path.resolve()
        folder = next(each for each in (real, *real.parents) if each.is_dir())
        try:
            return cls(Path(cls(folder).text("rev-parse", "--show-toplevel")).resolve())
        except NoRepository:
            raise
        except StudioError as error:
            if any((each / ".git").exists() for each in (folder, *folder.parents)):
                raise
            raise NoRepository(f"{path} is not in a git repository. Start one with `git init`.") from error

    def run(self, *arguments: str, given: bytes = b"") -> bytes:
        process = start_git(self.root, *arguments)
        output, complaint = process.communicate(given)
        if process.returncode:
            reason = " ".join(complaint.decode(errors="replace").split()).removeprefix("fatal: ")
            raise StudioError(f"git {arguments[0]} failed: {reason}")
        return output

    def text(self, *arguments: str) -> str:
        return os.fsdecode(self.run(*arguments)).rstrip("\n")

    def try_text(self, *arguments: str) -> str | None:
        """Returns None if git fails, for commands that answer with their exit status."""
        try:
            return self.text(*arguments)
        except StudioError:
            return None

    @property
    def branch(self) -> str | None:
        """None on a detached head."""
        return self.try_text("symbolic-ref", "--quiet", "--short", "HEAD")

    def unmerged_branches(self) -> list[str]:
        """Local and remote, the latest first."""
        listing = "for-each-ref", "--no-merged=HEAD", "--sort=-committerdate", "--format=%(refname)"
        names = self.text(*listing, "refs/heads", "refs/remotes")
        return [name.split("/", 2)[2] for name in names.splitlines() if not name.endswith("/HEAD")]

    def find_commit(self, ref: str) -> str | None:
        return self.try_text("rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")

    def commit_of(self, ref: str) -> str:
        if commit := self.find_commit(ref):
            return commit
        if not self.text("rev-list", "--max-count=1", "--all"):
            raise StudioError(f"This repository has no commits yet, so there is no `{ref}` to read.")
        raise StudioError(f"git knows no branch, tag or commit `{ref}`. If it is on a remote, fetch it first.")

    def name_of(self, path: Path) -> str:
        """Returns the path from the repository's root, with symbolic links resolved."""
        if not (real := path.resolve()).is_relative_to(self.root):
            raise StudioError(f"{path} is outside the repository {self.root}.")
        return real.relative_to(self.root).as_posix()

    def yaml_files(self, commit: str, path: Path) -> dict[str, bytes]:
        """The file, or the YAML files below the folder, by git's names."""
        name = self.name_of(path)
        listing = self.run("ls-tree", "-r", "-z", commit, "--", *([] if name == "." else [literal(name)]))
        entries = [os.fsdecode(line).split("\t", 1) for line in listing.split(b"\0") if line.startswith(b"100")]
        wanted = {
            file: about.split()[2]
            for about, file in entries
            if file == name or has_contract_name(file.rpartition("/")[2])
        }
        return dict(zip(wanted, self._contents(list(wanted.values())), strict=True))

    def document(self, commit: str, path: Path) -> Document | None:
        content = self.yaml_files(commit, path).get(self.name_of(path))
        return None if content is None else stored_document(content, path)

    def _contents(self, objects: Sequence[str]) -> list[bytes]:
        output = self.run("cat-file", "--batch", given="".join(f"{name}\n" for name in objects).encode())
        contents, start = [], 0
        for name in objects:
            header = output[start : output.index(b"\n", start)]
            if header.endswith(b"missing"):
                raise StudioError(f"The repository lacks the object {name}. Fetch it first.")
            start += len(header) + 1
            contents.append(output[start : (start := start + int(header.split()[2]))])
            start += 1
        return contents


def literal(name: str) -> str:
    """A path that git does not read as a pattern."""
    return f":(literal){name}"


def stored_document(content: bytes, path: Path) -> Document:
    try:
        return Document(content.decode("utf-8"), path)
    except UnicodeDecodeError:
        raise StudioError(f"{path} is not UTF-8 text in git.") from None
