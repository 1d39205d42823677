"""Getting around."""

from __future__ import annotations

from typing import TYPE_CHECKING

from studio.tui.actions import Handler, action
from studio.tui.tabs import TABS

if TYPE_CHECKING:
    from studio.tui.app import StudioApp


def _go_to_pane(name: str, about: str) -> Handler:
    def go(app: StudioApp) -> None:
        app.main.focus_pane(name)

    go.__doc__ = about
    return go


action("tables", "1", "Move", "Tables")(_go_to_pane("tables", "Contracts, and tables to draft."))
action("rules", "2", "Move", "Rules")(_go_to_pane("rules", "The selected table's promises."))
action("yaml", "3", "Move", "YAML")(_go_to_pane("yaml", "The text, checked as you type."))


@action("results", "4", "Move", "Results")
def results(app: StudioApp) -> None:
    """The worst first."""
    app.main.details.switch("results", focus=True)


@action("problems", "p", "Move", "Problems")
def problems(app: StudioApp) -> None:
    """Mistakes in the contract itself."""
    app.main.details.switch("problems", focus=True)


@action("evidence", "i", "Move", "Evidence")
def evidence(app: StudioApp) -> None:
    """Why the rule was suggested."""
    show_tab(app, "evidence")


@action("sql", "S", "Move", "SQL")
def sql(app: StudioApp) -> None:
    """The query behind the rule's result."""
    show_tab(app, "sql")


@action("next_tab", "]", "Move", "Next tab")
def next_tab(app: StudioApp) -> None:
    """Of pane 4."""
    _turn(app, 1)


@action("previous_tab", "[", "Move", "Previous tab")
def previous_tab(app: StudioApp) -> None:
    """Of pane 4."""
    _turn(app, -1)


@action("find", "/", "Move", "Filter")
def find(app: StudioApp) -> None:
    """Find tables or rules by any of their words."""
    pane = app.main.tables if app.main.active is app.main.tables or app.opened is None else app.main.rules
    app.main.focus_pane(str(pane.id))
    pane.filter.open()


@action("back", "escape", "Move", "Back")
def back(app: StudioApp) -> None:
    """Cancels the running job, or clears a filter, or leaves the pane."""
    main = app.main
    box = main.tables.filter if main.active is main.tables else main.rules.filter
    if app.jobs.cancel_all():
        app.changed()
        app.say("Cancelled.")
    elif main.active in (main.yaml, main.details):
        main.focus_pane("rules")
    elif box.value:
        box.action_close()
    else:
        main.focus_pane("tables")


def show_tab(app: StudioApp, name: str) -> None:
    """Where the rules are in view too, the keys stay with them, and the tab follows the cursor."""
    app.main.details.switch(name, focus=app.main.has_class("narrow"))


def _turn(app: StudioApp, step: int) -> None:
    names = list(TABS)
    show_tab(app, names[(names.index(app.main.details.name_in_view) + step) % len(names)])
