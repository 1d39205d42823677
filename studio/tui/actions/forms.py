"""Opening the form on a part of the contract, and adding and removing such parts."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from studio.contract import Column, Contract, Table
from studio.document import KeyPath
from studio.errors import StudioError
from studio.tui.actions import action
from studio.workspace import OpenContract

if TYPE_CHECKING:
    from studio.tui.app import StudioApp


@action("settings", "e", "Edit", "Edit the column or table")
def settings(app: StudioApp) -> None:
    """Its type, description, classification and all else."""
    element = _element(app)
    open_form(app, element.path if element else ())


@action("ownership", "P", "Edit", "Name the owner and the purpose")
def ownership(app: StudioApp) -> None:
    """The team that answers for the contract, and what the data is for."""
    ask_for_ownership(app, app.need_contract(), app.changed)


def ask_for_ownership(app: StudioApp, opened: OpenContract, then: Callable[[], object]) -> None:
    from studio.tui.screens.ownership_form import OwnershipForm

    app.main.catch_up()
    app.ask(OwnershipForm(opened, str(app.settings.get("team", ""))), lambda _: then())


@action("contract_settings", "O", "Edit", "Edit the contract's details")
def contract_settings(app: StudioApp) -> None:
    """Fundamentals, team, roles, servers, service levels, support."""
    open_form(app, ())


@action("add_part", "A", "Edit", "Add a column, table, server…")
def add_part(app: StudioApp) -> None:
    """Or a team member, role, service level or support channel."""
    from studio.tui.screens.dialog import Choice, Picker
    from studio.workspace.ownership import has_team_name

    contract = _contract(app)
    table = contract.table(app.table or "")
    members = ("team", "members") if has_team_name(contract) else ("team",)
    lists: dict[str, KeyPath] = {
        **({f"Column of {table.name}": (*table.path, "properties")} if table else {}),
        "Table": ("schema",),
        "Team member": members,
        "Role": ("roles",),
        "Server": ("servers",),
        "Service level": ("slaProperties",),
        "Support channel": ("support",),
    }
    choices = [Choice(path, title, str(path[-1])) for title, path in lists.items()]
    app.ask(Picker("Add", choices), lambda path: open_form(app, path, add=True))


@action("remove_part", "X", "Edit", "Remove the column or table")
def remove_part(app: StudioApp) -> None:
    """With its rules. Undo brings it back."""
    from studio.tui.screens.dialog import Question
    from studio.workspace.forms import without

    opened, element = app.need_contract(), _element(app)
    if element is None:
        raise StudioError("This contract has no table to remove.")
    what = f"the {'table' if isinstance(element, Table) else 'column'} `{element.name}`"

    def remove(_: str) -> None:
        opened.apply(without(opened.document, element.path), "removal")
        app.changed()
        app.say(f"Removed {what} from the contract. Press `u` to undo.")

    app.ask(Question("Remove", f"Remove {what} and its rules from the contract?", ("y", "remove")), remove)


def open_form(app: StudioApp, path: KeyPath, *, add: bool = False) -> None:
    from studio.tui.screens.settings_form import SettingsForm

    _contract(app)
    app.push_screen(SettingsForm(app, app.need_contract(), path, add=add))


def _contract(app: StudioApp) -> Contract:
    app.main.catch_up()
    contract = app.need_contract().editable
    if not isinstance(contract.document.data, dict | None):
        raise StudioError("This is not a contract: it has no top-level keys. Mend it in the YAML.")
    return contract


def _element(app: StudioApp) -> Column | Table | None:
    """The column of the rule under the cursor, or else the selected table."""
    table, main = _contract(app).table(app.table or ""), app.main
    row = None if main.active is main.tables else main.rules.current
    column = table.fields.get(row.rule.subject[0]) if table and row and len(row.rule.subject) == 1 else None
    return column or table
