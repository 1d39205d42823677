"""Real repositories, apart from the machine's own git settings."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Repo:
    root: Path

    def git(self, *arguments, check=True):
        done = subprocess.run(["git", "-C", self.root, *arguments], capture_output=True, text=True, check=check)
        return done.stdout.strip()

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def commit(self, message="Start"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", message)

    def hook(self, script):
        self.write(".git/hooks/pre-commit", f"#!/bin/sh\n{script}\n").chmod(0o755)


def new_repo(folder, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    repo = Repo(folder)
    repo.git("init", "--quiet", "--initial-branch", "main")
    repo.git("config", "user.name", "sales-platform")
    repo.git("config", "user.email", "sales-platform@example.org")
    return repo
