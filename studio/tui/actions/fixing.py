"""Quick fixes, and upgrades to a newer version of the standard."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from studio.contract.wording import count
from studio.errors import NothingToDo, StudioError
from studio.tui.actions import action

if TYPE_CHECKING:
    from studio.document import Document
    from studio.lint import Problem
    from studio.lint.applying import Fixed
    from studio.tui.app import StudioApp


@action("fix", "F f4", "Edit", "Fix the problem under the cursor", anywhere=True)
def fix(app: StudioApp) -> None:
    """With none there, show the first one that has a quick fix."""
    from studio.lint.fixing import fix_one

    app.need_contract()
    app.main.catch_up()
    problem = _under_cursor(app)
    if problem is None:
        _show_first_fix(app)
    elif problem.fix and problem.fix.upgrade_to:
        offer_upgrade(app, problem.fix.upgrade_to, problem.message)
    else:
        _apply(app, "fix", lambda document: fix_one(document, problem))


@action("fix_all", "", "Edit", "Fix all problems")
def fix_everything(app: StudioApp) -> None:
    """Every quick fix that needs no guess, as one step to undo."""
    from studio.lint.fixing import fix_all

    opened = app.need_contract()
    app.main.catch_up()
    if not any(problem.fixable for problem in opened.problems):
        raise NothingToDo("No problem here can be fixed without you." if opened.problems else "There are no problems.")
    _apply(app, "fixes", fix_all)


@action("upgrade", "", "Edit", "Upgrade to a newer ODCS version")
def upgrade(app: StudioApp) -> None:
    """Rewrites what the newer version spells differently."""
    from studio.lint.standard import LATEST, newer_than
    from studio.lint.upgrade import upgraded
    from studio.tui.screens.dialog import Choice, Picker

    app.need_contract()
    app.main.catch_up()
    current = app.need_contract().editable.api_version
    if not (newer := newer_than(current)):
        raise NothingToDo(f"This contract is ODCS {current}, and the newest is {LATEST}.")
    picker = Picker(f"Upgrade from ODCS {current}", [Choice(version, version) for version in reversed(newer)])
    app.ask(picker, lambda version: _apply(app, "upgrade", lambda document: upgraded(document, version)))


def offer_upgrade(app: StudioApp, version: str, why: str, then: Callable[[], object] | None = None) -> None:
    """Ask, upgrade as one step to undo, and go on."""
    from studio.lint.upgrade import upgraded
    from studio.tui.screens.dialog import Question

    message = f"{why}\n\nUpgrading rewrites only what {version} spells differently, and keeps every promise."
    question = Question(f"Upgrade to ODCS {version}?", message, ("y", "upgrade"))
    app.ask(question, lambda _: _apply(app, "upgrade", lambda document: upgraded(document, version), then))


def _under_cursor(app: StudioApp) -> Problem | None:
    from studio.lint.problem import is_within
    from studio.tui.tabs.problems import View

    main, problems = app.main, app.need_contract().problems
    if main.active is main.details and isinstance(main.details.tab, View):
        return main.details.tab.rows.current
    if main.active not in (main.rules, main.yaml):
        return None
    row = main.rules.current if main.active is main.rules else None
    here = [problem for problem in problems if problem.line == main.yaml.line]
    if row and row.checked and row.rule.path:
        path = row.rule.path
        here += [each for each in problems if is_within(each.path, path) or (each.path and is_within(path, each.path))]
    return next((problem for problem in here if problem.fix), next(iter(here), None))


def _show_first_fix(app: StudioApp) -> None:
    from studio.tui.tabs.problems import View

    problems = app.need_contract().problems
    if not problems:
        raise NothingToDo("There are no problems.")
    if isinstance(tab := app.main.details.tabs.get("problems"), View):
        tab.show_first_fix()
    app.main.details.switch("problems", focus=True)


def _apply(
    app: StudioApp, title: str, make: Callable[[Document], Fixed], then: Callable[[], object] | None = None
) -> None:
    """In a worker, since a long contract may need hundreds of edits."""
    opened = app.need_contract()
    before = opened.document

    def done(fixed: Fixed) -> None:
        app.main.catch_up()
        if opened.document.text != before.text:
            raise StudioError("The text changed meanwhile, so nothing was fixed. Try again.")
        if not fixed.notes:
            raise StudioError("That cannot be fixed without changing something else. Edit the YAML.")
        opened.apply(fixed.document, title)
        app.changed()
        _report(app, fixed, then)

    app.jobs.start("fix", "Fixing", lambda _: make(before), done)


def _report(app: StudioApp, fixed: Fixed, then: Callable[[], object] | None) -> None:
    from studio.tui.screens.fixes import FixesMade

    if then or len(fixed.notes) == 1:
        app.say(f"✓ Fixed: {fixed.notes[0]}. ^z undoes it.", "success")
    else:
        app.say(f"✓ Made {count(len(fixed.notes), 'change')}. ^z undoes them.", "success")
        app.push_screen(FixesMade(fixed))
    if then:
        then()
