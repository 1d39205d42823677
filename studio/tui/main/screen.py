"""The four panes, redrawn when the workspace announces a change, and the actions that move among them."""

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Input, Static, TextArea

from studio.errors import StudioError
from studio.linter import Problem
from studio.tui import keys
from studio.tui.main.bars import Header, Status, run_options_line
from studio.tui.main.details_pane import TABS, DetailsPane
from studio.tui.main.layout import PANES, Layout
from studio.tui.main.pane import Pane
from studio.tui.main.rules_pane import RulesPane
from studio.tui.main.tables_pane import TablesPane
from studio.tui.main.yaml_pane import YamlPane
from studio.tui.text import key_hints, paint
from studio.tui.widgets.action_screen import ActionScreen
from studio.workspace.changes import ChangeKind
from studio.workspace.workspace import Workspace

_PANE_TITLES = {"tables": " 1 Tables ", "rules": " 2 Rules ", "yaml": " 3 YAML ", "details": " 4 Results "}
_MEASUREMENT_PAUSE = 0.15


class MainScreen(ActionScreen[None]):
    ACTIONS = [action for group in keys.MAIN.values() for action in group]
    BINDINGS = keys.bindings(ACTIONS)
    AUTO_FOCUS = "#tables RowList"

    def __init__(self, workspace: Workspace, width: int) -> None:
        super().__init__()
        self.workspace, self.selection = workspace, workspace.selection
        self.header, self.status = Header(workspace), Status(workspace, self._under_cursor)
        self.tables, self.rules = TablesPane(workspace), RulesPane(workspace)
        self.yaml, self.details = YamlPane(workspace), DetailsPane(workspace)
        self.panes: dict[str, Pane] = {str(p.id): p for p in (self.tables, self.rules, self.yaml, self.details)}
        self.active: Pane = self.tables
        self._upper = Horizontal(self.tables, self.rules, self.yaml, id="upper")
        self._pane_bar, self._hints = Static(id="pane-bar"), Static(id="hints")
        self._scope = Static(id="scope")
        self.pending: set[ChangeKind] = set()  # announced, and not drawn yet
        self.room, self._width = Layout(workspace.settings), width
        self._arrange()

    def compose(self) -> ComposeResult:
        yield from (self.header, self._scope, self._pane_bar, self._upper, self.details, self.status, self._hints)

    def on_mount(self) -> None:
        self.workspace.listeners.append(self._changed)
        self._changed(ChangeKind.CONTENT)
        self._redraw()

    def on_unmount(self) -> None:
        self.workspace.listeners.remove(self._changed)

    def on_resize(self, event: events.Resize) -> None:
        self._width = event.size.width
        self._arrange()
        self.call_after_refresh(self._show_bars)

    def on_descendant_focus(self) -> None:
        within = self.focused.ancestors if self.focused else []
        self._activate(next((pane for pane in self.panes.values() if pane in within), self.active))

    def on_click(self, event: events.Click) -> None:
        edge = 1
        for name, title in _PANE_TITLES.items() if event.widget is self._pane_bar else ():
            if edge <= event.x < (edge := edge + len(title)):
                self.focus_pane(name)

    def on_row_list_moved(self) -> None:
        self.clear_message()

    def on_text_area_selection_changed(self) -> None:
        self.clear_message()

    def show_message(self, text: Text | None) -> None:
        self.status.message = text
        self._show_bars()

    @property
    def is_typing(self) -> bool:
        """From a keystroke in the YAML until all panes have drawn it."""
        return self.yaml.typing is not None

    def problem_under_cursor(self) -> Problem | None:
        here = self.active.problems_here(self.yaml.line)
        return next((problem for problem in here if problem.fix), next(iter(here), None))

    def focus_pane(self, name: str) -> None:
        self._activate(self.panes[name])
        self.set_focus(self.active.target)

    def show_tab(self, name: str, focus: bool | None = None) -> None:
        """By default the tab takes the focus only where its pane is not in view."""
        self.details.switch(name, focus=not self.details.display if focus is None else focus)

    def toggle_zoom(self) -> None:
        self.room.toggle_zoom()
        self._arrange()

    def toggle_hidden(self) -> None:
        name = str(self.active.id)
        if self.active is self.rules:
            raise StudioError("The rules stay. Go to another pane to hide it, or press `z` for this one alone.")
        self.room.toggle_hidden(name)
        if name in self.room.hidden:
            self.focus_pane("rules")
            self.say(
                f"That pane now shows only while you are in it. Press `{PANES.index(name) + 1}` and `Z` to keep it."
            )
        else:
            self.say("This pane stays in view.")

    def go_to_line(self, line: int, column: int | None = None) -> None:
        self.yaml.editor.go_to(line, column)
        self.selection.go_to_line(self.yaml.line)

    def show_first_fix(self) -> None:
        if tab := self.details.tabs.get("problems"):
            tab.rewind()
        self.show_tab("problems", focus=True)

    def show_last_edit(self) -> None:
        if self.active is self.yaml and self.yaml.line != self.yaml.changed_line:
            self.yaml.editor.go_to(self.yaml.changed_line)

    def show_new_draft(self) -> None:
        self.tables.filter.action_close()
        self.focus_pane("rules")
        self.show_tab("evidence", focus=False)

    def turn_tab(self, step: int) -> None:
        names = list(TABS)
        self.show_tab(names[(names.index(self.details.tab_name) + step) % len(names)])

    def open_filter(self) -> None:
        pane = self.tables if self.active is self.tables or self.selection.opened is None else self.rules
        self.focus_pane(str(pane.id))
        pane.filter.open()

    def search_yaml(self) -> None:
        self.selection.need_contract()
        if not self.yaml.search.has_focus:
            self.focus_pane("yaml")
        self.yaml.search.open()

    def complete_word(self) -> None:
        self.selection.need_contract()
        self.focus_pane("yaml")
        self.yaml.complete(lambda: self.say("Nothing to complete here.", "muted"))

    def mark(self) -> None:
        if self.active is self.rules:
            self.rules.action_mark(1)
        else:
            self.tables.mark()

    def back(self) -> None:
        box = self.tables.filter if self.active is self.tables else self.rules.filter
        if self.workspace.jobs.cancel_all():
            self.say("Cancelled.")
        elif self.active in (self.yaml, self.details):
            self.focus_pane("rules")
        elif box.value:
            box.action_close()
        else:
            self.focus_pane("tables")

    def _changed(self, change: ChangeKind) -> None:
        """Batch changes into one redraw, and throttle the redraws for measurements."""
        if change is ChangeKind.CONTENT:
            self.yaml.show_text()  # at once, or a keystroke could land in the older text
        if change is ChangeKind.PROGRESS:
            self.status.show()
            if not self.workspace.jobs.progress:
                self.call_later(self._redraw)
        elif change is not ChangeKind.TYPING and change not in self.pending:
            self.pending.add(change)
            if change is ChangeKind.MEASUREMENTS:
                self.set_timer(_MEASUREMENT_PAUSE, self._redraw)
            else:
                self.call_later(self._redraw)

    def _redraw(self) -> None:
        changes, self.pending = self.pending, set()
        opened = self.selection.opened
        if ChangeKind.DETAILS in changes and self.is_typing:
            # Until a worker has linted the typed text, drawing would do so on this thread.
            changes.remove(ChangeKind.DETAILS)
            if opened and opened.revision.is_linted:
                changes.add(ChangeKind.CONTENT)
        if changes & {ChangeKind.CONTENT, ChangeKind.MEASUREMENTS}:
            for part in (self.yaml, self.header, self.tables, self.rules, self.details):
                part.show()
            self._arrange()
        else:
            for part in (self.yaml, self.header, self.details) if ChangeKind.DETAILS in changes else ():
                part.show()
            self.tables.nodes.refresh()
        if changes & {ChangeKind.RULE, ChangeKind.LINE}:
            self.rules.show_rows()
            if self.active is not self.details:
                self.details.follow_rule()
        if ChangeKind.RULE in changes and self.active is not self.yaml and (line := self.selection.line):
            self.yaml.editor.go_to(line)
        if changes:
            self._show_bars()

    def _activate(self, pane: Pane) -> None:
        if pane is not self.active:
            self.pending |= {ChangeKind.CONTENT} if self.yaml.typing else set()
            self._redraw()
            self.active = pane
            self.room.activate(str(pane.id))
            self._arrange()
        self._show_bars()

    def _arrange(self) -> None:
        widths = self.room.widths(self._width, self.tables.longest_row)
        for name, pane in self.panes.items():
            pane.display = name in widths
            if name in widths:
                pane.styles.width = widths[name]
        self._upper.display = bool(widths.keys() - {"details"})
        self.set_class(self.room.is_single(self._width), "single")
        self._pane_bar.display = len(widths) < len(self.panes)
        self.details.set_class(self.active is self.details, "in-use")

    def _under_cursor(self) -> Text:
        row = self.selection.row if self.active is self.rules else None
        return (self.yaml.under_cursor() if row and row.checked else None) or self.active.under_cursor()

    def _show_bars(self) -> None:
        typing = isinstance(self.focused, Input | TextArea)
        hints = [("enter", "done"), ("esc", "clear")] if isinstance(self.focused, Input) else self.active.hints
        always = [("^p", "commands"), ("f1", "help")] if typing else [("?", "help")]
        hints = hints if typing else [*hints, (":", "commands"), ("q", "quit")]
        while hints and key_hints(*hints, *always).cell_len > self.size.width - 2:
            hints = hints[:-1]
        self._scope.update(scope := run_options_line(self.workspace.options), layout=False)
        self._scope.display = bool(scope)
        self._hints.update(key_hints(*hints, *always), layout=False)
        titles = (paint(t, "bold reverse primary" if n == self.active.id else "muted") for n, t in _PANE_TITLES.items())
        self._pane_bar.update(Text().join(titles), layout=False)
        self.status.show()
