"""The docs' examples run, each page from top to bottom in a fresh copy of the demo."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from docs.references import PAGES
from studio.cli import studio
from studio.document import Document
from studio.formats.ci import PIPELINES
from tests.support.git import new_repo

ROOT = Path(__file__).parent.parent
PAGE_PATHS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGE_PATHS, ids=lambda path: path.name)


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def repository(demo, cli, monkeypatch):
    monkeypatch.chdir(demo)
    (demo / ".gitignore").write_text("*.duckdb\n")
    new_repo(demo, monkeypatch).commit()
    return demo


@pytest.fixture
def shell(cli, monkeypatch):
    """Runs a line, in this process where it is a plain `studio` command, and returns its status and output."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT))

    def run(line):
        if line.startswith("studio ") and not re.search(r"[|<>;&*]", re.sub(r"'[^']*'|\"[^\"]*\"", "", line)):
            result = cli(*shlex.split(os.path.expandvars(line), comments=True)[1:])
            return result.exit_code, result.output
        script = f'set -o pipefail; studio() {{ {shlex.quote(sys.executable)} -m studio "$@"; }}; {line}'
        done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, stdin=subprocess.DEVNULL)
        return done.returncode, done.stdout + done.stderr

    return run


@pytest.mark.parametrize(
    "page", [p for p in PAGE_PATHS if {"sh", "python", "yaml"} & dict(blocks(p)).keys()], ids=lambda path: path.name
)
def test_examples_run(page, repository, shell):
    namespace = {}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "yaml":
            assert Document(code).error is None
            if named := re.match(r"# (\S+\.ya?ml)\n", code):
                Document(code).save(repository / named[1])
        elif language == "sh":
            for line in filter(None, code.replace("\\\n", " ").splitlines()):
                status, output = shell(line)
                assert status == int((re.findall(r"# exits (\d)", line) or [0])[0]), f"{line}\n{output}"


def test_the_ci_examples_run_their_checks(repository, shell, monkeypatch):
    subprocess.run(["git", "update-ref", "refs/remotes/origin/main", "main"], check=True)
    for name, value in {
        "STUDIO_DB": "dairy.duckdb",
        "GITHUB_BASE_REF": "main",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": "main",
    }.items():
        monkeypatch.setenv(name, value)
    github, gitlab = (Document(code).data for language, code in blocks(ROOT / "docs" / "ci.md") if language == "yaml")
    page = (ROOT / "docs" / "ci.md").read_text(encoding="utf-8")
    assert all(f"# {each.file}\n{each.text}```" in page for each in PIPELINES.values())
    for steps in ([step.get("run", "") for step in github["jobs"]["check"]["steps"]], gitlab["contracts"]["script"]):
        assert [shell(step)[0] for step in steps if step.startswith("studio ")] == [0, 0, 1]


@each_page
def test_links_and_options_exist(page):
    text = page.read_text(encoding="utf-8")
    assert [link for link in re.findall(r"\]\((?!https?:)([^)#]+)", text) if not (page.parent / link).exists()] == []
    context = click.Context(studio)
    for name, rest in re.findall(r"(?:^|`|- )studio ([a-z]+)((?:[^`\n|#\\]|\\\n)*)", text, re.MULTILINE):
        command = studio.get_command(context, name) or studio.get_command(context, "open")
        known = {"--help", *(option for each in command.params for option in (*each.opts, *each.secondary_opts))}
        assert set(re.findall(r"(?<= )--?[a-z][a-z-]*", rest)) <= known, f"studio {name}{rest}"


@pytest.mark.parametrize("name", PAGES)
def test_the_references_match_the_code(name):
    assert (ROOT / "docs" / name).read_text(encoding="utf-8") == PAGES[name](), "Run `python -m docs.references`."
