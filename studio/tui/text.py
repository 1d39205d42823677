"""Styled text. All data goes through `paint`, so that it is never read as markup or as a control sequence."""

import re
import time
from collections.abc import Sequence

from rich.text import Text

from studio.contract import Rule, labels
from studio.contract.wording import printable
from studio.verification import Outcome

# The current theme's colours by role: muted, primary, accent, success, warning, error and so on.
PALETTE: dict[str, str] = {}
DIFF_ROLES = {"+": "success", "-": "error", "@": "primary"}  # by a line's first character
PROBLEM_SIGNS = {"error": "✗", "warning": "▲"}
OUTCOME_ROLES = {
    Outcome.PASS: "success",
    Outcome.WARN: "warning",
    Outcome.FAIL: "error",
    Outcome.ERROR: "accent",
    Outcome.SKIPPED: "muted",
}
_WIDEST = 40


def style(roles: str) -> str:
    """A Rich style in which theme roles stand for colours, as in `bold error` or `on panel`."""
    return " ".join(PALETTE.get(word, word) for word in roles.split())


def paint(value: object, roles: str = "") -> Text:
    return Text(printable(str(value)), style(roles))


def prose(message: object, roles: str = "") -> Text:
    """Style a message, with its backticked parts in bold."""
    parts = re.split("`([^`]+)`", str(message))
    return Text.assemble(*(paint(part, f"{roles} bold" if i % 2 else roles) for i, part in enumerate(parts)))


def truncate_before(words: Text, tail: Text, room: int) -> Text:
    """Truncate `words` so that they fit in `room` cells together with `tail`."""
    words = words[: room * 4]
    words.truncate(max(room - tail.cell_len, 1), overflow="ellipsis")
    return Text.assemble(words, tail)


def outcome_label(outcome: Outcome) -> Text:
    return paint(outcome.label, OUTCOME_ROLES[outcome])


def rule_title(rule: Rule) -> str:
    return f"{labels.subject(rule)}  {labels.describe(rule)}"


def key_hints(*hints: tuple[str, str]) -> Text:
    return Text("  ").join(Text.assemble(paint(key, "bold primary"), " ", paint(does, "muted")) for key, does in hints)


def age(moment: float) -> str:
    minutes = int(time.time() - moment) // 60
    return "just now" if minutes < 1 else f"{minutes} min ago" if minutes < 120 else f"{minutes // 60} h ago"


def grid(titles: Sequence[str], rows: Sequence[Sequence[Text]], widest: int = _WIDEST) -> Text:
    """A small table as lines of text, which do not wrap."""
    lines = [[paint(title, "bold muted") for title in titles], *([cell[: widest * 2] for cell in row] for row in rows)]
    widths = [min(max(cell.cell_len for cell in column), widest) for column in zip(*lines, strict=True)]
    for line in lines:
        for cell, width in zip(line, widths, strict=True):
            cell.plain = cell.plain.replace("\n", "↵").replace("\t", " ")
            cell.truncate(width, overflow="ellipsis", pad=True)
    return Text("\n", no_wrap=True).join(Text("  ").join(line) for line in lines)
