"""Actions that find proposals and open a negotiation."""

from collections.abc import Callable, Sequence
from functools import partial

from studio.errors import StudioError
from studio.git.commits import fetch
from studio.git.repository import Repository
from studio.negotiation.proposal import CounterProposal
from studio.negotiation.proposal_search import Side, branches_with_terms, named_proposals, nearby_proposals, whose_turn
from studio.negotiation.session import Negotiation
from studio.sources import Job
from studio.tui.app import StudioApp
from studio.tui.features.negotiation.consumer_screen import ConsumerScreen
from studio.tui.features.negotiation.producer_screen import ProducerScreen
from studio.tui.widgets.dialog import Choice, Picker, Prompt
from studio.workspace import OpenContract


def negotiate(app: StudioApp) -> None:
    _with_nearby(app, lambda opened, found: open_negotiation(app, opened, found) if found else negotiate_named(app))


def negotiate_named(app: StudioApp) -> None:
    opened = app.selection.need_contract()
    message = (
        "Name a proposal's file, or a git branch that changes the contract. Those in the folder `proposals` "
        "are found by themselves. To choose a branch, go back and press `B`; to write a proposal, `N`."
    )
    app.ask(
        Prompt(f"A proposal for {opened.editable.name}", message, _filled("a file or a git ref")),
        partial(_open_named, app, opened),
    )


def negotiate_branch(app: StudioApp, fetches: bool = False) -> None:
    opened = app.selection.need_contract()
    contract = opened.editable

    def look(job: Job) -> list[tuple[str, list[Side]]]:
        if fetches:
            fetch(Repository.around(opened.path), job)
        return branches_with_terms(contract)

    def who(side: Side) -> str:
        return f"{'answers' if isinstance(side, CounterProposal) else 'from'} {side.consumer}"

    def choose(found: list[tuple[str, list[Side]]]) -> None:
        choices = [Choice(name, name, ", ".join(map(who, sides))) for name, sides in found]
        choices.append(Choice("", "Fetch from the remotes", "fetched just now" if fetches else "and look again"))
        app.ask(Picker(f"Branches with terms for {contract.name}", choices), chosen)

    def chosen(name: str) -> None:
        if name:
            _open_named(app, opened, name)
        else:
            negotiate_branch(app, fetches=True)

    app.jobs.start("proposals", "Fetching" if fetches else "Asking git", look, choose)


def _open_named(app: StudioApp, opened: OpenContract, name: str) -> None:
    contract = opened.editable

    def found(sides: list[Side]) -> None:
        open_negotiation(app, opened, sides, whose_turn(sides, app.workspace.settings.get("team")))

    app.jobs.start("proposals", "Reading the proposal", lambda _: named_proposals(contract, [name]), found)


def propose(app: StudioApp) -> None:
    def ask_who(opened: OpenContract, found: list[Side]) -> None:
        def named(team: str) -> None:
            known = next((side.consumer for side in found if side.consumer.casefold() == team.casefold()), team)
            open_negotiation(app, opened, found, proposer=known)
            app.workspace.settings.remember("team", known)

        others = ", ".join(dict.fromkeys(side.consumer for side in found))
        message = "Which team is asking?" + (f" To go on with a proposal, name its team: {others}." if others else "")
        title, own_team = f"Propose terms for {opened.contract.name}", app.workspace.settings.get("team")
        answered = [side.consumer for side in found if isinstance(side, CounterProposal)]
        own_team = own_team or (answered[0] if len(answered) == 1 else "")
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
    proposer = whose_turn(sides, app.workspace.settings.get("team")) if named else None
    open_negotiation(app, app.selection.need_contract(), sides, proposer)
