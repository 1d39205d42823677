"""Keeping, dropping and changing many rules at once."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from studio.contract import Rule, Spelling
from studio.contract.scopes.scoped_rules import unscoped, within_scope
from studio.contract.wording import count
from studio.contract.write.threshold_edits import nudge, read_threshold
from studio.errors import StudioError
from studio.sources import Job
from studio.tui.app import StudioApp
from studio.tui.widgets.dialog import Choice, Picker, Prompt
from studio.workspace.rule_edits import Progress, RuleEdits, change_rules, drop_rules, keep_rules

# Up to this many rules are edited without a worker, so that the next key sees the result.
_AT_ONCE = 10


def choose_bulk_edit(app: StudioApp) -> None:
    app.selection.need_row()
    kept, left_out = _kept(app), _left_out(app)
    edits: list[tuple[list[Rule], str, Callable[[], object]]] = [
        (kept, f"Drop {count(len(kept), 'rule')}", partial(drop_many, app, kept)),
        (left_out, f"Keep {count(len(left_out), 'rule')}", partial(keep_many, app, left_out)),
        (kept, f"Set the threshold of {count(len(kept), 'rule')}", partial(_ask_for_threshold, app)),
        (kept, "Raise their thresholds", partial(change_chosen, app, lambda rule: nudge(rule, True))),
        (kept, "Lower their thresholds", partial(change_chosen, app, lambda rule: nudge(rule, False))),
        (kept, "Make them only warn", partial(change_chosen, app, partial(_with_severity, warns=True))),
        (kept, "Make them fail the run", partial(change_chosen, app, partial(_with_severity, warns=False))),
    ]
    choices = [Choice(edit, title) for rules, title, edit in edits if rules]
    if not choices:
        raise StudioError("There are only column types here, which are no rules to change.")
    if app.selection.marked_rules:
        which = "The marked rules"
    else:
        which = "The filtered rules" if app.selection.filter else f"All of {app.selection.table}"
    app.ask(Picker(which, choices), lambda edit: edit())


def toggle_chosen(app: StudioApp) -> None:
    if any(row.checked for row in app.selection.chosen_rows):
        drop_many(app, _kept(app))
    else:
        keep_many(app, _left_out(app))


def drop_many(app: StudioApp, rules: list[Rule]) -> None:
    opened = app.selection.need_contract()
    _run(app, "Dropped", rules, partial(drop_rules, opened.editable, opened.dropped, rules))


def keep_many(app: StudioApp, rules: list[Rule]) -> None:
    opened = app.selection.need_contract()
    _run(app, "Kept", rules, partial(keep_rules, opened.editable, opened.dropped, rules))


def change_chosen(app: StudioApp, change: Callable[[Rule], Rule]) -> None:
    opened, rules, selection = app.selection.need_contract(), _kept(app), app.selection
    contract, results = opened.editable, list[Rule]()

    def changed(rule: Rule) -> Rule:
        results.append(within_scope(rule, contract, change))
        return results[-1]

    def keep_marks() -> None:
        if selection.marked_rules:
            selection.mark_rules([*selection.marked_rules, *results])

    _run(app, "Changed", rules, partial(change_rules, opened.editable, opened.dropped, rules, changed), keep_marks)


def _run(
    app: StudioApp,
    verb: str,
    rules: Sequence[Rule],
    edit: Callable[[Progress | None], RuleEdits],
    then: Callable[[], object] | None = None,
) -> None:
    opened = app.selection.need_contract()
    revision = opened.revision
    if not rules:
        raise StudioError("None of these rules is kept. Press space to keep them.")

    def work(job: Job) -> RuleEdits:
        def progress(done: int) -> None:
            job.check()
            if done % 100 == 0:
                job.progress("Editing rules", done, len(rules))

        return edit(progress)

    def finish(edits: RuleEdits) -> None:
        if opened.revision is not revision or (app.screen is not app.main and len(rules) > _AT_ONCE):
            raise StudioError("The contract was in use meanwhile, so these rules were left as they were.")
        opened.commit(edits)
        if then:
            then()
        left = f" Left {count(len(edits.refusals), 'rule')} alone: {edits.refusals[0]}" if edits.refusals else ""
        app.say(f"{verb} {count(edits.done, 'rule')}. Press `u` to undo.{left}", "warning" if left else "foreground")

    if len(rules) <= _AT_ONCE:
        finish(edit(None))
    else:
        app.jobs.start("many", "Editing rules", work, finish)


def _ask_for_threshold(app: StudioApp) -> None:
    rules = _kept(app)

    def checked(text: str) -> str:
        refusals = []
        for rule in rules:
            try:
                read_threshold(text, unscoped(rule))
                return text
            except StudioError as refusal:
                refusals.append(refusal)
        raise refusals[0]

    prompt = Prompt("Threshold", f"For {count(len(rules), 'rule')}, such as `0`, `<= 10`, `< 1%` or `24h`.", checked)
    app.ask(prompt, lambda text: change_chosen(app, partial(read_threshold, text)))


def _with_severity(rule: Rule, warns: bool) -> Rule:
    return rule if rule.only_warns == warns else replace(rule, severity="warning" if warns else None)


def _kept(app: StudioApp) -> list[Rule]:
    return [
        row.rule for row in app.selection.chosen_rows if row.checked and row.rule.spelling is not Spelling.DECLARATION
    ]


def _left_out(app: StudioApp) -> list[Rule]:
    return [row.rule for row in app.selection.chosen_rows if not row.checked]
