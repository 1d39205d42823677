"""The form for any part of a contract. Its fields, choices and help come from the schema."""

from collections.abc import Callable

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Static

from studio.document import Document, KeyPath
from studio.errors import StudioError
from studio.linter import Problem
from studio.tui import keys
from studio.tui.features.settings.value_prompt import ValuePrompt
from studio.tui.text import PROBLEM_SIGNS, paint, prose
from studio.tui.widgets.action_screen import Perform, hint_line
from studio.tui.widgets.dialog import Dialog
from studio.tui.widgets.filter_box import FilterBox
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.workspace import OpenContract, Workspace
from studio.workspace.completion import values_for
from studio.workspace.forms import Setting, breadcrumbs, read_value, setting_at, settings_in, with_value, without
from studio.workspace.names import Catalog

# A form opens on the first setting that people come to change.
_RARELY_CHANGED = ("apiVersion", "kind", "id")


class SettingsForm(Dialog[None]):
    """Each change goes into the text at once, as a step to undo. With `add`, it starts on a new item of the list."""

    DEFAULT_CSS = "SettingsForm .about { height: 3; margin-top: 1; }"
    ACTIONS, BINDINGS = keys.SETTINGS, keys.SETTINGS_FORM

    def __init__(self, workspace: Workspace, opened: OpenContract, path: KeyPath, *, add: bool = False) -> None:
        super().__init__("", classes="large")
        self.workspace, self._opened, self._adds = workspace, opened, add
        self.path = path
        self.rows: RowList[Setting] = RowList([], self._cells)
        self.filter = FilterBox("Filter the settings", self.rows)
        self._about = Static(classes="about")
        self._problems: dict[KeyPath, Problem] = {}

    def body(self) -> ComposeResult:
        yield from (self.filter, self.rows, self._about)

    def on_mount(self) -> None:
        self.set_focus(self.rows)
        self._show()
        if self._adds:
            self.attempt(self.add)

    def allows(self, handler: str) -> bool:
        return handler == "save" or not self.filter.has_focus

    def on_input_changed(self) -> None:
        self._show()

    def on_row_list_moved(self) -> None:
        setting = self.rows.current
        problem = setting and self._problems.get(setting.path)
        about = prose(f"{PROBLEM_SIGNS[problem.level]} {problem.message}", problem.level) if problem else None
        self._about.update(
            about or prose((setting or self._here).help or (self._here.help if self.path else ""), "muted"),
            layout=False,
        )

    def action_back(self) -> None:
        if self.filter.value:
            self.filter.action_close()
        else:
            self.answer(None)

    def submit(self) -> None:
        self._open(self._chosen())

    def open_filter(self) -> None:
        self.filter.open()

    def undo(self) -> None:
        self._opened.undo()
        self._changed(None)

    def redo(self) -> None:
        self._opened.redo()
        self._changed(None)

    @property
    def _here(self) -> Setting:
        return setting_at(self._opened.contract, self.path)

    def save(self) -> None:
        self.app.post_message(Perform("save.actions.save"))
        self.answer(None)

    def _chosen(self) -> Setting:
        if self.rows.current is None:
            raise StudioError("There is nothing here yet. Press a to add an item.")
        return self.rows.current

    def _show(self, at: KeyPath | None = None) -> None:
        contract = self._opened.contract
        at = at or (self.rows.current.path if self.rows.current else None)
        settings = settings_in(contract, self.path)
        at = at or next((each.path for each in settings if each.path[-1] not in _RARELY_CHANGED), None)
        if self.filter.value:
            settings = [each for each in settings if self.filter.matches(f"{each.title} {each.summary}")]
        self._problems = {
            problem.path[: len(self.path) + 1]: problem
            for problem in sorted(self._opened.known_problems, key=lambda problem: problem.level == "error")
        }
        self.query_one(".frame").border_title = paint(breadcrumbs(contract, self.path))
        width = min(max((len(each.title) for each in settings), default=0), 30) + 2
        self.rows.columns = [ListColumn(width=1), ListColumn(width=width), ListColumn()]
        self.rows.empty = "Nothing matches." if self.filter.value else "Nothing here yet. Press `a` to add an item."
        self.rows.show(settings, next((index for index, each in enumerate(settings) if each.path == at), None))
        idle = {"go_up": not self.path, "add": self._here.holds is not list}
        actions = [each for each in self.ACTIONS if not idle.get(each.handler)]
        self.hint_line.update(hint_line(actions, min(self.app.size.width, 120) - 4, escape="close"))
        self.on_row_list_moved()

    def _go(self, path: KeyPath, at: KeyPath | None = None) -> None:
        self.path = path
        self.rows.show([])
        with self.prevent(FilterBox.Changed):
            self.filter.action_close()
        self._show(at)

    def go_up(self) -> None:
        if self.path:
            self._go(self.path[:-1], self.path)

    def _open(self, setting: Setting) -> None:
        if setting.holds:
            self._go(setting.path)
        else:
            self._ask(setting)

    def _ask(self, setting: Setting, then: Callable[[], object] | None = None) -> None:
        opened, contract = self._opened, self._opened.editable

        def write(text: str) -> None:
            self._apply(with_value(opened.document, setting.path, read_value(setting, text)), setting.path)

        def offer(catalog: Catalog) -> None:
            if prompt in self.app.screen_stack:
                prompt.offer(values_for(contract, contract.settings, setting.path, setting, catalog))

        self.ask(prompt := ValuePrompt(setting, write), lambda _: then and then())
        self.workspace.with_catalog(opened, contract.settings, setting.path, offer)

    def add(self) -> None:
        target = self._here if self._here.holds is list else self._chosen()
        if target.holds is not list:
            self._open(target)
            return
        count = len(target.value) if isinstance(target.value, list) else 0
        item = setting_at(self._opened.editable, (*target.path, count))
        self._go(item.path if item.holds else target.path)
        if item.holds:
            self._ask_for_required(set())
        else:
            self._ask(item)

    def _ask_for_required(self, asked: set[KeyPath]) -> None:
        """One answer may call for others, as a server's type does for its host."""
        needed = (each for each in self.rows.rows if each.required and not each.is_set and not each.holds)
        if setting := next((each for each in needed if each.path not in asked), None):
            self._show(setting.path)
            self._ask(setting, lambda: self._ask_for_required(asked | {setting.path}))

    def remove_chosen(self) -> None:
        if (setting := self._chosen()).is_set:
            self._apply(without(self._opened.editable.document, setting.path), setting.path)

    def move_item(self, step: int) -> None:
        index = self._chosen().path[-1]
        if isinstance(index, int) and 0 <= index + step < len(self._here.value):
            target = (*self.path, index + step)
            self._apply(self._opened.editable.document.move((*self.path, index), target), target)

    def _apply(self, document: Document, at: KeyPath) -> None:
        before = self._opened.document
        self._opened.apply(document, "change")
        # An item goes with its last setting, and the next item must not show in its place.
        for depth, step in enumerate(self.path):
            items = self.path[:depth]
            if isinstance(step, int) and len(document.get(items) or ()) < len(before.get(items) or ()):
                self.path = items
                break
        self._changed(at)

    def _changed(self, at: KeyPath | None) -> None:
        self._show(at)
        if not self._opened.is_linted:
            revision = self._opened.revision
            self.workspace.jobs.start("form", None, lambda _: revision.problems, self._linted)

    def _linted(self, _problems: object) -> None:
        if self.is_attached:
            self._show()

    def _cells(self, setting: Setting) -> list[Text]:
        problem = self._problems.get(setting.path)
        title = Text.assemble(
            paint(setting.title, "" if setting.is_set else "muted"), paint(" ›" if setting.holds else "", "muted")
        )
        missing = paint("required" if setting.required else "", "warning")
        sign = paint(PROBLEM_SIGNS[problem.level], problem.level) if problem else Text()
        value = paint(setting.summary, "muted" if setting.holds else "success") if setting.is_set else missing
        return [sign, title, value]
