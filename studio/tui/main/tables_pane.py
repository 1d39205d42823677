"""Pane 1: the contracts' tables, then the database's tables that have no contract yet."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from rich.text import Text
from textual.app import ComposeResult

from studio.errors import StudioError
from studio.sources import TableEntry
from studio.tui import keys
from studio.tui.main.pane import Pane
from studio.tui.text import OUTCOME_ROLES, outcome_label, paint, prose
from studio.tui.widgets.action_screen import Perform
from studio.tui.widgets.filter_box import FilterBox
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.verification import Outcome, Report
from studio.verification.results import SIGNS, WORST_FIRST
from studio.workspace import OpenContract, Workspace

_STATE_WIDTH = 10
_AROUND_A_NAME = _STATE_WIDTH + 10
_CONTRACTS = ("contracts", "Contracts")


@dataclass(frozen=True)
class TreeRow:
    group: tuple[str, str]  # its kind and its title
    name: str | None = None  # None for the group's own line
    opened: OpenContract | None = None
    entry: TableEntry | None = None


class TablesPane(Pane):
    BINDINGS = keys.TABLES_PANE

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "tables")
        self.border_title = "1 Tables"
        self.nodes: RowList[TreeRow] = RowList([ListColumn(), ListColumn(width=_STATE_WIDTH, right=True)], self._cells)
        self.filter = FilterBox("Find a table", self.nodes)
        self.target = self.nodes
        self.longest_row = 0  # in cells, with the borders
        self._folded: dict[tuple[str, str], bool] = {}
        self._states: dict[OpenContract, dict[str, Counter[Outcome]]] = {}
        self._rule_counts: dict[OpenContract, Counter[str]] = {}
        self._followed: tuple[OpenContract | None, str | None] = (None, None)

    def compose(self) -> ComposeResult:
        yield self.filter
        yield self.nodes

    @property
    def hints(self) -> list[tuple[str, str]]:
        node = self.nodes.current
        if node is None:
            return [("c", "connect")]
        if node.opened or node.group == _CONTRACTS:
            return [("enter", "open"), ("/", "filter"), ("r", "verify"), ("R", "verify all"), ("c", "connect")]
        if self.selection.marked_tables:
            draft = ("d", "draft marked")
        else:
            draft = ("enter", "draft") if node.entry else ("d", "draft schema")
        return [draft, ("/", "filter"), ("m", "mark"), ("c", "connect")]

    def show(self) -> None:
        was, selected = self.nodes.current, (self.selection.opened, self.selection.table)
        self._states.clear()
        rows: list[TreeRow] = []
        for group, members in self._groups().items():
            if found := [node for node in members if self.filter.matches(f"{group[1]}.{node.name}")]:
                rows += [TreeRow(group), *([] if self._is_folded(group) else found)]
        if not self.filter.value:
            self.longest_row = max((len(row.name or "") for row in rows), default=0) + _AROUND_A_NAME
        self.nodes.empty = self._empty_message()
        self.nodes.show(rows)
        moved, self._followed = selected != self._followed, selected
        index = self.nodes.find(lambda node: (node.opened, node.name) == selected) if moved and selected[0] else None
        index = self.nodes.find(lambda node: node == was) if index is None else index
        self.nodes.move_to(index if index is not None else self.nodes.cursor if was else 1)
        self._update_pointed_tables()

    def mark(self) -> None:
        node = self.nodes.current
        if node is None or node.entry is None:
            raise StudioError("Only a table without a contract can be marked for drafting.")
        self.selection.marked_tables ^= {node.entry}
        self.nodes.action_move(1)

    def under_cursor(self) -> Text:
        node = self.nodes.current
        if node and node.entry:
            size = f", about {node.entry.estimated_rows:,} rows" if node.entry.estimated_rows else ""
            about = f"{node.entry.schema}.{node.entry.name}: {node.entry.kind}{size}. {node.entry.comment or ''}"
            return Text.assemble(paint(about.rstrip()), prose(" Press `enter` to draft its contract.", "muted"))
        if node and node.opened:
            owner = node.opened.contract.owner
            results = tuple(each for each in self.workspace.results(node.opened) if each.rule.table == node.name)
            unrun = sum(rule.table == node.name for rule in node.opened.contract.rules) - len(results)
            found = f"{Report(results).summary}{f' {unrun:,} not run yet.' * (unrun > 0)} " if results else ""
            return paint(found) + paint(f"{node.opened.path}" + (f", owned by {owner}" if owner else ""), "muted")
        return Text()

    def on_input_changed(self) -> None:
        self.show()
        if self.filter.value:
            self.nodes.action_move(1 - self.nodes.cursor)

    def on_row_list_moved(self) -> None:
        node = self.nodes.current
        if node and node.opened:
            self.selection.select(node.opened, node.name if node.opened.contract.tables else None)
        self._update_pointed_tables()

    def on_row_list_chosen(self) -> None:
        node = self.nodes.current
        if node and node.opened:
            self.on_row_list_moved()
            self.post_message(Perform("focus_pane", "rules"))
        elif node and node.entry:
            self.post_message(Perform("draft.actions.draft"))
        elif node:
            self.action_fold(not self._is_folded(node.group))

    def action_fold(self, folded: bool) -> None:
        if node := self.nodes.current:
            self._folded[node.group] = folded
            self.nodes.action_move(self.nodes.rows.index(TreeRow(node.group)) - self.nodes.cursor)
            self.show()

    def _update_pointed_tables(self) -> None:
        """Tell the selection which tables to draft: the one under the cursor, or that schema's."""
        node = self.nodes.current
        members = [] if node is None else [node] if node.name else self._groups()[node.group]
        shown = (each for each in members if self.filter.matches(f"{each.group[1]}.{each.name}"))
        self.selection.pointed_tables = [each.entry for each in shown if each.entry]

    def _is_folded(self, group: tuple[str, str]) -> bool:
        workspace = self.workspace
        elsewhere = group[0] == "schema" and group[1] != workspace.default_schema and len(workspace.tables) > 30
        return not self.filter.value and self._folded.get(group, elsewhere)

    def _groups(self) -> dict[tuple[str, str], list[TreeRow]]:
        workspace = self.workspace
        groups: dict[tuple[str, str], list[TreeRow]] = defaultdict(list, {_CONTRACTS: []})
        covered = set()
        for opened in workspace.contracts:
            names = [table.physical_name for table in opened.contract.tables]
            group = (str(opened.path), opened.path.name) if len(names) > 1 else _CONTRACTS
            groups[group] += [TreeRow(group, name, opened) for name in names or [opened.path.name]]
            source = workspace.source_for(opened) or workspace.source
            schema = source and workspace.schema_of(opened, source)
            covered |= {(schema or workspace.default_schema, name) for name in names}
        for entry in sorted(workspace.tables, key=lambda entry: entry.schema != workspace.default_schema):
            if (entry.schema, entry.name) not in covered:
                groups["schema", entry.schema].append(TreeRow(("schema", entry.schema), entry.name, entry=entry))
        return groups

    def _empty_message(self) -> str:
        if self.filter.value:
            return "No table matches. Press `esc` to see them all."
        if self.workspace.source:
            return "This database has no tables. Press `c` to connect to another."
        return "Press `c` to connect to a database."

    def _cells(self, node: TreeRow) -> list[Text]:
        if node.name is None:
            title = paint(f"{'▸' if self._is_folded(node.group) else '▾'} {node.group[1]}", "bold")
            return [Text.assemble(title, paint(" · to draft" if node.group[0] == "schema" else "", "muted")), Text()]
        if node.entry:
            size = "view" if node.entry.kind != "table" else _short_count(node.entry.estimated_rows)
            mark = paint("+ " if node.entry in self.selection.marked_tables else "  ", "bold accent")
            return [Text.assemble(mark, paint(node.name)), paint(size, "muted")]
        assert node.opened
        unsaved = paint(" ●" if node.opened.unsaved else "", "warning")
        current = (node.opened, node.name) == self._followed
        return [
            Text.assemble("  ", paint(node.name, "primary" if current else ""), unsaved),
            self._state(node.opened, node.name),
        ]

    def _state(self, opened: OpenContract, table: str) -> Text:
        if opened not in self._states:
            self._states[opened] = defaultdict(Counter)
            self._rule_counts[opened] = Counter(rule.table for rule in opened.contract.rules)
            for result in self.workspace.results(opened):
                self._states[opened][result.rule.table][result.outcome] += 1
        counts, wanted = self._states[opened][table], self._rule_counts[opened][table]
        if (counts or opened.revision.is_linted) and opened.errors:
            return paint("✗ invalid", "error")
        if not counts:
            return paint("–", "muted")
        if not (broken := [outcome for outcome in WORST_FIRST[:3] if counts[outcome]]):
            if counts.total() < wanted:
                # A table passes only once all its rules have run.
                return paint(f"{counts.total():,} run", "muted")
            return outcome_label(Outcome.PASS) if counts[Outcome.PASS] else paint("–", "muted")
        # The worst alone. The status line has the rest.
        return paint(f"{SIGNS[broken[0]]} {counts[broken[0]]} {broken[0]}", OUTCOME_ROLES[broken[0]])


def _short_count(rows: int | None) -> str:
    for size, letter in ((10**9, "G"), (10**6, "M"), (10**3, "k"), (1, "")):
        if rows and rows >= size:
            return f"{rows / size:.0f}{letter}"
    return ""
