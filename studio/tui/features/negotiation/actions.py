"""ProducerScreen proposals, and writing one."""

from collections.abc import Callable, Sequence

from studio.contract import Contract
from studio.errors import StudioError
from studio.negotiation.proposal_search import Side, named_proposals, nearby_proposals, whose_turn
from studio.negotiation.session import Negotiation
from studio.sources import Job
from studio.tui.app import StudioApp
from studio.tui.features.negotiation.consumer_screen import ConsumerScreen
from studio.tui.features.negotiation.producer_screen import ProducerScreen
from studio.tui.features.negotiation.terms_screen import TermsScreen
from studio.tui.widgets.dialog import Prompt
from studio.workspace import OpenContract


def negotiate(app: StudioApp) -> None:
    _with_nearby(app, lambda opened, found: open_negotiation(app, opened, found) if found else negotiate_named(app))


def negotiate_named(app: StudioApp) -> None:
    opened = app.selection.need_contract()
    contract = opened.editable

    def read(name: str) -> None:
        def work(_: Job) -> list[Side]:
            return named_proposals(contract, [name])

        app.jobs.start("proposals", "Reading the proposal", work, lambda found: open_named(app, opened, found))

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
        prompt = Prompt(
            f"Propose terms for {opened.contract.name}",
            message,
            _filled("your team"),
            app.workspace.settings.get("team"),
        )
        app.ask(prompt, named)

    _with_nearby(app, ask_who)


def open_named(app: StudioApp, opened: OpenContract, named: list[Side]) -> None:
    open_negotiation(app, opened, named, whose_turn(named))


def open_negotiation(app: StudioApp, opened: OpenContract, sides: Sequence[Side], proposer: str | None = None) -> None:
    contract = opened.editable

    def work(_: Job) -> tuple[Negotiation, type[TermsScreen]]:
        return Negotiation(contract, sides, proposer), ConsumerScreen if proposer else ProducerScreen

    app.jobs.start("proposals", "Pairing the terms", work, lambda made: app.push_screen(made[1](app, opened, made[0])))


def _with_nearby(app: StudioApp, then: Callable[[OpenContract, list[Side]], object]) -> None:
    opened = app.selection.need_contract()
    contract: Contract = opened.editable
    # A folder that was opened whole may keep proposals anywhere. The folder of a single file may be a whole home.
    folders = [app.workspace.path] if app.workspace.path.is_dir() else []

    def work(_: Job) -> list[Side]:
        return nearby_proposals(contract, folders)

    app.jobs.start("proposals", "Looking for proposals", work, lambda found: then(opened, found))


def _filled(what: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if not text.strip():
            raise StudioError(f"Name {what}.")
        return text.strip()

    return read


def negotiate_at_start(app: StudioApp, sides: list[Side], named: bool) -> None:
    """For `studio negotiate`."""
    (open_named if named else open_negotiation)(app, app.selection.need_contract(), sides)
