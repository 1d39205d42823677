"""The gate dialog: a table's dependency tree, with each table's result."""

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Static

from studio.errors import StudioError
from studio.tui.app import StudioApp
from studio.tui.features.verify.actions import verify
from studio.tui.text import OUTCOME_ROLES, outcome_label, paint, prose, rule_title
from studio.tui.widgets.dialog import Dialog
from studio.tui.widgets.row_list import ListColumn, RowList
from studio.verification import Outcome, Report, Run
from studio.verification.gate import Dependency, Gate, tree_of
from studio.verification.results import WORST_FIRST
from studio.verification.run import judge_all

_MOST_BLOCKERS = 3


class GateDialog(Dialog[Dependency]):
    def __init__(self, gate: Gate) -> None:
        super().__init__(f"What {gate.tree.name} depends on", ("↑↓", "choose"), ("enter", "open the table"))
        self._gate, lines = gate, list(gate.tree.walk())
        width = min(max(len(branch + node.name) for branch, node in lines), 32)
        self.rows: RowList[tuple[str, Dependency]] = RowList(
            [ListColumn(width=width + 1), ListColumn()], self._cells, "choices"
        )
        self.rows.styles.height = min(len(lines), 8)
        self._lines, self._blockers = lines, Static(classes="hints")

    def body(self) -> ComposeResult:
        role = "error" if not self._gate.ok else "warning" if self._gate.checked_nothing else "success"
        yield Static(paint(self._gate.verdict, f"bold {role}"))
        yield self.rows
        yield self._blockers

    def on_mount(self) -> None:
        self.rows.show(self._lines)
        self.on_row_list_moved()

    def on_row_list_moved(self) -> None:
        node = self._lines[self.rows.cursor][1]
        results = self._gate.report.results if node is self._gate.tree else self._gate.results_of(node)
        notable = [each for each in results if each.outcome not in (Outcome.PASS, Outcome.SKIPPED)]
        notable.sort(key=lambda result: WORST_FIRST.index(result.outcome))
        lines = [
            Text.assemble(
                outcome_label(each.outcome),
                paint(f"  {rule_title(each.rule)}: ", "bold"),
                prose(each.message),
            )
            for each in notable[:_MOST_BLOCKERS]
        ]
        more = [paint(f"… and {len(notable) - len(lines):,} more.", "muted")] if len(notable) > len(lines) else []
        self._blockers.update(Text("\n").join(lines + more))
        self._blockers.display = bool(lines)

    def submit(self) -> None:
        self.answer(self._lines[self.rows.cursor][1])

    def _cells(self, line: tuple[str, Dependency]) -> list[Text]:
        outcome, state = self._gate.state(line[1])
        name = Text.assemble(paint(line[0], "muted"), paint(line[1].name))
        return [name, paint(state, OUTCOME_ROLES[outcome] if outcome else "muted")]


def gate(app: StudioApp) -> None:
    workspace, current = app.workspace, app.selection.need_contract().editable
    if app.selection.table is None:
        raise StudioError("This contract has no table.")
    owners = {id(opened.editable): opened for opened in workspace.contracts}
    tree = tree_of(current, app.selection.table, [opened.contract for opened in workspace.contracts])
    wanted = [(owners[id(contract)], contract, rules) for contract, rules in tree.rules_to_verify()]

    def open_table(node: Dependency) -> None:
        if node.contract is None:
            raise StudioError(f"{node.name} has no contract. Draft one from pane 1.")
        app.selection.select(owners[id(node.contract)], node.name)
        app.main.focus_pane("rules")

    def show() -> None:
        results = [r for o, c, rules in wanted for r in judge_all(c, rules, workspace.cache_for(o).measurements)]
        relied_on = tree.relies_on([opened.contract for opened in workspace.contracts])
        problems = [each for contract in relied_on for each in owners[id(contract)].problems if each.level == "error"]
        report = Report(tuple(results), tuple(problems), run=Run.of(workspace.options))
        app.ask(GateDialog(Gate(tree, report)), open_table)

    verify(app, [(opened, rules) for opened, _, rules in wanted], then=show)
