"""Pruning and changing rules."""

from __future__ import annotations

from typing import TYPE_CHECKING

from studio.contract import Rule, Spelling, wording
from studio.contract import measures as m
from studio.contract.thresholds import nudge
from studio.errors import StudioError
from studio.tui.actions import action
from studio.tui.actions.verifying import measure_again
from studio.workspace import RuleRow

if TYPE_CHECKING:
    from studio.tui.app import StudioApp


@action("toggle", "space", "Edit", "Keep or drop the rule")
def toggle(app: StudioApp) -> None:
    """A dropped rule stays in the list, to bring back."""
    row, opened = app.need_row(), app.need_contract()
    if row.checked:
        opened.drop(row.rule)
    else:
        opened.keep(row.rule)
    _edited(app, row.rule)


@action("edit", "enter", "Edit", "Edit the rule")
def edit(app: StudioApp) -> None:
    """Its values, threshold and severity."""
    row = app.need_row()
    in_text_only = isinstance(row.rule.measure, m.ColumnType | m.Unchecked | m.Broken)
    if in_text_only or row.rule.spelling is Spelling.PRIMARY_KEY:
        app.main.rule_chosen()
        app.main.focus_pane("yaml")
    else:
        open_rule_form(app, row.rule, row)


@action("add", "a", "Edit", "Add a rule")
def add(app: StudioApp) -> None:
    """On a column or on the whole table."""
    table = app.need_contract().editable.table(app.table or "")
    if table is None:
        raise StudioError("This contract has no table to add a rule to.")
    row = app.main.rules.current
    field = row.rule.subject[0] if row and row.rule.subject else next(iter(table.fields), None)
    open_rule_form(app, Rule(table.physical_name, m.Nulls(field) if field else m.RowCount()))


@action("raise", "+ =", "Edit", "Raise the threshold")
def raise_threshold(app: StudioApp) -> None:
    """By one round step."""
    _move(app, up=True)


@action("lower", "-", "Edit", "Lower the threshold")
def lower_threshold(app: StudioApp) -> None:
    """By one round step."""
    _move(app, up=False)


@action("undo", "u ctrl+z", "Edit", "Undo")
def undo(app: StudioApp) -> None:
    """Any edit, from any pane."""
    title = app.need_contract().undo()
    app.changed()
    app.say(f"Undid the last {title}.")


@action("redo", "U ctrl+y", "Edit", "Redo")
def redo(app: StudioApp) -> None:
    """The edit that was last undone."""
    title = app.need_contract().redo()
    app.changed()
    app.say(f"Redid the {title}.")


def open_rule_form(app: StudioApp, start: Rule, row: RuleRow | None = None) -> None:
    """To change the rule of `row`, or without one to add a rule that starts as `start`."""
    from studio.tui.screens.rule_form import RuleForm

    opened = app.need_contract()
    table = opened.editable.table(start.table)
    if table is None:
        raise StudioError(f"This contract has no table `{start.table}`.")

    def write(rule: Rule) -> None:
        if row and row.checked:
            opened.change(row.rule, rule)
        elif rule in opened.contract.rules:
            raise StudioError(f"The contract already has `{wording.describe(rule)}` there.")
        else:
            opened.keep(rule)

    app.ask(RuleForm(opened.editable, table, start, write, new=row is None), lambda rule: _edited(app, rule))


def _move(app: StudioApp, up: bool) -> None:
    row = app.need_row()
    if not row.checked:
        raise StudioError("Keep this rule first: press space.")
    moved = nudge(row.rule, up)
    app.need_contract().change(row.rule, moved)
    _edited(app, moved)


def _edited(app: StudioApp, rule: Rule) -> None:
    app.changed()
    app.main.rules.follow(rule)
    app.main.rule_chosen()
    measure_again(app)
