"""From what the user names to a source. Nothing here connects."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from studio.contract import Contract
from studio.contract.variables import resolve_variables
from studio.errors import ConnectionFailed
from studio.sources.engines import engine
from studio.sources.saved import saved_connections
from studio.sources.source import Source


def open_source(given: Any) -> Source:
    """A URL, a file, the name of a saved connection, or an SQLAlchemy Engine."""
    if isinstance(given, Source):
        return given
    if hasattr(given, "url") and hasattr(given, "raw_connection"):
        given = given.url.render_as_string(hide_password=False)
    if not isinstance(given, str | os.PathLike):
        raise ConnectionFailed(f"A {type(given).__name__} is not a database. Pass a URL, a file or an Engine.")
    text = str(given).strip()
    if "://" not in text and not os.path.isfile(text):
        text = saved_connections().get(text, text)
    if scheme := re.match(r"([A-Za-z][A-Za-z0-9]*)(\+\w+)?://", text):
        return engine(scheme[1].lower()).from_url(text)
    if os.path.isfile(os.path.expanduser(text)):
        return engine("duckdb").from_url(f"duckdb:///{text}")
    # Text that looks like a mistyped URL may hold a password.
    shown = "That" if re.search("[@=]", text) else f"`{text}`"
    raise ConnectionFailed(
        f"{shown} is not a file, a saved connection or a URL such as postgresql://user@host/database."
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
        key: resolve_variables(value, variables) if isinstance(value, str) else value
        for key, value in (contract.servers[0] if name is None else servers[name]).items()
    }
    folder = contract.document.path.parent if contract.document.path else Path()
    return engine(str(entry.get("type"))).from_server(entry, folder)


def choose_source(contract: Contract, given: Any, server: str | None, variables: Mapping[str, str]) -> Source:
    """What the user names, then STUDIO_DB, then the contract's `servers`."""
    if given is None and server is None:
        given = os.environ.get("STUDIO_DB") or None
    return source_of_server(contract, server, variables) if given is None else open_source(given)
