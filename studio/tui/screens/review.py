"""The last look before saving: the changes in words and as text, the version, and the file's name."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, cast

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Input, Static

from studio.compare.change import Bump, Change
from studio.compare.comparison import Comparison
from studio.compare.text_diff import text_diff
from studio.contract import Rule
from studio.contract.wording import count
from studio.draft.suggestion import undecided
from studio.errors import StudioError
from studio.sources import Job
from studio.tui.actions.forms import ask_for_ownership
from studio.tui.actions.verifying import is_cheap
from studio.tui.screen_keys import REVIEW, bindings, show_help, show_palette
from studio.tui.screens.dialog import Dialog, field
from studio.tui.text import DIFF_ROLES, key_hints, outcome_label, paint, prose
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.verify import Measurement, MeasurementKey, Result
from studio.verify.run import measure
from studio.workspace import OpenContract
from studio.workspace.versioning import Standing

if TYPE_CHECKING:
    from studio.tui.app import StudioApp

_BUMP_ROLES = {Bump.MAJOR: "error", Bump.MINOR: "warning", Bump.PATCH: "muted"}
_WIDE = 100
_JOBS = ("review diff", "review results", "standing now")


class Review(Dialog[Path]):
    DEFAULT_CSS = """
    Review #changes { max-height: 35%; }
    Review #verdict { height: auto; max-height: 6; padding: 0 1; border-bottom: solid $panel; }
    """
    AUTO_FOCUS = "#lines"
    BINDINGS = bindings(REVIEW)

    def __init__(self, opened: OpenContract) -> None:
        super().__init__(f"Save {opened.path.name}", ("enter", "save"), classes="large")
        self._opened = opened
        self._standing: Standing | None = None
        self.comparison: Comparison | None = None
        self._path, self._verdict = Input(str(opened.path), compact=True), Static(id="verdict")
        self.changes: RowList[Change] = RowList([], self._change_cells)
        self.lines: RowList[str] = RowList([ListColumn()], _line_cells)
        self.changes.id, self.lines.id, self.changes.display = "changes", "lines", False

    @property
    def studio(self) -> StudioApp:
        return cast("StudioApp", self.app)

    @property
    def _is_wide(self) -> bool:
        return self.app.size.width >= _WIDE

    def body(self) -> ComposeResult:
        yield from (self.changes, self._verdict, self.lines, field("File", self._path))

    def on_mount(self) -> None:
        # Workers would compete with the first drawing for the interpreter.
        self.lines.empty = "Comparing…"
        self.call_after_refresh(self._read, then_measure=True)

    def on_unmount(self) -> None:
        for group in _JOBS:
            self.studio.jobs.cancel(group)

    def on_row_list_moved(self) -> None:
        self._show_verdict()

    def on_descendant_focus(self) -> None:
        self._show_verdict()

    def on_row_list_chosen(self) -> None:
        self.action_save()

    def on_input_submitted(self) -> None:
        self.action_save()

    def action_do(self, step: str) -> None:
        steps: dict[str, Callable[[], object]] = {
            "save": self.action_save,
            "bump": self.action_bump,
            "measure": self.action_measure,
            "ownership": lambda: ask_for_ownership(self.studio, self._opened, self._edited),
            "next": self.focus_next,
            "help": lambda: show_help(self.app, REVIEW),
            "palette": lambda: show_palette(self.app, REVIEW, self.action_do),
        }
        try:
            steps[step]()
        except StudioError as error:
            self.complain(error)

    def action_save(self) -> None:
        self.attempt(self._save)

    def action_bump(self) -> None:
        """Waits for the comparison, if that is still being made."""
        self.studio.main.header.standings.refresh(self._opened, self._bump)

    def action_measure(self, asked: bool = True) -> None:
        """The changed rules, before and after, that have no kept measurement."""
        studio, opened = self.studio, self._opened
        source, kept = studio.workspace.source_for(opened), studio.workspace.kept_for(opened)
        if source is None:
            self.complain("No database is connected. Go back and press c." if asked else None)
            return
        changes = self.comparison.changes if self.comparison and self.comparison.old else ()
        rules = [
            rule for c in changes if not c.only_wording for rule in (c.old, c.new, *c.demands) if rule and rule.table
        ]
        cheap = {table for table in {rule.table for rule in rules} if is_cheap(studio, source, table)}
        wanted = [r for r in rules if asked or (r.table in cheap and MeasurementKey.of(r) not in kept.measurements)]
        contract, options = opened.contract, studio.workspace.run_options()

        def work(job: Job) -> Mapping[MeasurementKey, Measurement]:
            return measure(contract, wanted, source, options, job)

        def done(measured: Mapping[MeasurementKey, Measurement]) -> None:
            kept.update(measured)
            self._show_changes()

        if wanted:
            studio.jobs.start("review results", "Measuring the changed rules", work, done, self.complain)

    def _read(self, then_measure: bool = False) -> None:
        def compared(standing: Standing) -> None:
            self._standing = standing
            self._show_changes()
            if then_measure:
                self.action_measure(asked=False)

        def show_lines(lines: list[str]) -> None:
            self.lines.empty = "Nothing has changed since it was saved."
            self.lines.show(lines)

        old, new = self._opened.saved_text or "", self._opened.document.text
        self.studio.jobs.start("review diff", None, lambda _: text_diff(old, new), show_lines)
        self.studio.main.header.standings.refresh(self._opened, compared)

    def _bump(self, standing: Standing) -> None:
        comparison = self.studio.main.header.standings.on_kept_data(self._opened, standing)
        try:
            if not (version := _other_version(comparison)):
                raise StudioError(
                    "The old version is not like 1.2.0, so write the new one in the YAML."
                    if comparison.too_low
                    else "The version is already high enough for these changes."
                )
            self._opened.apply(self._opened.editable.document.set(("version",), version), "version bump")
        except StudioError as error:
            self.complain(error)
        else:
            self._edited()

    def _edited(self) -> None:
        self.complain(None)
        self.studio.changed()
        self._read()

    def _show_changes(self) -> None:
        assert self._standing
        self.comparison = self.studio.main.header.standings.on_kept_data(self._opened, self._standing)
        changes = self.comparison.changes if self.comparison.old and not self._opened.document.error else ()
        measured = any(self._result(change.new or change.old) for change in changes[:200])
        self.changes.columns = [
            ListColumn(width=5),
            ListColumn(width=8 if self._is_wide else 1),
            ListColumn(),
            ListColumn(width=16 if measured else 1),
        ]
        self.changes.display, self.changes.styles.height = bool(changes), len(changes)
        self.changes.show(changes)
        version = _other_version(self.comparison)
        bump = [("b", f"{'bump' if self.comparison.too_low else 'back'} to {version}")] if version else []
        more = [("r", "verify"), ("tab", "changes, file")] if changes else [("tab", "change the file")]
        self.hint_line.update(key_hints(("enter", "save"), *bump, *more, ("esc", "back"), ("?", "help")))
        self._show_verdict()

    def _show_verdict(self) -> None:
        if self.comparison is None or self._standing is None:
            return
        comparison, change = self.comparison, self.changes.current
        if self._opened.document.error:
            text = paint("✗ The YAML is broken, so the changes cannot be put in words.", "error")
        elif change and self.changes.has_focus:
            results = (("Before", self._result(change.old)), ("After", self._result(change.new)))
            seen = [f"{when}: {result.message}" for when, result in results if result and not change.only_wording]
            text = prose("\n".join([str(change), *seen]))
        else:
            since = f"Since {self._standing.since}. " if comparison.old else ""
            sign, role = ("▲", "warning") if comparison.too_low else ("✓", "success")
            told = paint(f" {comparison.whom_to_tell or ''}")
            text = Text.assemble(paint(since, "muted"), paint(f"{sign} {comparison.verdict}", role), told)
            text = Text("\n").join([text, *(prose(f"▲ {each}", "warning") for each in _loose_ends(self._opened))])
        self._verdict.update(text)

    def _result(self, rule: Rule | None) -> Result | None:
        return self.studio.workspace.kept_for(self._opened).result(self._opened.contract, rule) if rule else None

    def _change_cells(self, change: Change) -> list[Text]:
        before, after = (self._result(rule) for rule in (change.old, change.new))
        sides = [outcome_label(result.outcome) if result else paint("–", "muted") for result in (before, after)]
        results = paint(" → ", "muted").join(sides) if (before or after) and not change.only_wording else Text()
        subject = change.column if change.column and len(self._opened.contract.tables) == 1 else change.subject
        words = Text.assemble(paint(subject, "bold"), " ", prose(change.message))
        direction = paint(change.direction if self._is_wide else "", "muted")
        return [paint(change.bump, _BUMP_ROLES[change.bump]), direction, words, results]

    def _save(self) -> Path:
        path = Path(self._path.value.strip()).expanduser()
        if path != self._opened.path and path.exists():
            raise StudioError(f"{path} already exists. Choose another name.")
        self._opened.save(None if path == self._opened.path else path)
        return path


def _other_version(comparison: Comparison) -> str | None:
    """The one that is called for or, once that is taken, the old one."""
    old = comparison.old.version if comparison.old else None
    return comparison.next_version if comparison.too_low else None if old == comparison.contract.version else old


def _loose_ends(opened: OpenContract) -> Iterator[str]:
    """Worth a look, and no reason to hold up the save."""
    if not opened.contract.owner:
        yield "No owner is named. Press `P` to name the team and the purpose."
    if findings := undecided(opened.contract, opened.suggestions.values()):
        yield f"Nothing checks {count(len(findings), 'finding')} in the data. Go back and type `/finding`."


def _line_cells(line: str) -> list[Text]:
    return [paint(line, DIFF_ROLES.get(line[:1], "muted"))]
