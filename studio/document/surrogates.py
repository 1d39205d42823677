r"""Reads surrogate pairs such as `\ud83d\ude00`, which JSON writers emit and YAML 1.2 allows but libyaml rejects."""

import json
import re
from collections.abc import Callable
from typing import Any

import yaml

_PAIR = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
# As long as a pair, so that no position moves. The character is one that Unicode keeps out of texts.
_STAND_IN = r"\uFDD0\uFDD0"
_AS_READ = re.compile(f"\ufdd0\ufdd0|{re.escape(_STAND_IN)}")


def has_pairs(text: str) -> bool:
    return _PAIR.search(text) is not None and _AS_READ.search(text) is None


def events_with_pairs(text: str) -> Callable[[], Any]:
    next_event: Callable[[], Any] = yaml.CSafeLoader(_PAIR.sub(lambda _: _STAND_IN, text)).get_event

    def restored() -> Any:
        event = next_event()
        if count := len(_AS_READ.findall(getattr(event, "value", ""))):
            # The last ones, since a block scalar's header may have a comment.
            pairs = iter(_PAIR.findall(text, event.start_mark.index, event.end_mark.index)[-count:])
            event.value = _AS_READ.sub(
                lambda found: next(pairs) if found[0] == _STAND_IN else json.loads(f'"{next(pairs)}"'), event.value
            )
        return event

    return restored
