"""Answering proposals, and writing one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from studio.errors import StudioError
from studio.sources import Job
from studio.tui.actions import action
from studio.workspace import OpenContract

if TYPE_CHECKING:
    from studio.compare.finding_proposals import Side
    from studio.compare.negotiation import Negotiation
    from studio.contract import Contract
    from studio.tui.app import StudioApp
    from studio.tui.negotiation.screen import TermsScreen


@action("negotiate", "n", "Share", "Negotiate proposals")
def negotiate(app: StudioApp) -> None:
    """Both sides' terms, beside what the data did."""
    _with_nearby(app, lambda opened, found: open_negotiation(app, opened, found) if found else negotiate_named(app))


@action("negotiate_named", "", "Share", "Negotiate a file or a git ref")
def negotiate_named(app: StudioApp) -> None:
    """A proposal from anywhere."""
    from studio.tui.screens.dialog import Prompt

    opened = app.need_contract()
    contract = opened.editable

    def read(name: str) -> None:
        def work(_: Job) -> list[Side]:
            from studio.compare.finding_proposals import named_proposals

            return named_proposals(contract, [name])

        app.jobs.start("proposals", "Reading the proposal", work, lambda found: open_named(app, opened, found))

    message = (
        "Name a proposal's file, or a git branch that changes the contract. Those in the folder `proposals` "
        "are found by themselves. To write one, go back and press `N`."
    )
    app.ask(Prompt(f"A proposal for {contract.name}", message, _filled("a file or a git ref")), read)


@action("propose", "N", "Share", "Propose other terms")
def propose(app: StudioApp) -> None:
    """As a consumer: start a proposal, or answer a counter-proposal."""
    from studio.tui.screens.dialog import Prompt
    from studio.workspace.settings import remember

    def ask_who(opened: OpenContract, found: list[Side]) -> None:
        def named(team: str) -> None:
            known = next((side.consumer for side in found if side.consumer.casefold() == team.casefold()), team)
            open_negotiation(app, opened, found, proposer=known)
            app.settings["team"] = known
            remember("team", known)

        others = ", ".join(dict.fromkeys(side.consumer for side in found))
        message = "Which team is asking?" + (f" To go on with a proposal, name its team: {others}." if others else "")
        prompt = Prompt(
            f"Propose terms for {opened.contract.name}",
            message,
            _filled("your team"),
            str(app.settings.get("team", "")),
        )
        app.ask(prompt, named)

    _with_nearby(app, ask_who)


def open_named(app: StudioApp, opened: OpenContract, named: list[Side]) -> None:
    from studio.compare.finding_proposals import whose_turn

    open_negotiation(app, opened, named, whose_turn(named))


def open_negotiation(app: StudioApp, opened: OpenContract, sides: Sequence[Side], proposer: str | None = None) -> None:
    contract = opened.editable

    def work(_: Job) -> tuple[Negotiation, type[TermsScreen]]:
        from studio.compare.negotiation import Negotiation
        from studio.tui.negotiation.answering import Answering
        from studio.tui.negotiation.proposing import Proposing

        return Negotiation(contract, sides, proposer), Proposing if proposer else Answering

    app.jobs.start("proposals", "Pairing the terms", work, lambda made: app.push_screen(made[1](app, opened, made[0])))


def _with_nearby(app: StudioApp, then: Callable[[OpenContract, list[Side]], object]) -> None:
    opened = app.need_contract()
    app.main.catch_up()
    contract: Contract = opened.editable
    # A folder that was opened whole may keep proposals anywhere. The folder of a single file may be a whole home.
    folders = [app.path] if app.path.is_dir() else []

    def work(_: Job) -> list[Side]:
        from studio.compare.finding_proposals import nearby_proposals

        return nearby_proposals(contract, folders)

    app.jobs.start("proposals", "Looking for proposals", work, lambda found: then(opened, found))


def _filled(what: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if not text.strip():
            raise StudioError(f"Name {what}.")
        return text.strip()

    return read
