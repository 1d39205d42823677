"""The four panes, and how they follow each other."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingsMap
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widgets import Input, Static, TextArea

from studio.contract import Rule
from studio.tui.actions import ACTIONS
from studio.tui.panes.details import DetailsPane
from studio.tui.panes.pane import Pane
from studio.tui.panes.rules import RulesPane
from studio.tui.panes.tables import TablesPane
from studio.tui.panes.yaml import YamlPane
from studio.tui.text import key_hints, paint, prose
from studio.tui.widgets.bars import Header, Status
from studio.verify import Options
from studio.workspace import OpenContract

if TYPE_CHECKING:
    from studio.tui.app import StudioApp

NARROW = 110
_PANE_TITLES = {"tables": " 1 Tables ", "rules": " 2 Rules ", "yaml": " 3 YAML ", "details": " 4 Results "}


class MainScreen(Screen[None]):
    AUTO_FOCUS = "#tables RowList"

    def __init__(self, studio: StudioApp) -> None:
        super().__init__()
        self.studio = studio
        self.header, self.status = Header(studio), Status(studio, self._under_cursor)
        self.tables, self.rules = TablesPane(studio), RulesPane(studio)
        self.yaml, self.details = YamlPane(studio), DetailsPane(studio)
        self.panes: dict[str, Pane] = {str(p.id): p for p in (self.tables, self.rules, self.yaml, self.details)}
        self.active: Pane = self.tables
        self._upper = Horizontal(self.tables, self.rules, self.yaml, id="upper")
        self._pane_bar, self._hints = Static(id="pane-bar"), Static(id="hints")
        self._scope = Static(id="scope")
        self._selection: object = None
        self.set_class(studio.size.width < NARROW, "narrow")
        self.tables.add_class("shown")
        self._bindings = BindingsMap.merge([self._bindings, BindingsMap(_action_bindings())])

    def compose(self) -> ComposeResult:
        yield from (self.header, self._scope, self._pane_bar, self._upper, self.details, self.status, self._hints)

    def on_mount(self) -> None:
        self.show()

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width < NARROW, "narrow")
        self.call_after_refresh(self._show_bars)

    def on_descendant_focus(self) -> None:
        within = self.focused.ancestors if self.focused else []
        self._activate(next((pane for pane in self.panes.values() if pane in within), self.active))

    def on_click(self, event: events.Click) -> None:
        edge = 1
        for name, title in _PANE_TITLES.items() if event.widget is self._pane_bar else ():
            if edge <= event.x < (edge := edge + len(title)):
                self.focus_pane(name)

    def show(self) -> None:
        studio = self.studio
        self.yaml.show()
        if studio.opened and not (studio.table and studio.opened.contract.table(studio.table)):
            studio.table = next((table.physical_name for table in studio.opened.contract.tables), None)
        for part in (self.header, self.tables, self.rules, self.details):
            part.show()
        if self._selection != (selection := (studio.opened, studio.table)):
            self._selection = selection
            self._show_rule_in_yaml()
        self._show_bars()

    def catch_up(self) -> None:
        """Read what was just typed, so that an action never works on an older text."""
        if self.yaml.typing:
            self.show()

    def focus_pane(self, name: str) -> None:
        self._activate(self.panes[name])
        self.set_focus(self.active.target)

    def go_to_rule(self, opened: OpenContract, rule: Rule) -> None:
        table = rule.table or (self.studio.table if opened is self.studio.opened else None)
        if (opened, table) != (self.studio.opened, self.studio.table):
            self.studio.select(opened, table)
        self.rules.follow_path(rule.path)
        self.rules.follow(rule)
        self.rule_chosen()

    def rule_chosen(self) -> None:
        self._show_rule_in_yaml()
        if self.active is not self.details and self.details.tab.is_mounted:
            self.details.follow_rule()
        self.cursor_moved()

    def line_chosen(self, line: int) -> None:
        opened = self.studio.opened
        if opened and not opened.document.error:
            path = opened.document.path_at(line)
            rules = (rule.table for rule in opened.contract.rules if rule.path == path[:2])
            tables = (table.physical_name for table in opened.contract.tables if table.path == path[:2])
            if (table := next(tables, None) or next(rules, None)) and table != self.studio.table:
                self._selection = (opened, table)
                self.studio.select(opened, table)
            self.rules.follow_path(path)
            if self.active is not self.details and self.details.tab.is_mounted:
                self.details.follow_rule()
        self.cursor_moved()

    def cursor_moved(self) -> None:
        self.status.message = None
        self._show_bars()

    def _show_rule_in_yaml(self) -> None:
        row, opened = self.rules.current, self.studio.opened
        if row is None or opened is None or opened.document.error or self.active is self.yaml:
            return
        table = row.contract.table(row.rule.table)
        column = table.fields.get(row.rule.subject[0]) if table and row.rule.subject else None
        parent = column or table
        path = row.rule.path if row.checked else parent.path if parent else ()
        self.yaml.editor.go_to(opened.document.position(path).line)

    def _activate(self, pane: Pane) -> None:
        if pane is not self.active:
            self.catch_up()
            self.active = pane
            for each in self.panes.values():
                each.set_class(each is pane, "shown")
            self._upper.set_class(pane is self.details, "hidden")
        self._show_bars()

    def _under_cursor(self) -> Text:
        row = self.rules.current if self.active is self.rules else None
        return (self.yaml.under_cursor() if row and row.checked else None) or self.active.under_cursor()

    def _show_bars(self) -> None:
        typing = isinstance(self.focused, Input | TextArea)
        hints = [("enter", "done"), ("esc", "clear")] if isinstance(self.focused, Input) else self.active.hints
        always = [("^p", "commands"), ("f1", "help")] if typing else [("?", "help")]
        hints = hints if typing else [*hints, (":", "commands"), ("q", "quit")]
        while hints and key_hints(*hints, *always).cell_len > self.size.width - 2:
            hints = hints[:-1]
        self._scope.update(scope := _narrowing(self.studio.workspace.options), layout=False)
        self._scope.display = bool(scope)
        self._hints.update(key_hints(*hints, *always), layout=False)
        titles = (paint(t, "bold reverse primary" if n == self.active.id else "muted") for n, t in _PANE_TITLES.items())
        self._pane_bar.update(Text().join(titles), layout=False)
        self.status.show()


def _narrowing(options: Options) -> Text:
    """Always in view, so that a pass on part of the data is not taken for a pass on all of it."""
    parts = [options.where and f"where {options.where}", options.schema and f"in schema {options.schema}"]
    parts += [f"{other} for {name}" for name, other in options.tables.items()] + [
        "metadata only" * options.metadata_only
    ]
    said = ", ".join(filter(None, parts))
    return prose(f"▲ Verifying {said}. Press `w` to change.", "warning") if said else Text()


def _action_bindings() -> list[Binding]:
    return [
        Binding(key, f"app.run('{action.name}')", priority=action.anywhere and len(key) > 1)
        for action in ACTIONS.values()
        for key in action.keys
    ]
