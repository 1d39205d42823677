"""Runs beyond the table as it stands: some of its rows, a staging table, another server, or all that it depends on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from studio.errors import StudioError
from studio.tui.actions import action
from studio.tui.actions.connecting import choose_server
from studio.tui.actions.verifying import verify, verify_table
from studio.verify import Options, Report

if TYPE_CHECKING:
    from studio.tui.app import StudioApp


@action("run_options", "w", "Verify", "Verify with a filter or a staging table")
def run_options(app: StudioApp) -> None:
    """Or check the metadata alone."""
    from studio.tui.screens.run_options import RunOptions

    def chosen(options: Options) -> None:
        app.workspace.options = options
        app.changed()
        verify_table(app)

    source = app.workspace.source_for(app.need_contract())
    app.ask(RunOptions(app.workspace.options, app.table or "", source.dialect.sqlglot_name if source else None), chosen)


@action("server", "", "Verify", "Verify on another server")
def other_server(app: StudioApp) -> None:
    """One of those that the contract lists."""
    opened = app.need_contract()
    if not opened.contract.servers:
        raise StudioError("This contract lists no servers. Press c to connect to a database.")
    choose_server(app, opened, lambda _: verify_table(app))


@action("gate", "g", "Verify", "Verify what the table depends on")
def gate(app: StudioApp) -> None:
    """Shows the dependency tree."""
    from studio.tui.screens.gate import GateDialog
    from studio.verify.gate import Dependency, Gate, tree_of
    from studio.verify.run import judge_all

    workspace, current = app.workspace, app.need_contract().editable
    if app.table is None:
        raise StudioError("This contract has no table.")
    owners = {id(opened.editable): opened for opened in workspace.contracts}
    tree = tree_of(current, app.table, [opened.contract for opened in workspace.contracts])
    wanted = [(owners[id(contract)], contract, rules) for contract, rules in tree.rules_to_verify()]

    def open_table(node: Dependency) -> None:
        if node.contract is None:
            raise StudioError(f"{node.name} has no contract. Draft one from pane 1.")
        app.select(owners[id(node.contract)], node.name)
        app.main.focus_pane("rules")

    def show() -> None:
        results = [r for o, c, rules in wanted for r in judge_all(c, rules, workspace.kept_for(o).measurements)]
        problems = [problem for opened, _, _ in wanted for problem in opened.problems if problem.level == "error"]
        app.ask(GateDialog(Gate(tree, Report(tuple(results), tuple(problems)))), open_table)

    verify(app, [(opened, rules) for opened, _, rules in wanted], then=show)
