"""The form for a contract's owner, contact and purpose."""

from textual.app import ComposeResult
from textual.widgets import Input, Static

from studio.tui import keys
from studio.tui.app import StudioApp
from studio.tui.text import paint
from studio.tui.widgets.dialog import Dialog, field
from studio.workspace import OpenContract
from studio.workspace.ownership import Ownership, has_team_name, ownership_of, with_ownership


class OwnershipForm(Dialog[Ownership]):
    BINDINGS = keys.FORM

    def __init__(self, opened: OpenContract, own_team: str) -> None:
        contract = opened.editable
        super().__init__(f"Who owns {contract.name}, and what is it for?", ("enter", "done"), ("tab", "next field"))
        now, self._opened = ownership_of(contract), opened
        self._team = Input(now.team if contract.owner else own_team, "the team that answers for it", compact=True)
        self._contact = Input(now.contact, "an email address or a user name", compact=True)
        self._purpose = Input(now.purpose, "what the data is for, in a sentence", compact=True)

    def body(self) -> ComposeResult:
        yield Static(paint("Results name the owner, so that a failure reaches the right team.", "muted"))
        yield field("Team", self._team)
        yield field("Purpose", self._purpose)
        if has_team_name(self._opened.contract):
            yield field("Contact", self._contact)

    def submit(self) -> None:
        typed = Ownership(*(each.value.strip() for each in (self._team, self._contact, self._purpose)))
        self._opened.apply(with_ownership(self._opened.editable, typed), "change of owner or purpose")
        self.answer(typed)


def name_owner(app: StudioApp) -> None:
    app.push_screen(OwnershipForm(app.selection.need_contract(), app.workspace.settings.get("team")))
