"""Actions on one rule: keep, drop, add, edit, move the threshold, undo and redo."""

from collections.abc import Callable
from functools import partial

from studio.contract import Rule, Spelling, labels
from studio.contract import measures as m
from studio.contract.scopes.scoped_rules import within_scope
from studio.contract.write.placement import NeedsUpgrade
from studio.contract.write.threshold_edits import nudge
from studio.errors import StudioError
from studio.tui.app import StudioApp
from studio.tui.features.lint.actions import offer_upgrade
from studio.tui.features.rules.bulk_edits import change_chosen, choose_bulk_edit, toggle_chosen
from studio.tui.features.rules.form import RuleForm
from studio.tui.features.rules.preview import Preview
from studio.tui.features.settings.actions import open_form
from studio.verification.inspect.coverage import starting_rule
from studio.workspace import OpenContract, RuleRow
from studio.workspace.runs import measure_stale_rule


def toggle(app: StudioApp) -> None:
    row, opened = app.selection.need_row(), app.selection.need_contract()
    if app.selection.marked_rules:
        toggle_chosen(app)
    elif not row.checked:
        others = [each.rule for each in app.selection.rows if not each.checked and each is not row]
        with_upgrade(app, lambda: opened.keep(row.rule), lambda: _kept(app, row.rule, others))
    else:
        opened.drop(row.rule)
        _edited(app, row.rule)
        now = app.selection.row
        if row.rule.spelling is Spelling.PRIMARY_KEY:
            app.say("Dropped the primary key: both its promises, no nulls and no repeats.")
        elif now and now.checked and now.rule == row.rule:
            other = "the primary key" if now.rule.spelling is Spelling.PRIMARY_KEY else "another rule"
            app.say(f"Dropped, but {other} promises the same.", "warning")


def edit(app: StudioApp) -> None:
    row = app.selection.need_row()
    rule, document = row.rule, app.selection.need_contract().editable.document
    if app.selection.marked_rules:
        choose_bulk_edit(app)
    elif (rule.measure.has_threshold or isinstance(rule.measure, m.Due)) and rule.spelling is not Spelling.PRIMARY_KEY:
        open_rule_form(app, rule, row)
    elif not row.checked:
        raise StudioError("Keep this rule first: press space.")
    else:
        open_form(app, rule.path if isinstance(document.get(rule.path), dict) else rule.path[:-1])


def add(app: StudioApp) -> None:
    table = app.selection.need_contract().editable.table(app.selection.table or "")
    if table is None:
        raise StudioError("This contract has no table to add a rule to.")
    row = app.selection.row
    field = next(iter(row.rule.subject if row else table.fields), None)
    open_rule_form(app, Rule(table.physical_name, m.Nulls(field) if field else m.RowCount()))


def add_for_gap(app: StudioApp, field: m.Field | None, dimension: str) -> None:
    if table := app.selection.need_contract().editable.table(app.selection.table or ""):
        open_rule_form(app, starting_rule(table, field, dimension))


def move_threshold(app: StudioApp, up: bool) -> None:
    row, opened = app.selection.need_row(), app.selection.need_contract()
    if app.selection.marked_rules:
        change_chosen(app, partial(nudge, up=up))
        return
    if not row.checked:
        raise StudioError("Keep this rule first: press space.")
    moved = within_scope(row.rule, opened.editable, partial(nudge, up=up))
    with_upgrade(app, lambda: opened.change(_as_now(opened, row.rule), moved), lambda: _edited(app, moved))


def undo(app: StudioApp) -> None:
    app.say(f"Undid the last {app.selection.need_contract().undo()}.")
    app.main.show_last_edit()


def redo(app: StudioApp) -> None:
    app.say(f"Redid the {app.selection.need_contract().redo()}.")
    app.main.show_last_edit()


def open_rule_form(app: StudioApp, start: Rule, row: RuleRow | None = None) -> None:
    """To change the rule of `row`, or without one to add a rule that starts as `start`."""
    opened = app.selection.need_contract()
    table = opened.editable.table(start.table)
    if table is None:
        raise StudioError(f"This contract has no table `{start.table}`.")

    def write(rule: Rule) -> None:
        if row and row.checked:
            opened.change(_as_now(opened, row.rule), rule)
        elif rule in opened.contract.rules:
            raise StudioError(f"The contract already has `{labels.describe(rule)}` there.")
        else:
            opened.keep(rule)

    form = RuleForm(opened.editable, table, start, write, row is None, Preview(app.workspace, opened, table))
    form.on_needs_upgrade = lambda refusal: offer_upgrade(app, refusal.version, refusal.why, form.try_submit)
    app.ask(form, lambda rule: _edited(app, rule))


def with_upgrade(app: StudioApp, edit: Callable[[], object], then: Callable[[], object]) -> None:
    """Make an edit. If the contract's version cannot write it, offer the upgrade, and make it after that."""
    try:
        edit()
    except NeedsUpgrade as refusal:
        offer_upgrade(app, refusal.version, refusal.why, lambda: (edit(), then()))
    else:
        then()


def _as_now(opened: OpenContract, rule: Rule) -> Rule:
    """Find the rule in the current text, where an upgrade may have rewritten it."""
    same = [each for each in opened.editable.rules if each.table == rule.table and each == rule]
    if not same:
        raise StudioError("This rule is no longer in the contract.")
    return next((each for each in same if each.path == rule.path), same[0])


def _kept(app: StudioApp, rule: Rule, left_out: list[Rule]) -> None:
    """Tell the user if keeping this rule removed a suggestion with the same measure from the list."""
    _edited(app, rule)
    twin = next((each for each in left_out if each.measure == rule.measure), None)
    if twin and all(row.rule != twin for row in app.selection.rows):
        kept, gone = (labels.limit(each.threshold, each.unit) for each in (rule, twin))
        app.say(f"Kept the rule with the limit `{kept}`, in place of its twin with `{gone}`. Press `u` to undo.")


def _edited(app: StudioApp, rule: Rule) -> None:
    app.selection.follow(rule)
    measure_stale_rule(app.workspace)
