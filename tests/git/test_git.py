import json

import pytest

import studio
from studio.errors import Cancelled, StudioError
from studio.git.commits import commit_files
from studio.git.repository import Repository
from studio.sources import Job
from tests.support.contracts import contract


def text(name, columns="{name: a}, {name: b}", more=""):
    return contract(f"schema: [{{name: t, properties: [{columns}]}}]\n{more}").text.replace("id: test", f"id: {name}")


def test_a_folder_against_a_ref_includes_deleted_moved_and_new_contracts(repo, cli):
    for name in ("same", "edited", "deleted", "moved"):
        repo.write(f"contracts/{name} ü.odcs.yaml", text(name))
    repo.write("contracts/retired.odcs.yaml", text("retired").replace("active", "retired"))
    repo.write("contracts/proposals/same.finance.odcs.yaml", text("same").replace("active", "proposed"))
    repo.write("contracts/ci.yaml", "jobs: []")
    repo.commit()
    repo.write("contracts/edited ü.odcs.yaml", text("edited", "{name: a}, {name: b}, {name: c}"))
    repo.write("contracts/new.odcs.yaml", text("new"))
    repo.git("mv", "contracts/moved ü.odcs.yaml", "contracts/[x].odcs.yaml")
    repo.git("rm", "-r", "contracts/deleted ü.odcs.yaml", "contracts/retired.odcs.yaml", "contracts/proposals")
    for folder in ("contracts", "."):
        result = cli("diff", folder, "--against", "main", "--check", "--format", "json")
        found = {each["contract"]: (each["bump"], each["too_low"]) for each in json.loads(result.stdout)["contracts"]}
        assert result.exit_code == 1
        assert found == {
            "edited": ("minor", True),
            "moved": ("none", False),
            "deleted": ("major", True),
            "retired": ("major", False),
            "new": ("minor", False),
        }
    assert studio.compare("contracts/[x].odcs.yaml", against="HEAD").bump == "none"
    assert studio.compare("contracts/deleted ü.odcs.yaml", against="HEAD").changes[0].message == "contract deleted"


def test_what_git_cannot_answer_gets_a_clear_message(repo, cli, monkeypatch, tmp_path_factory):
    def message(path, ref="HEAD"):
        result = cli("diff", path, f"--against={ref}", "--check")
        assert result.exit_code == 2
        return result.stderr

    repo.write("a.odcs.yaml", text("a"))
    assert "no commits yet" in message("a.odcs.yaml")
    repo.commit()
    assert "no branch, tag or commit `mian`" in message("a.odcs.yaml", "mian")
    assert "no branch, tag or commit" in message("a.odcs.yaml", "--all")
    assert "no contracts in mistyped" in message("mistyped")
    outside = tmp_path_factory.mktemp("outside")
    assert "not in a git repository" in message(outside)
    monkeypatch.setenv("PATH", str(outside))
    assert "git is not installed" in message("a.odcs.yaml")


@pytest.fixture
def edited(repo):
    """An edited contract and a new proposal, among other people's staged work."""
    repo.write("a*.odcs.yaml", text("a"))
    repo.write("ab.odcs.yaml", text("ab"))
    repo.commit()
    repo.write("ab.odcs.yaml", "staged")
    repo.git("add", "ab.odcs.yaml")
    return [repo.write("a*.odcs.yaml", text("a", "{name: a}")), repo.write("proposals/new.yaml", "new")]


def state(repo):
    return [repo.git(*command) for command in (["status", "-sb"], ["branch"], ["rev-parse", "HEAD"], ["diff"])]


@pytest.mark.parametrize("branch", [None, "terms/finance"])
def test_only_the_contracts_files_are_committed(repo, edited, branch):
    repo.hook("echo checked by the hook")
    heard = []
    done = commit_files(Repository(repo.root), edited, "Subject\n\n# not a comment", branch, heard.append)
    assert done.files == ("a*.odcs.yaml", "proposals/new.yaml")
    assert "checked by the hook" in heard
    assert repo.git("branch", "--show-current") == done.branch == (branch or "main")
    assert repo.git("log", "-1", "--format=%B") == "Subject\n\n# not a comment"
    assert repo.git("status", "--short") == "M  ab.odcs.yaml"
    assert repo.git("rev-list", "--count", "main") == ("1" if branch else "2")
    with pytest.raises(StudioError, match="Nothing has changed"):
        commit_files(Repository(repo.root), edited, "Again")


@pytest.mark.parametrize("detached", [False, True])
def test_a_failing_hook_leaves_all_as_it_was(repo, edited, detached):
    if detached:
        repo.git("checkout", "--detach")
    repo.hook("echo not on a Friday >&2; exit 1")
    before, heard = state(repo), []
    with pytest.raises(StudioError, match="nothing was committed"):
        commit_files(Repository(repo.root), edited, "Subject", "terms", heard.append)
    assert heard == ["not on a Friday"]
    assert state(repo) == before


def test_a_hook_that_hangs_can_be_stopped(repo, edited):
    repo.hook("echo waiting; tail -f /dev/null")
    before, job = state(repo), Job()
    with pytest.raises(Cancelled):
        commit_files(Repository(repo.root), edited, "Subject", "terms", lambda _: job.cancel(), job)
    assert state(repo) == before
    assert not (repo.root / ".git" / "index.lock").exists()


def test_a_commit_that_cannot_be_made_says_why(repo, edited):
    def refused(words, branch=None, message="Subject", paths=edited):
        before = state(repo)
        with pytest.raises(StudioError, match=words):
            commit_files(Repository(repo.root), paths, message, branch)
        assert state(repo) == before

    refused("Write a commit message", message=" ")
    refused("cannot be the name", "two words")
    refused("already a branch", "main")
    repo.write(".git/info/exclude", "ignored.yaml")
    refused("git ignores", paths=[repo.write("ignored.yaml", "")])
    repo.git("checkout", "--detach")
    refused("detached")
    repo.git("commit", "-m", "Theirs")
    theirs = repo.git("rev-parse", "HEAD")
    repo.git("checkout", "main")
    repo.git("merge", "--no-ff", "--no-commit", theirs)
    refused("A merge is in progress")


def test_the_first_commit_of_a_repository(repo):
    done = commit_files(Repository(repo.root), [repo.write("a.odcs.yaml", text("a"))], "Add a", "contracts")
    assert (done.branch, done.files) == ("contracts", ("a.odcs.yaml",))
