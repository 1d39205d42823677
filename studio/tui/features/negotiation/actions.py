"""Actions that find proposals and open a negotiation."""

from collections.abc import Callable, Sequence
from functools import partial

from studio.errors import StudioError
from studio.negotiation.proposal_search import Side, named_proposals, nearby_proposals, whose_turn
from studio.negotiation.session import Negotiation
from studio.tui.app import StudioApp
from studio.tui.features.negotiation.consumer_screen import ConsumerScreen
from studio.tui.features.negotiation.producer_screen import ProducerScreen
from studio.tui.widgets.dialog import Prompt
from studio.workspace import OpenContract


def negotiate(app: StudioApp) -> None:
    _with_nearby(app, lambda opened, found: open_negotiation(app, opened, found) if found else negotiate_named(app))


def negotiate_named(app: StudioApp) -> None:
    opened = app.selection.need_contract()
    contract = opened.editable

    def read(name: str) -> None:
        app.jobs.start("proposals", "Reading the proposal", lambda _: named_proposals(contract, [name]), found)

    def found(sides: list[Side]) -> None:
        open_negotiation(app, opened, sides, whose_turn(sides))

    message = (
        "Name a proposal's file, or a git branch that changes the contract. Those in the folder `proposals` "
        "are found by themselves. To write one, go back and press `N`."
    )
    app.ask(Prompt(f"A proposal for {contract.name}", message, _filled("a file or a git ref")), read)


def propose(app: StudioApp) -> None:
    def ask_who(opened: OpenContract, found: list[Side]) -> None:
        def named(team: str) -> None:
            known = next((side.consumer for side in found if side.consumer.casefold() == team.casefold()), team)
            open_negotiation(app, opened, found, proposer=known)
            app.workspace.settings.remember("team", known)

        others = ", ".join(dict.fromkeys(side.consumer for side in found))
        message = "Which team is asking?" + (f" To go on with a proposal, name its team: {others}." if others else "")
        title, own_team = f"Propose terms for {opened.contract.name}", app.workspace.settings.get("team")
        app.ask(Prompt(title, message, _filled("your team"), own_team), named)

    _with_nearby(app, ask_who)


def open_negotiation(app: StudioApp, opened: OpenContract, sides: Sequence[Side], proposer: str | None = None) -> None:
    contract = opened.editable
    screen = ConsumerScreen if proposer else ProducerScreen

    def paired(negotiation: Negotiation) -> None:
        app.push_screen(screen(app, opened, negotiation))

    app.jobs.start("proposals", "Pairing the terms", lambda _: Negotiation(contract, sides, proposer), paired)


def _with_nearby(app: StudioApp, then: Callable[[OpenContract, list[Side]], object]) -> None:
    opened = app.selection.need_contract()
    contract = opened.editable
    # A folder that was opened whole may keep proposals anywhere. The folder of a single file may be a whole home.
    folders = [app.workspace.path] if app.workspace.path.is_dir() else []
    app.jobs.start(
        "proposals", "Looking for proposals", lambda _: nearby_proposals(contract, folders), partial(then, opened)
    )


def _filled(what: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if not text.strip():
            raise StudioError(f"Name {what}.")
        return text.strip()

    return read


def negotiate_at_start(app: StudioApp, sides: list[Side], named: bool) -> None:
    """For `studio negotiate`."""
    open_negotiation(app, app.selection.need_contract(), sides, whose_turn(sides) if named else None)
