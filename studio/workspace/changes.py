"""The kinds of change that the workspace announces to its listeners."""

from collections.abc import Callable
from enum import Enum, auto


class ChangeKind(Enum):
    CONTENT = auto()  # a contract, the database, the run's options or the selected table
    TYPING = auto()  # a keystroke in the YAML, too frequent to redraw everything for
    MEASUREMENTS = auto()  # a batch of measurements; more may follow
    RULE = auto()  # the selected rule, the rules' filter or their marks
    LINE = auto()  # the selected rule, because the YAML's cursor moved
    DETAILS = auto()  # a worker's result: problems, git state, history or failing rows
    PROGRESS = auto()  # a job began, advanced or ended


Announce = Callable[[ChangeKind], None]


def ignore(_change: ChangeKind) -> None:
    """The listener of a contract that is not in a workspace."""
