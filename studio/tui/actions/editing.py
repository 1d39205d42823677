"""Pruning and changing rules."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from studio.contract import Rule, Spelling, wording
from studio.contract import measures as m
from studio.contract.spelling import NeedsUpgrade
from studio.contract.thresholds import nudge
from studio.errors import StudioError
from studio.tui.actions import action
from studio.tui.actions.forms import open_form
from studio.tui.actions.many import change_chosen, drop_chosen, keep_chosen, many
from studio.tui.actions.verifying import measure_again
from studio.workspace import OpenContract, RuleRow

if TYPE_CHECKING:
    from studio.tui.app import StudioApp


@action("toggle", "space", "Edit", "Keep or drop the rule")
def toggle(app: StudioApp) -> None:
    """A dropped rule stays in the list, to bring back."""
    row, opened = app.need_row(), app.need_contract()
    if app.main.rules.marked:
        (drop_chosen if any(each.checked for each in app.main.rules.chosen()) else keep_chosen)(app)
    elif not row.checked:
        others = [each.rule for each in app.main.rules.rows.rows if not each.checked and each is not row]
        with_upgrade(app, lambda: opened.keep(row.rule), lambda: _kept(app, row.rule, others))
    else:
        opened.drop(row.rule)
        _edited(app, row.rule)
        now = app.main.rules.current
        if row.rule.spelling is Spelling.PRIMARY_KEY:
            app.say("Dropped the primary key: both its promises, no nulls and no repeats.")
        elif now and now.checked and now.rule == row.rule:
            other = "the primary key" if now.rule.spelling is Spelling.PRIMARY_KEY else "another rule"
            app.say(f"Dropped, but {other} promises the same.", "warning")


@action("edit", "enter", "Edit", "Edit the rule")
def edit(app: StudioApp) -> None:
    """Its values, threshold and severity."""
    row = app.need_row()
    rule, document = row.rule, app.need_contract().editable.document
    has_no_threshold = isinstance(rule.measure, m.ColumnType | m.Unchecked | m.Broken)
    if app.main.rules.marked:
        many(app)
    elif not (has_no_threshold or rule.spelling is Spelling.PRIMARY_KEY):
        open_rule_form(app, rule, row)
    elif not row.checked:
        raise StudioError("Keep this rule first: press space.")
    else:
        open_form(app, rule.path if isinstance(document.get(rule.path), dict) else rule.path[:-1])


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
    app.say(f"Undid the last {_travel(app, app.need_contract().undo)}.")


@action("redo", "U ctrl+y", "Edit", "Redo")
def redo(app: StudioApp) -> None:
    """The edit that was last undone."""
    app.say(f"Redid the {_travel(app, app.need_contract().redo)}.")


def open_rule_form(app: StudioApp, start: Rule, row: RuleRow | None = None) -> None:
    """To change the rule of `row`, or without one to add a rule that starts as `start`."""
    from studio.tui.preview import Preview
    from studio.tui.screens.rule_form import RuleForm

    opened = app.need_contract()
    table = opened.editable.table(start.table)
    if table is None:
        raise StudioError(f"This contract has no table `{start.table}`.")

    def write(rule: Rule) -> None:
        if row and row.checked:
            opened.change(_as_now(opened, row.rule), rule)
        elif rule in opened.contract.rules:
            raise StudioError(f"The contract already has `{wording.describe(rule)}` there.")
        else:
            opened.keep(rule)

    form = RuleForm(opened.editable, table, start, write, row is None, Preview(app, opened, table))
    form.on_needs_upgrade = lambda refusal: _offer_upgrade(app, refusal, form.action_submit)
    app.ask(form, lambda rule: _edited(app, rule))


def with_upgrade(app: StudioApp, edit: Callable[[], object], then: Callable[[], object]) -> None:
    """Make an edit. If the contract's version cannot write it, offer the upgrade, and make it after that."""
    try:
        edit()
    except NeedsUpgrade as refusal:
        _offer_upgrade(app, refusal, lambda: (edit(), then()))
    else:
        then()


def _offer_upgrade(app: StudioApp, refusal: NeedsUpgrade, then: Callable[[], object]) -> None:
    from studio.tui.actions.fixing import offer_upgrade

    app.attempt(lambda: offer_upgrade(app, refusal.version, refusal.why, then))


def _as_now(opened: OpenContract, rule: Rule) -> Rule:
    """An upgrade may have respelt it."""
    same = [each for each in opened.editable.rules if each.table == rule.table and each == rule]
    if not same:
        raise StudioError("This rule is no longer in the contract.")
    return next((each for each in same if each.path == rule.path), same[0])


def _travel(app: StudioApp, go: Callable[[], str]) -> str:
    app.main.yaml.on_text_area_changed()
    title, yaml = go(), app.main.yaml
    app.changed()
    if app.main.active is yaml and yaml.line != yaml.changed_line:
        yaml.editor.go_to(yaml.changed_line)
    return title


def _move(app: StudioApp, up: bool) -> None:
    row, opened = app.need_row(), app.need_contract()
    if app.main.rules.marked:
        change_chosen(app, lambda rule: nudge(rule, up))
        return
    if not row.checked:
        raise StudioError("Keep this rule first: press space.")
    moved = nudge(row.rule, up)
    with_upgrade(app, lambda: opened.change(_as_now(opened, row.rule), moved), lambda: _edited(app, moved))


def _kept(app: StudioApp, rule: Rule, left_out: list[Rule]) -> None:
    """Keeping one of two twins takes the other off the list, which must not go unnoticed."""
    _edited(app, rule)
    twin = next((each for each in left_out if each.measure == rule.measure), None)
    if twin and app.main.rules.rows.find(lambda row: row.rule == twin) is None:
        kept, gone = (wording.limit(each.threshold, each.unit) for each in (rule, twin))
        app.say(f"Kept the rule with the limit `{kept}`, in place of its twin with `{gone}`. Press `u` to undo.")


def _edited(app: StudioApp, rule: Rule) -> None:
    app.changed()
    app.main.rules.follow(rule)
    app.main.rule_chosen()
    measure_again(app)
