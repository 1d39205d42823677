"""`${VAR}` and `${VAR:-default}`, resolved when used and never saved."""

import os
import re
from collections.abc import Mapping

from studio.errors import StudioError

PLACEHOLDERS = ("object", "table", "property", "column", "schema")
VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")
_PREFIX = "STUDIO_VAR_"


class AllowedVariables(dict[str, str]):
    """What rules may read: the values given, and the environment's STUDIO_VAR_NAME, as NAME or by its full name.

    A rule can put any value into a report, so the rest of the environment, with its passwords, is withheld.
    """

    def __init__(self, given: Mapping[str, object] | None = None) -> None:
        marked = {name: value for name, value in os.environ.items() if name.startswith(_PREFIX)}
        super().__init__({name.removeprefix(_PREFIX): value for name, value in marked.items()}, **marked)
        self.update({name: str(value) for name, value in (given or {}).items()})


def with_environment(variables: Mapping[str, str]) -> dict[str, str]:
    """What a `servers` entry may read."""
    return {**os.environ, **variables}


def has_variables(text: str) -> bool:
    return any(found[1] not in PLACEHOLDERS for found in VARIABLE.finditer(text))


def resolve_variables(text: str, variables: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        name, default = found.groups()
        if name in PLACEHOLDERS:
            return found[0]
        if isinstance(variables, AllowedVariables) and name not in variables and name in os.environ:
            raise StudioError(
                f"The variable {name} is set, but rules may not read it. "
                f"Allow it with `--var {name}`, or set {_PREFIX}{name}."
            )
        resolved = variables.get(name) if default is None else variables.get(name) or default
        if resolved is None:
            exported = _PREFIX + name.removeprefix(_PREFIX) if isinstance(variables, AllowedVariables) else "it"
            raise StudioError(f"The variable {name} is not set. Pass `--var {name}=…` or export {exported}.")
        return resolved

    return VARIABLE.sub(value, text)


def hide_variables(message: str, text: str, variables: Mapping[str, str]) -> str:
    """The message, with the values of the variables that `text` uses turned back into their tokens."""
    for found in VARIABLE.finditer(text):
        if found[1] not in PLACEHOLDERS and (value := variables.get(found[1])):
            # Engines fold the case of names. A short value is also part of many innocent words.
            edge = r"(?<!\w){}(?!\w)" if len(value) < 6 else "{}"
            message = found[0].join(re.split(edge.format(re.escape(value)), message, flags=re.IGNORECASE))
    return message
