"""`python -m tests.stream.dying POINT ARGUMENTS...` is `studio`, killed at that point of its second batch."""

import os
import signal
import sys

from studio.cli import main
from studio.stream.kafka.consumer import _TopicInput
from studio.stream.kafka.producer import TopicOutput

# The method, and the call to it after which the process dies. Each batch sends and waits twice, and commits once.
POINTS = {
    "read": (_TopicInput, "_gather", None),
    "one-sent": (TopicOutput, "send", 3),
    "both-sent": (TopicOutput, "send", 4),
    "one-acknowledged": (TopicOutput, "wait", 3),
    "both-acknowledged": (TopicOutput, "wait", 4),
    "committed": (_TopicInput, "commit", None),
}


def die_at(point):
    owner, name, calls = POINTS[point]
    method, made = getattr(owner, name), []

    def dying(self, *arguments):
        had_work = owner is TopicOutput or self._given
        method(self, *arguments)
        if had_work or self._gathered:
            made.append(name)
        if len(made) == (calls or 2):
            os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, name, dying)


if __name__ == "__main__":
    die_at(sys.argv.pop(1))
    main()
