"""`${VAR}` and `${VAR:-default}`, resolved when used and never saved."""

import re
from collections.abc import Mapping

from studio.errors import StudioError

PLACEHOLDERS = ("object", "table", "property", "column", "schema")
_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")


def has_variables(text: str) -> bool:
    return any(found[1] not in PLACEHOLDERS for found in _VARIABLE.finditer(text))


def resolve_variables(text: str, variables: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        name, default = found.groups()
        if name in PLACEHOLDERS:
            return found[0]
        resolved = variables.get(name) if default is None else variables.get(name) or default
        if resolved is None:
            raise StudioError(f"The variable {name} is not set. Pass `--var {name}=…` or export it.")
        return resolved

    return _VARIABLE.sub(value, text)


def hide_variables(message: str, text: str, variables: Mapping[str, str]) -> str:
    """The message, with the values of the variables that `text` uses turned back into their tokens."""
    for found in _VARIABLE.finditer(text):
        if found[1] not in PLACEHOLDERS and (value := variables.get(found[1])):
            message = message.replace(value, found[0])
    return message
