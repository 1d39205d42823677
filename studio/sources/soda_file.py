"""A Soda data source file as a source: version 4's `type` and `connection`, or version 3's `data_source NAME`."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from studio.document import Document
from studio.engines import ENGINES, engine_named
from studio.errors import ConnectionFailed
from studio.sources.adapters import adapter, database_file
from studio.sources.address import Address
from studio.sources.source import Source

_VARIABLE = re.compile(r"\$\{ *(?:env\.)?([A-Za-z_][A-Za-z0-9_]*) *\}")
_OUR_NAMES = {
    "username": "user",
    "private_key_path": "private_key_file",
    "private_key_passphrase": "private_key_file_pwd",
    "jwt_token": "token",
    "account_info_json_path": "credentials_path",
}
# Leaving one of these out would log in some other way than the file means.
_UNSUPPORTED = ("private_key", "impersonation_account", "client_secret", "oauth", "password_file")


def open_soda_file(path: str | Path) -> Source:
    path = Path(os.path.abspath(Path(path).expanduser()))
    kind, written = _data_source(path)
    supported = sorted(["duckdb", *(engine.name for engine in ENGINES if engine.soda_place_keys)])
    if kind not in supported:
        raise ConnectionFailed(f"{path} is for `{kind}`. Supported types: {', '.join(supported)}.")
    if keys := [key for key in _UNSUPPORTED if written.get(key)]:
        raise ConnectionFailed(f"{path} logs in with `{keys[0]}`, which is not supported. See docs/engines.md.")
    settings = {_OUR_NAMES.get(key, key): _resolved(value, path) for key, value in written.items()}
    if kind == "duckdb":
        source = database_file(_duckdb_path(settings, path))
    else:
        source = adapter(kind).from_url(_url(kind, settings))
    source = source.in_schema(str(settings.get("schema") or "") or source.schema)
    # A saved connection then names the file, and so finds its password again.
    source.address = str(path)
    return source


def _data_source(path: Path) -> tuple[str, dict[str, Any]]:
    document = Document.load(path)
    if document.error:
        # The parser's message may quote a line, and so a password.
        raise ConnectionFailed(f"{path} is not valid YAML, at line {document.error.position.line}.")
    data = document.data if isinstance(document.data, dict) else {}
    named = [key for key, value in data.items() if key.startswith("data_source ") and isinstance(value, dict)]
    if len(named) > 1:
        raise ConnectionFailed(f"{path} has {len(named)} data sources. Put the one to use in a file of its own.")
    places = [at for at in (tuple(named), (*named, "connection")) if isinstance(document.get(at), dict)]
    kind = document.get((*named, "type"))
    if not isinstance(kind, str) or not (named or len(places) == 2):
        raise ConnectionFailed(f"{path} is not a Soda data source file, which has `type` and `connection`.")
    # A password such as 0123 is not the number 123.
    return kind.lower(), {
        key: document.written((*at, key)) if type(value) in (int, float) else value
        for at in places
        for key, value in document.get(at).items()
    }


def _resolved(value: Any, path: Path) -> Any:
    def variable(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise ConnectionFailed(f"{path} uses the variable {found[1]}, which is not set. Export it.")
        return os.environ[found[1]]

    return _VARIABLE.sub(variable, value) if isinstance(value, str) else value


def _duckdb_path(settings: dict[str, Any], path: Path) -> Path:
    named = settings.get("database") or settings.get("path")
    if not named or named == ":memory:":
        raise ConnectionFailed(f"{path} names no DuckDB file. Give its path as `database`.")
    # Soda reads a relative path from the current folder.
    file = Path(str(named)).expanduser()
    return file if file.exists() else path.parent / file


def _url(kind: str, settings: dict[str, Any]) -> str:
    engine = engine_named(kind)
    assert engine.soda_place_keys
    if settings.get("authentication") == "sql":
        del settings["authentication"]
    place = Address.of_settings(kind, settings, engine.soda_place_keys, engine.soda_options)
    bare = Address(kind, place.host, place.port, place.database, "", place.user)
    schema = {"schema": place.schema} if place.schema else {}
    password = {"password": place.password} if place.password else {}
    return f"{bare}?{urlencode({**place.options, **schema, **password}, quote_via=quote)}".rstrip("?")
