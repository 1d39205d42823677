"""Committing a contract's files: the message, the branch, and what the hooks say."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input, Static, TextArea

from studio.compare.committing import Committed, commit_files
from studio.compare.git import Repository
from studio.errors import StudioError
from studio.sources import Job
from studio.tui.screens.dialog import Dialog, field
from studio.tui.text import key_hints, paint
from studio.tui.widgets.row_list import ListColumn, RowList

if TYPE_CHECKING:
    from studio.tui.app import StudioApp

_HINTS = (("enter", "commit"), ("tab", "message"), ("^s", "commit, from any field"))
_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class CommitDialog(Dialog[Committed]):
    AUTO_FOCUS = "Input"
    BINDINGS = [Binding("ctrl+s", "commit")]

    def __init__(
        self,
        studio: StudioApp,
        repository: Repository,
        names: Sequence[str],
        branch: str | None,
        message: str,
        caution: str | None,
    ) -> None:
        super().__init__("Commit", *_HINTS, classes="large")
        self.studio, self._repository, self._names, self._caution = studio, repository, names, caution
        advice = f"leave it empty to commit on {branch}" if branch else "name one: the head is detached"
        self._branch, self._message = (
            Input(placeholder=advice, compact=True),
            TextArea(message, compact=True),
        )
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

    def on_input_submitted(self) -> None:
        self.action_commit()

    def on_row_list_chosen(self) -> None:
        self.action_commit()

    def action_back(self) -> None:
        if self._committing:
            self.studio.jobs.cancel("commit")
            self._failed(StudioError("Stopped. Your files are saved."))
        else:
            self.answer(self._done)

    def action_commit(self) -> None:
        if self._done:
            self.answer(self._done)
        if self._done or self._committing:
            return
        paths: list[Path] = [self._repository.root / name for name in self._names]
        message, branch, jobs = self._message.text, self._branch.value.strip() or None, self.studio.jobs

        def work(job: Job) -> Committed:
            return commit_files(
                self._repository, paths, message, branch, lambda line: jobs.send(job, partial(self._heard, line)), job
            )

        self._committing, self._lines = True, []
        self.complain(None)
        self.hint_line.update(paint("⋯ Committing…  ", "primary") + key_hints(("esc", "stop")))
        jobs.start("commit", "Committing", work, self._committed, self._failed)

    def _heard(self, line: str) -> None:
        self._lines.append(_COLOURS.sub("", line.rpartition("\r")[2]))
        self.output.add_class("heard").show(self._lines, len(self._lines))

    def _committed(self, committed: Committed) -> None:
        self._committing, self._done = False, committed
        said = paint(f"✓ Committed {committed.commit} on {committed.branch}. Nothing was pushed.  ", "success")
        self.hint_line.update(said + key_hints(("enter", "close")))
        if added := [name for name in committed.files if name not in self._names]:
            self.complain(f"A hook added to the commit: {', '.join(added)}")
        self.set_focus(self.output)

    def _failed(self, error: StudioError) -> None:
        self._committing = False
        self.complain(error)
        self.hint_line.update(key_hints(*_HINTS, ("esc", "back")))
