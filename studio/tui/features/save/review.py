"""The review dialog before saving: the changes, the diff, the version and the file name."""

from collections.abc import Iterator
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Input, Static

from studio.contract import Rule, labels
from studio.contract.measures.base import Bump
from studio.contract.wording import count
from studio.diff.change import Change
from studio.diff.comparison import ContractDiff
from studio.diff.text_diff import text_diff
from studio.drafts.suggestion import undecided
from studio.errors import StudioError
from studio.tui import keys
from studio.tui.features.settings.owner import OwnershipForm
from studio.tui.text import DIFF_ROLES, key_hints, outcome_label, paint, prose
from studio.tui.widgets.dialog import Dialog, field
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.verification import Outcome, Result
from studio.workspace import OpenContract, Workspace
from studio.workspace.disk import unused_path
from studio.workspace.git_state import GitState
from studio.workspace.runs import RunRequest, start_runs

_BUMP_ROLES = {Bump.MAJOR: "error", Bump.MINOR: "warning", Bump.PATCH: "muted"}
_WIDE = 100
_JOBS = ("review diff", "review results", "git state now")


class Review(Dialog[Path]):
    DEFAULT_CSS = """
    Review #changes { max-height: 35%; }
    Review #verdict { height: auto; max-height: 8; padding: 0 1; border-bottom: solid $panel; }
    """
    AUTO_FOCUS = "#lines"
    ACTIONS, BINDINGS = keys.REVIEW, keys.screen_bindings(keys.REVIEW)

    def __init__(self, workspace: Workspace, opened: OpenContract) -> None:
        super().__init__(f"Save {opened.path.name}", ("enter", "save"), classes="large")
        self.workspace, self._opened = workspace, opened
        self._state: GitState | None = None
        self.comparison: ContractDiff | None = None
        self._path, self._verdict = Input(str(opened.path), compact=True), Static(id="verdict")
        self.changes: RowList[Change] = RowList([], self._change_cells)
        self.lines: RowList[str] = RowList([ListColumn()], _line_cells)
        self.changes.id, self.lines.id, self.changes.display = "changes", "lines", False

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
            self.workspace.jobs.cancel(group)

    def on_row_list_moved(self) -> None:
        self._show_verdict()

    def on_descendant_focus(self) -> None:
        self._show_verdict()

    def submit(self) -> None:
        path = unused_path(self._path.value, own=self._opened.path)
        self._opened.save(None if path == self._opened.path else path)
        self.answer(path)

    def name_owner(self) -> None:
        self.ask(OwnershipForm(self._opened, self.workspace.settings.get("team")), lambda _: self._edited())

    def bump(self) -> None:
        """Waits for the comparison, if that is still being made."""
        self.workspace.git.refresh(self._opened, lambda state: self.attempt(lambda: self._bump(state)))

    def measure(self, asked: bool = True) -> None:
        """Measure the changed rules, or all of a new contract. Unless `asked`, only cheap, unmeasured ones."""
        workspace, opened = self.workspace, self._opened
        source, cache = workspace.source_for(opened), workspace.cache_for(opened)
        if source is None and asked:
            raise StudioError("No database is connected. Go back and press c.")
        if source is None or self.comparison is None:
            return
        changes = [change for change in self.comparison.changes if not change.only_wording]
        changed = (rule for each in changes for rule in (each.old, each.new, *each.demands) if rule and rule.table)
        rules = list(changed if self.comparison.old else opened.contract.rules)
        cheap = {table for table in {rule.table for rule in rules} if not workspace.reason_to_ask(opened, table)}
        wanted = [r for r in rules if asked or (r.table in cheap and not cache.get(r))]
        if wanted:
            runs, title = [RunRequest(opened, wanted, source)], "Measuring the changed rules"
            start_runs(workspace, "review results", title, runs, lambda _: self._show_changes(), self.show_error)

    def _read(self, then_measure: bool = False) -> None:
        def compared(state: GitState) -> None:
            self._state = state
            self._show_changes()
            if then_measure:
                self.measure(asked=False)

        def show_lines(lines: list[str]) -> None:
            self.lines.empty = "Nothing has changed since it was saved."
            self.lines.show(lines)

        old, new = self._opened.saved_text or "", self._opened.document.text
        self.workspace.jobs.start("review diff", None, lambda _: text_diff(old, new), show_lines)
        self.workspace.git.refresh(self._opened, compared)

    def _bump(self, state: GitState) -> None:
        comparison = self.workspace.comparison(self._opened, state)
        version = _other_version(comparison)
        if not version and comparison.too_low:
            raise StudioError("The old version is not like 1.2.0, so write the new one in the YAML.")
        if not version:
            raise StudioError("The version is already high enough for these changes.")
        self._opened.apply(self._opened.editable.document.set(("version",), version), "version bump")
        self._edited()

    def _edited(self) -> None:
        self.clear_message()
        self._read()

    def _show_changes(self) -> None:
        assert self._state
        self.comparison = self.workspace.comparison(self._opened, self._state)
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
        if self.comparison is None or self._state is None:
            return
        comparison, change = self.comparison, self.changes.current
        if self._opened.document.error:
            text = paint("✗ The YAML is broken, so the changes cannot be put in words.", "error")
        elif change and self.changes.has_focus:
            results = (("Before", self._result(change.old)), ("After", self._result(change.new)))
            seen = [f"{when}: {result.message}" for when, result in results if result and not change.only_wording]
            text = prose("\n".join([str(change), *seen]))
        else:
            since = f"Since {self._state.since}. " if comparison.old else ""
            sign, role = ("▲", "warning") if comparison.too_low else ("✓", "success")
            told = paint(f" {comparison.whom_to_tell or ''}")
            text = Text.assemble(paint(since, "muted"), paint(f"{sign} {comparison.verdict}", role), told)
            text = Text("\n").join(
                [text, *(prose(f"▲ {each}", "warning") for each in _warnings(self._opened, self._new_failures()))]
            )
        self._verdict.update(text)

    def _new_failures(self) -> list[Result]:
        """A new contract has no list of changes in which they would show."""
        results = [] if self.comparison and self.comparison.old else self.workspace.results(self._opened)
        return [result for result in results if result.outcome in (Outcome.FAIL, Outcome.ERROR)]

    def _result(self, rule: Rule | None) -> Result | None:
        return self.workspace.cache_for(self._opened).result(self._opened.contract, rule) if rule else None

    def _change_cells(self, change: Change) -> list[Text]:
        before, after = (self._result(rule) for rule in (change.old, change.new))
        sides = [outcome_label(result.outcome) if result else paint("–", "muted") for result in (before, after)]
        results = paint(" → ", "muted").join(sides) if (before or after) and not change.only_wording else Text()
        subject = change.column if change.column and len(self._opened.contract.tables) == 1 else change.subject
        words = Text.assemble(paint(subject, "bold"), " ", prose(change.message))
        direction = paint(change.direction if self._is_wide else "", "muted")
        return [paint(change.bump, _BUMP_ROLES[change.bump]), direction, words, results]


def _other_version(comparison: ContractDiff) -> str | None:
    """The version that `b` switches to: the required one or, after a bump, the old one."""
    if comparison.too_low:
        return comparison.next_version
    old = comparison.old.version if comparison.old else None
    return None if old == comparison.contract.version else old


def _warnings(opened: OpenContract, failures: list[Result]) -> Iterator[str]:
    """Warnings that do not block the save."""
    if errors := opened.errors:
        first = f"Line {errors[0].line}: {errors[0].message}"
        yield f"The contract is not valid ({count(len(errors), 'problem')}), so `studio verify` will not pass. {first}"
    if failures:
        named = "; ".join(f"{labels.subject(each.rule)} {labels.describe(each.rule)}" for each in failures[:2])
        yield f"{count(len(failures), 'rule')} did not pass: {named}{'; …' if failures[2:] else '.'}"
    if not opened.contract.owner:
        yield "No owner is named. Press `P` to name the team and the purpose."
    if findings := undecided(opened.contract, opened.suggestions.values()):
        yield f"Nothing checks {count(len(findings), 'finding')} in the data. Go back and type `/finding`."


def _line_cells(line: str) -> list[Text]:
    return [paint(line, DIFF_ROLES.get(line[:1], "muted"))]
