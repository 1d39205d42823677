"""Choosing a source from a URL, a path, a saved name or a contract's server. Nothing here runs a rule."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from studio.contract import Contract
from studio.contract.proposal_mark import is_proposal
from studio.contract.variables import resolve_variables, with_environment
from studio.document import Document
from studio.errors import ConnectionFailed, StudioError
from studio.sources.adapters import adapter, database_file
from studio.sources.files.file_search import file_format, is_pattern
from studio.sources.saved_connections import remembered_login, saved_connections
from studio.sources.source import Source


def open_source(given: Any) -> Source:
    """A URL, a file, glob or folder, a saved connection's name, an SQLAlchemy Engine, or data frames."""
    if isinstance(given, Source):
        return given
    if _is_frame(given) or (isinstance(given, Mapping) and given and all(map(_is_frame, given.values()))):
        from studio.sources.adapters.frames import Frames

        return Frames(given if isinstance(given, Mapping) else {"frame": given})
    if hasattr(given, "url") and hasattr(given, "raw_connection"):
        from studio.sources.sqlalchemy_engine import source_of_engine

        return source_of_engine(given)
    if hasattr(given, "render_as_string"):
        given = given.render_as_string(hide_password=False)
    if not isinstance(given, str | os.PathLike):
        raise ConnectionFailed(f"A {type(given).__name__} is not a database. Pass a URL, a file, an Engine or a frame.")
    if not (text := str(given).strip()):
        raise ConnectionFailed("The database's name is empty. If it comes from a variable, check that it is set.")
    if "://" not in text and not os.path.isfile(text):
        text = saved_connections().get(text, text)
    if scheme := re.match(r"([A-Za-z][A-Za-z0-9]*)(\+\w+)?://", text):
        return adapter(scheme[1].lower()).from_url(text)
    if source := _at_path(Path(os.path.expanduser(text))):
        return source
    # Text that looks like a mistyped URL may hold a password.
    shown = "That" if re.search("[@=]", text) else f"`{text}`"
    raise ConnectionFailed(
        f"{shown} is not a file, a saved connection or a URL such as postgresql://user@host/database."
    )


def _is_frame(given: object) -> bool:
    library = type(given).__module__.partition(".")[0]
    return library in ("pandas", "polars", "pyarrow") or hasattr(given, "__arrow_c_stream__")


def _at_path(path: Path) -> Source | None:
    if os.path.isfile(path) and file_format(path) is None:
        if path.suffix.lower() in (".yml", ".yaml"):
            from studio.sources.soda_file import open_soda_file

            return open_soda_file(path)
        return database_file(path)
    if os.path.exists(path) or (not re.search("@|password", str(path)) and is_pattern(path)):
        from studio.sources.adapters.files import Files

        return Files(path)
    return None


def refuse_proposal(document: Document) -> None:
    """A proposal is someone else's file, and its servers, variables and SQL are not trusted."""
    if is_proposal(document):
        raise StudioError(
            f"{document.path or 'This'} is a proposal. Open it with `studio negotiate CONTRACT PROPOSAL`."
        )


def source_of_server(contract: Contract, name: str | None, variables: Mapping[str, str]) -> Source:
    """The contract's only server, or the one that is named."""
    servers = {str(server.get("server")): server for server in contract.servers}
    if not servers:
        raise ConnectionFailed(f"{contract.name} names no server. Pass --db, or set STUDIO_DB.")
    if name is None and len(contract.servers) > 1:
        raise ConnectionFailed(f"{contract.name} has several servers. Choose with --server: {', '.join(servers)}.")
    if name is not None and name not in servers:
        raise ConnectionFailed(f"{contract.name} has no server `{name}`. It has: {', '.join(servers)}.")
    entry = {
        key: resolve_variables(value, with_environment(variables))
        if isinstance(value, str) and "${" in value
        else value
        for key, value in (contract.servers[0] if name is None else servers[name]).items()
    }
    if entry.get("type") == "kafka":
        raise ConnectionFailed("This server is a Kafka topic. Check it with `studio stream`, or sample it in the app.")
    folder = contract.document.path.parent if contract.document.path else Path()
    opener = adapter(str(entry.get("type")))
    source = opener.from_server(entry, folder)
    user = remembered_login(source)
    return opener.from_server({**entry, "user": user}, folder) if user else source


def saved_for(server: Source, folder: Path) -> Source | None:
    """The saved connection that reaches the same database as a contract's server."""
    wanted = server.server_entry("", folder) if server.host else None
    for address in saved_connections().values() if wanted else ():
        with suppress(StudioError):
            if (saved := open_source(address)).host == server.host and saved.server_entry("", folder) == wanted:
                return saved.in_schema(server.schema)
    return None


def refuse_two_sources(db: Any, server: str | None) -> None:
    if db is not None and server is not None:
        raise StudioError("Give either a database or one of the contract's servers, not both.")


def choose_source(contract: Contract, given: Any, server: str | None, variables: Mapping[str, str]) -> Source:
    """What the user names, then STUDIO_DB, then the contract's `servers`."""
    named = optional_source(given) if given is not None or server is None else None
    return named or source_of_server(contract, server, variables)


def optional_source(given: Any) -> Source | None:
    """What the user names, else STUDIO_DB."""
    named = os.environ.get("STUDIO_DB") or None if given is None else given
    return None if named is None else open_source(named)
