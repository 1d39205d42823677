"""PostgreSQL, through psycopg2."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from studio.errors import ConnectionFailed, PasswordNeeded
from studio.job import Job
from studio.sources.adapters import driver
from studio.sources.adapters.postgres.dialect import DIALECT
from studio.sources.source import Session, Settings, Source

_SECRETS = ("password", "sslpassword")
_DEFAULTS = {
    "connect_timeout": Source.CONNECT_TIMEOUT,
    "fallback_application_name": Source.APPLICATION,
    # A network that drops without a word is noticed in about a minute.
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
}


def from_url(url: str) -> Source:
    psycopg2 = driver("psycopg2", "psycopg2-binary")
    try:
        settings = psycopg2.extensions.parse_dsn("postgresql://" + url.partition("://")[2])
    except psycopg2.Error:
        # The driver's own message quotes the URL, password included.
        raise ConnectionFailed(
            "This is not a valid PostgreSQL URL. Write postgresql://user@host:5432/database."
        ) from None
    # A password that was read as part of another setting would be shown with it.
    if any(re.search("(?i)(password|pwd)=", value) for key, value in settings.items() if key not in _SECRETS):
        raise ConnectionFailed(
            "In a URL, options follow `?` and are joined by `&`, as in …/database?user=a&password=b."
        )
    return Postgres(settings)


def from_server(entry: dict[str, Any], folder: Path) -> Source:
    settings = {
        "host": entry.get("host"),
        "port": entry.get("port"),
        "dbname": entry.get("database"),
        "user": entry.get("user"),
    }
    return Postgres({key: str(value) for key, value in settings.items() if value}, entry.get("schema"))


class Postgres(Source):
    dialect = DIALECT
    USER_VARIABLES = ("PGUSER", "PGSERVICE")
    PASSWORD_VARIABLE = "PGPASSWORD or use ~/.pgpass"

    def __init__(self, settings: dict[str, str], schema: str | None = None) -> None:
        self._settings = settings
        self.schema = schema
        self.host, self.user = settings.get("host"), settings.get("user")
        self.label = settings.get("dbname") or self.host or "postgres"
        rest = {key: value for key, value in settings.items() if key not in _SECRETS}
        user = quote(rest.pop("user"), safe="") + "@" if "user" in rest else ""
        host = rest.pop("host") if re.fullmatch(r"[\w.-]+", rest.get("host", "")) else ""
        port = ":" + rest.pop("port") if host and "port" in rest else ""
        database = quote(rest.pop("dbname", ""), safe="")
        self.address = f"postgresql://{user}{host}{port}/{database}?{urlencode(rest, quote_via=quote)}".rstrip("?")

    def connect(self, job: Job, settings: Settings) -> Session:
        from studio.sources.adapters.postgres.session import PostgresSession

        return PostgresSession(self.open_connection, job, settings)

    def with_login(self, user: str | None, password: str) -> Source:
        return Postgres({**self._settings, "password": password, **({"user": user} if user else {})}, self.schema)

    def server_entry(self, schema: str, folder: Path) -> dict[str, Any] | None:
        port, database = self._settings.get("port", "5432"), self._settings.get("dbname")
        if not self.host or self.host.startswith("/") or not port.isdigit() or not database:
            return None
        place = {"host": self.host, "port": int(port), "database": database, "schema": schema}
        return {"server": database, "type": "postgres", **place}

    def open_connection(self) -> Any:
        psycopg2 = driver("psycopg2", "psycopg2-binary")
        try:
            return psycopg2.connect(**{**_DEFAULTS, **self._settings, "client_encoding": "UTF8"})
        except psycopg2.Error as error:
            raise self._refusal(str(error)) from None

    def _refusal(self, message: str) -> ConnectionFailed:
        if (refused := "password authentication failed" in message) or "no password supplied" in message:
            return self.login_refused(had_password=refused)
        if "@" in (self.host or "") + self._settings.get("dbname", "") + self._settings.get("port", ""):
            # Part of a password has been read as the host, so the address may not be shown.
            return ConnectionFailed("This URL has `@` or `/` in its password. Write them as %40 and %2F.")
        if "Connection refused" in message or "timeout expired" in message or "No such file" in message:
            return self.no_answer()
        reason = re.split(r"FATAL: +|failed: +", message.strip().splitlines()[0])[-1]
        return ConnectionFailed(f"Cannot connect to {self.address}: {reason}. Check the URL.")
