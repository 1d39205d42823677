"""Where a server is and who logs in, from a URL or from settings. Secrets are kept apart from all that is shown."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from studio.errors import ConnectionFailed

_SECRET = re.compile("password|pwd|secret|token|passphrase|account_info_json$|private_key$", re.IGNORECASE)


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str = ""
    port: int | None = None
    database: str = ""  # Trino's catalog
    schema: str = ""
    user: str = ""
    password: str = field(default="", repr=False)
    options: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def of_url(cls, scheme: str, url: str, example: str, known_options: Collection[str]) -> Address:
        # No message quotes the URL: a mistyped one may have its password anywhere.
        invalid = ConnectionFailed(f"This URL is not valid. Write {example}, with / ? # in a password as %2F %3F %23.")
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            raise invalid from None
        path = [unquote(step) for step in parts.path.split("/") if step]
        if "@" in parts.path or parts.fragment or len(path) > 2:
            raise invalid
        options = {key.lower(): value for key, value in parse_qsl(parts.query, keep_blank_values=True)}
        user, password = options.pop("user", ""), options.pop("password", "")
        database, schema = (*path, "", "")[:2]
        schema = options.pop("schema", schema)
        if not options.keys() <= set(known_options):
            known = ", ".join(sorted({*known_options, "schema"}))
            raise ConnectionFailed(f"This URL has an option that is not known. The options are: {known}.")
        user, password = unquote(parts.username or "") or user, unquote(parts.password or "") or password
        return cls(scheme, parts.hostname or "", port, database, schema, user, password, options)

    @classmethod
    def of_settings(
        cls, scheme: str, settings: Mapping[str, Any], names: tuple[str, str, str], known_options: Collection[str] = ()
    ) -> Address:
        """`names` are the keys of the host, the database and the schema."""
        texts = {key: str(value) for key, value in settings.items() if value is not None}
        host, database, schema = (texts.get(name, "").strip() for name in names)
        port = texts.get("port", "")
        if not host:
            raise ConnectionFailed(f"This {scheme} server has no `{names[0]}`. Add it.")
        if not re.fullmatch(r"[\w.:\\-]+", host):
            raise ConnectionFailed(f"The `{names[0]}` of this {scheme} server must be a name alone, not a URL.")
        if port and not (re.fullmatch("[0-9]{1,5}", port) and int(port) < 65536):
            raise ConnectionFailed(f"The `port` of this {scheme} server must be a number up to 65535.")
        if with_port := re.fullmatch("([^:]+):([0-9]{1,5})", host):
            host, port = with_port[1], port or with_port[2]
        options = {key: texts[key] for key in known_options if key in texts}
        login = (texts.get("user", ""), texts.get("password", ""))
        return cls(scheme, host, int(port) if port else None, database, schema, *login, options)

    def __str__(self) -> str:
        """A URL with no secret."""
        user = quote(self.user, safe="") + "@" if self.user else ""
        host = f"[{self.host}]" if self.host.count(":") > 1 else self.host
        port = f":{self.port}" if self.port else ""
        options = {key: value for key, value in self.options.items() if not _SECRET.search(key)}
        steps = [self.database, self.schema] if self.database else []
        options |= {"schema": self.schema} if self.schema and not steps else {}
        path = "".join("/" + quote(step, safe="") for step in steps if step)
        return f"{self.scheme}://{user}{host}{port}{path}?{urlencode(options, quote_via=quote)}".rstrip("?")

    def switch(self, option: str, default: bool = False) -> bool:
        return self.options[option].lower() in ("1", "true", "yes", "on") if option in self.options else default

    def without_secrets(self, message: str) -> str:
        for secret in (self.password, *(value for key, value in self.options.items() if _SECRET.search(key))):
            message = message.replace(secret, "***") if secret else message
        return message
