"""ECMA-262 patterns, rewritten for an engine's own flavour."""

import re
from collections.abc import Mapping

from studio.errors import StudioError

_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|.", re.DOTALL)


def translate(pattern: str, spellings: Mapping[str, str]) -> str:
    """`spellings` has the engine's form of each token that it reads differently."""
    try:
        re.compile(pattern.replace("(?<", "(?P<").replace("(?P<=", "(?<=").replace("(?P<!", "(?<!"))
    except re.error as error:
        raise StudioError(f"The pattern {pattern} is broken: {error.msg}.") from None
    return "".join(spellings.get(token, token) for token in _TOKEN.findall(pattern))
