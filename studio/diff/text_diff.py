"""A unified diff that stays quick on long, repetitive files."""

import re
from difflib import unified_diff

from studio.document.lines import shared_ends

_CONTEXT = 3


def text_diff(old: str, new: str) -> list[str]:
    """Hunks, without file names. The lines that both texts start and end with are not searched."""
    before, after = (
        re.split(r"\r?\n", text.removesuffix("\n").removesuffix("\r")) if text else [] for text in (old, new)
    )
    head, tail = (max(lines - _CONTEXT, 0) for lines in shared_ends(before, after))
    lines = list(unified_diff(before[head : len(before) - tail], after[head : len(after) - tail], lineterm=""))[2:]

    def renumbered(hunk: str) -> str:
        return re.sub(r"(?<=[-+])[0-9]+", lambda start: str(int(start[0]) + head), hunk)

    return [renumbered(line) if line.startswith("@@") else line for line in lines]
