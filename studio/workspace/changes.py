"""What the workspace announces to whoever draws it."""

from collections.abc import Callable
from enum import Enum, auto


class Change(Enum):
    CONTENT = auto()  # a contract, the database, the run's options or the selected table
    TYPING = auto()  # a keystroke in the YAML, too frequent to redraw everything for
    MEASUREMENTS = auto()  # a batch of them, of which more may follow
    RULE = auto()  # the selected rule, the rules' filter or their marks
    LINE = auto()  # the selected rule, because the YAML's cursor moved
    DETAILS = auto()  # what a worker found out: problems, git state, history or failing rows
    PROGRESS = auto()  # a job began, advanced or ended


Announce = Callable[[Change], None]


def ignore(_change: Change) -> None:
    """For a contract that is not in a workspace."""
