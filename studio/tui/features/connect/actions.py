"""Connecting to a database. A host that only a contract names needs the user's consent."""

from collections.abc import Callable

from studio.errors import StudioError
from studio.sources import Job, Source, TableEntry, open_source, source_of_server
from studio.sources.connect import refuse_proposal, saved_for
from studio.sources.saved_connections import save_connection
from studio.tui.app import StudioApp
from studio.tui.features.connect.dialog import ConnectDialog
from studio.tui.widgets.dialog import Choice, Picker, Question
from studio.workspace import OpenContract

Then = Callable[[Source], object]


def ask_for_database(
    app: StudioApp, then: Then | None = None, address: str = "", failure: StudioError | None = None
) -> None:
    app.ask(ConnectDialog(address, failure), lambda chosen: connect(app, chosen.source, then, save_as=chosen.save_as))


def connect(
    app: StudioApp,
    given: Source | str,
    then: Then | None = None,
    *,
    named_by_user: bool = True,
    save_as: str = "",
    stands_for: str = "",
    failed: Callable[[StudioError], object] | None = None,
) -> None:
    address = ""

    def list_tables(job: Job) -> tuple[Source, list[TableEntry], str]:
        nonlocal address
        source = open_source(given)
        address = source.address
        with source.session(job) as session:
            return source, session.tables(), session.schema

    def connected(found: tuple[Source, list[TableEntry], str]) -> None:
        app.workspace.connected(*found, named_by_user=named_by_user, stands_for=stands_for)
        if save_as:
            save_connection(save_as, found[0])
        if then:
            then(found[0])

    def ask_again(error: StudioError) -> None:
        # Once part of a password has been read as a host, the address may not be shown.
        ask_for_database(app, then, address if address in str(error) else "", error)

    app.jobs.start("connect", "Connecting", list_tables, connected, failed or ask_again)


def with_source(app: StudioApp, opened: OpenContract, then: Then) -> None:
    """Call `then` with the contract's database, first asking the user for a server or consent if needed."""
    refuse_proposal(opened.contract.document)
    if source := app.workspace.source_for(opened):
        then(source)
    elif not opened.contract.servers:
        ask_for_database(app, then)
    elif len(opened.contract.servers) > 1 and opened.server is None:
        choose_server(app, opened, then)
    else:
        _connect_to_server(app, opened, then)


def choose_server(app: StudioApp, opened: OpenContract, then: Then | None = None) -> None:
    def chosen(name: str) -> None:
        opened.server = name
        _connect_to_server(app, opened, then)

    choices = []
    for server in opened.contract.servers:
        name, where = str(server.get("server")), server.get("host") or server.get("database") or ""
        choices.append(Choice(name, name, f"{server.get('type')} {where}"))
    app.ask(Picker(f"Servers of {opened.contract.name}", choices), chosen)


def _connect_to_server(app: StudioApp, opened: OpenContract, then: Then | None) -> None:
    named = [server for server in opened.contract.servers if opened.server in (None, str(server.get("server")))]
    if named and named[0].get("type") == "kafka":
        app.perform("connect.kafka_sample.sample_topic")
        return
    try:
        source = source_of_server(opened.contract, opened.server, app.workspace.options.variables)
    except StudioError as error:
        ask_for_database(app, then, failure=error)
        return

    def answered(key: str) -> None:
        if key == "y":
            connect(app, source, then, named_by_user=False)
        else:
            ask_for_database(app, then)

    if known := saved_for(source, app.workspace.folder):
        # The user has named this database before, with the login that the contract lacks.
        connect(app, known, then, named_by_user=False, stands_for=source.address)
    elif source.host is None:
        answered("y")
    else:
        message = f"{opened.path.name} names the host `{source.host}`:\n\n{source.address}\n\nConnect to it?"
        app.ask(Question("A host from a file", message, ("y", "connect"), ("c", "choose another database")), answered)
