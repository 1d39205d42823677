"""Opening the form on a part of the contract, and adding and removing such parts."""

from studio.contract import Column, Contract, Table
from studio.document import KeyPath
from studio.errors import StudioError
from studio.tui.app import StudioApp
from studio.tui.features.settings.form import SettingsForm
from studio.tui.widgets.dialog import Choice, Picker, Question
from studio.workspace.forms import without
from studio.workspace.ownership import members_path


def edit_element(app: StudioApp) -> None:
    element = _element(app)
    open_form(app, element.path if element else ())


def add_part(app: StudioApp) -> None:
    contract = _contract(app)
    table = contract.table(app.selection.table or "")
    lists: dict[str, KeyPath] = {
        **({f"Column of {table.name}": (*table.path, "properties")} if table else {}),
        "Table": ("schema",),
        "Team member": members_path(contract),
        "Role": ("roles",),
        "Server": ("servers",),
        "Service level": ("slaProperties",),
        "Support channel": ("support",),
    }
    choices = [Choice(path, title, str(path[-1])) for title, path in lists.items()]

    def chosen(path: KeyPath) -> None:
        if path == ("slaProperties",):
            app.perform("rules.service_levels.add")
        else:
            open_form(app, path, add=True)

    app.ask(Picker("Add", choices), chosen)


def remove_part(app: StudioApp) -> None:
    opened, element = app.selection.need_contract(), _element(app)
    if element is None:
        raise StudioError("This contract has no table to remove.")
    what = f"the {'table' if isinstance(element, Table) else 'column'} `{element.name}`"

    def remove(_: str) -> None:
        opened.apply(without(opened.document, element.path), "removal")
        app.say(f"Removed {what} from the contract. Press `u` to undo.")

    app.ask(Question("Remove", f"Remove {what} and its rules from the contract?", ("y", "remove")), remove)


def open_form(app: StudioApp, path: KeyPath = (), *, add: bool = False) -> None:
    _contract(app)
    app.push_screen(SettingsForm(app.workspace, app.selection.need_contract(), path, add=add))


def _contract(app: StudioApp) -> Contract:
    contract = app.selection.need_contract().editable
    if not isinstance(contract.document.data, dict | None):
        raise StudioError("This is not a contract: it has no top-level keys. Mend it in the YAML.")
    return contract


def _element(app: StudioApp) -> Column | Table | None:
    """The column of the rule under the cursor, or else the selected table."""
    table = _contract(app).table(app.selection.table or "")
    row = None if app.main.active.id == "tables" else app.selection.row
    column = table.fields.get(row.rule.subject[0]) if table and row and len(row.rule.subject) == 1 else None
    return column or table
