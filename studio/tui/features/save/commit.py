import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.widgets import Input, Static, TextArea

from studio.diff.commit_message import draft_message
from studio.errors import NothingToDo, StudioError
from studio.git.commits import Committed, commit_files, files_to_commit
from studio.git.repository import Repository
from studio.negotiation.proposal_search import nearby_proposals
from studio.sources import Job
from studio.tui.app import StudioApp
from studio.tui.features.save.actions import review_and_save
from studio.tui.text import key_hints, paint
from studio.tui.widgets.dialog import Dialog, Question, field
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.workspace import OpenContract
from studio.workspace.git_state import GitState
from studio.workspace.jobs import Jobs

_HINTS = (("enter", "commit"), ("tab", "message"), ("^s", "commit, from any field"))
_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class CommitDialog(Dialog[Committed]):
    AUTO_FOCUS = "Input"

    def __init__(
        self,
        jobs: Jobs,
        repository: Repository,
        names: Sequence[str],
        branch: str | None,
        message: str,
        caution: str | None,
    ) -> None:
        super().__init__("Commit", *_HINTS, classes="large")
        self._jobs, self._repository, self._names, self._caution = jobs, repository, names, caution
        advice = f"leave it empty to commit on {branch}" if branch else "name one: the head is detached"
        self._branch = Input(placeholder=advice, compact=True)
        self._message = TextArea(message, compact=True)
        self._lines: list[str] = []
        self.output: RowList[str] = RowList([ListColumn()], lambda line: [paint(line)])
        self.output.empty = "Only these files are committed. Hooks run, and nothing is pushed."
        self._committing = False
        self._done: Committed | None = None

    def body(self) -> ComposeResult:
        yield field("Files", Static(paint("\n".join(self._names))), tight=True)
        if self._caution:
            yield field("Version", Static(paint(f"▲ {self._caution}", "warning")), tight=True)
        yield field("New branch", self._branch)
        writing = field("Message", self._message)
        writing.id = "writing"
        yield writing
        yield self.output

    def action_back(self) -> None:
        if self._committing:
            self._jobs.cancel("commit")
            self._failed(StudioError("Stopped. Your files are saved."))
        else:
            self.answer(self._done)

    def submit(self) -> None:
        if self._done:
            self.answer(self._done)
        if self._done or self._committing:
            return
        paths: list[Path] = [self._repository.root / name for name in self._names]
        message, branch, jobs = self._message.text, self._branch.value.strip() or None, self._jobs

        def work(job: Job) -> Committed:
            return commit_files(
                self._repository,
                paths,
                message,
                branch,
                lambda line: jobs.send(job, partial(self._add_output, line)),
                job,
            )

        self._committing, self._lines = True, []
        self.hint_line.update(paint("⋯ Committing…  ", "primary") + key_hints(("esc", "stop")))
        jobs.start("commit", "Committing", work, self._committed, self._failed)

    def _add_output(self, line: str) -> None:
        self._lines.append(_COLOURS.sub("", line.rpartition("\r")[2]))
        self.output.add_class("heard").show(self._lines, len(self._lines))

    def _committed(self, committed: Committed) -> None:
        self._committing, self._done = False, committed
        said = paint(f"✓ Committed {committed.commit} on {committed.branch}. Nothing was pushed.  ", "success")
        self.hint_line.update(said + key_hints(("enter", "close")))
        if added := [name for name in committed.files if name not in self._names]:
            self.show_error(f"A hook added to the commit: {', '.join(added)}")
        self.set_focus(self.output)

    def _failed(self, error: StudioError) -> None:
        self._committing = False
        self.show_error(error)
        self.hint_line.update(key_hints(*_HINTS, ("esc", "back")))


def commit(app: StudioApp) -> None:
    opened = app.selection.need_contract()
    if opened.unsaved:
        review_and_save(app, opened, then=lambda: commit_saved(app, opened))
    else:
        commit_saved(app, opened)


def commit_saved(app: StudioApp, opened: OpenContract, settled_with: Sequence[str] = ()) -> None:
    contract, git = opened.contract, app.workspace.git

    def look(_: Job) -> tuple[Repository, list[str], str | None, GitState]:
        repository, paths = Repository.around(opened.path), [opened.path]
        # A proposal that cannot be read is no reason to hold the contract back.
        with suppress(StudioError):
            files = (side.document.path for side in nearby_proposals(contract) if side.document)
            paths += [file for file in files if file and file.resolve().is_relative_to(repository.root)]
        if not (names := files_to_commit(repository, paths)):
            raise NothingToDo(f"{opened.path.name} has not changed since the last commit.")
        return repository, names, repository.branch, git.find(opened, contract)

    def ask(found: tuple[Repository, list[str], str | None, GitState]) -> None:
        repository, names, branch, state = found
        comparison = app.workspace.comparison(opened, state)
        message = draft_message(comparison, repository.name_of(opened.path) not in names, settled_with)
        caution = comparison.verdict if comparison.too_low else None

        def go_on(key: str) -> None:
            if key == "b":
                opened.apply(opened.editable.document.set(("version",), comparison.next_version), "version bump")
                review_and_save(app, opened, then=lambda: commit_saved(app, opened, settled_with))
            else:
                app.ask(CommitDialog(app.jobs, repository, names, branch, message, caution), committed)

        if caution and comparison.next_version:
            choices = ("b", f"bump to {comparison.next_version}"), ("C", "commit as it is")
            app.ask(Question("The version is too low", caution, *choices), go_on)
        else:
            go_on("C")

    def committed(done: Committed) -> None:
        git.refresh(opened)
        app.say(f"✓ Committed {done.commit} on {done.branch}. Nothing was pushed.", "success")

    def refused(error: StudioError) -> None:
        raise error if isinstance(error, NothingToDo) else StudioError(f"Not committed. {error}")

    app.jobs.start("commit", "Asking git", look, ask, refused)
