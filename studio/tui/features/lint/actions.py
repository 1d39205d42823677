"""Quick fixes, and upgrades to a newer version of the standard."""

from collections.abc import Callable

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from studio.contract.versions import LATEST, OdcsVersion, published_version
from studio.contract.wording import count
from studio.document import Document
from studio.errors import NothingToDo, StudioError
from studio.linter.fixes.edits import Fixed
from studio.linter.fixes.quick_fixes import fix_all, fix_one
from studio.linter.fixes.upgrade import upgrade_contract
from studio.tui import keys
from studio.tui.app import StudioApp
from studio.tui.text import prose
from studio.tui.widgets.dialog import Choice, Dialog, Picker, Question


def fix(app: StudioApp) -> None:
    if not app.selection.need_contract().problems:
        raise NothingToDo("There are no problems.")
    if (problem := app.main.problem_under_cursor()) is None:
        app.main.show_first_fix()
    elif problem.fix and problem.fix.upgrade_to:
        offer_upgrade(app, problem.fix.upgrade_to, problem.message)
    else:
        _apply(app, "fix", lambda document: fix_one(document, problem))


def fix_everything(app: StudioApp) -> None:
    opened = app.selection.need_contract()
    if not any(problem.fixable for problem in opened.problems):
        raise NothingToDo("No problem here can be fixed without you." if opened.problems else "There are no problems.")
    _apply(app, "fixes", fix_all)


def upgrade(app: StudioApp) -> None:
    current = app.selection.need_contract().editable.api_version
    if (stated := published_version(current)) is None or not stated.successors:
        raise NothingToDo(f"This contract is ODCS {current}, and the newest is {LATEST}.")
    picker = Picker(
        f"Upgrade from ODCS {current}", [Choice(version, str(version)) for version in reversed(stated.successors)]
    )
    app.ask(picker, lambda version: _apply(app, "upgrade", lambda document: upgrade_contract(document, version)))


def offer_upgrade(app: StudioApp, version: OdcsVersion, why: str, then: Callable[[], object] | None = None) -> None:
    """Ask, upgrade as one undo step, and call `then`."""
    message = f"{why}\n\nUpgrading rewrites only what {version} spells differently, and keeps every promise."
    question = Question(f"Upgrade to ODCS {version}?", message, ("y", "upgrade"))
    app.ask(question, lambda _: _apply(app, "upgrade", lambda document: upgrade_contract(document, version), then))


def _apply(
    app: StudioApp, title: str, make: Callable[[Document], Fixed], then: Callable[[], object] | None = None
) -> None:
    """Apply fixes in a worker, since a long contract may need hundreds of edits."""
    opened = app.selection.need_contract()
    before = opened.document

    def done(fixed: Fixed) -> None:
        if opened.document.text != before.text:
            raise StudioError("The text changed meanwhile, so nothing was fixed. Try again.")
        if not fixed.notes:
            raise StudioError("That cannot be fixed without changing something else. Edit the YAML.")
        opened.apply(fixed.document, title)
        _report(app, fixed, then)

    app.jobs.start("fix", "Fixing", lambda _: make(before), done)


def _report(app: StudioApp, fixed: Fixed, then: Callable[[], object] | None) -> None:
    if then or len(fixed.notes) == 1:
        app.say(f"✓ Fixed: {fixed.notes[0]}. ^z undoes it.", "success")
    else:
        app.say(f"✓ Made {count(len(fixed.notes), 'change')}. ^z undoes them.", "success")
        app.push_screen(FixesMade(fixed))
    if then:
        then()


class FixesMade(Dialog[None]):
    BINDINGS = keys.FIXES_DIALOG
    DEFAULT_CSS = "FixesMade VerticalScroll { height: auto; max-height: 14; }"

    def __init__(self, fixed: Fixed) -> None:
        super().__init__(f"{count(len(fixed.notes), 'change')}, not yet saved", ("↑↓", "scroll"))
        self._notes = fixed.summary

    def body(self) -> ComposeResult:
        lines = (f"✓ {note[0].upper()}{note[1:]}" for note in self._notes)
        yield VerticalScroll(Static(Text("\n").join(map(prose, lines))))
