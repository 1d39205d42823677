"""Reports passwords in `servers`, without repeating them in the message."""

import re
from collections.abc import Iterator
from typing import Any

from studio.document import Document, KeyPath
from studio.linter.guesses import normalize
from studio.linter.problem import Problem

_SECRET_KEY = re.compile(
    r"(password|passwd|pwd|passphrase|secret|token|apikey|(secret|access|private|account)key)$|^pass$"
)
_SECRET_IN_TEXT = re.compile(
    r"://[^/:@\s]*:(?![0-9]+/)(?P<url>\S+?)@"
    r"|^[^/:@\s]+:(?!//)(?P<host>[^\s]+)@"
    r"|\b(?:password|pwd|secret|token|accountkey|sig)=(?P<setting>[^;&\s]+)",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"\$\{[\w.]+\}|\$[A-Z_]+|\{\{.*\}\}|<[\w -]+>|\*+|")
_LONGEST_SEARCHED = 4000
_MESSAGE = "This holds a password or a key, and contracts are shared. Take it out, and give it when you connect."


def password_problems(document: Document) -> list[Problem]:
    return [
        Problem.at(document, path, "password", _MESSAGE) for path in _secrets(document.get(("servers",)), ("servers",))
    ]


def _secrets(value: Any, path: KeyPath) -> Iterator[KeyPath]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _secrets(item, (*path, index))
    elif isinstance(value, dict):
        for key, item in value.items():
            name = str(value.get("property")) if key == "value" else key
            if (
                type(item) in (str, int, float)
                and _SECRET_KEY.search(normalize(name))
                and not _PLACEHOLDER.fullmatch(str(item))
            ):
                yield (*path, key)
            else:
                yield from _secrets(item, (*path, key))
    elif isinstance(value, str) and not value.startswith(("mailto:", "jdbc:oracle:thin:@")):
        secrets = (found[found.lastgroup or 0] for found in _SECRET_IN_TEXT.finditer(value[:_LONGEST_SEARCHED]))
        if not all(map(_PLACEHOLDER.fullmatch, secrets)):
            yield path
