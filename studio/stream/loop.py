"""The stream itself: read, check, write both ways, and only then commit."""

import time
from collections.abc import Callable

from studio.stream.check.checker import BatchChecker
from studio.stream.check.verdicts import Batch, without
from studio.stream.io.message import Bounds, Input, Message, Output
from studio.stream.quarantine import Quarantined, quarantine

# Waiting for the disk after each batch of a file would take longer than checking it, and make nothing safer.
_FILE_SETTLES_SECONDS = 0.1


def enforce(
    checker: BatchChecker,
    source: Input,
    clean: Output,
    dead_letters: Output,
    stored: Callable[[Quarantined], Message],
    bounds: Bounds,
    watch: Callable[[Batch | None], None],
) -> None:
    """`watch` is given each batch once it is safe, and None as time passes without one."""
    sent: list[Batch] = []

    def settle() -> None:
        if sent:
            dead_letters.wait()
            clean.wait()
        source.commit()
        for batch in sent:
            watch(batch)
        watch(None)
        sent.clear()

    settled = time.monotonic()
    for messages in source.batches(bounds):
        if messages:
            sent.append(batch := checker.check([message.value for message in messages]))
            bad = {rejected.index: rejected.breaches for rejected in batch.rejected}
            dead_letters.send([stored(quarantine(messages[at], why, checker, source)) for at, why in bad.items()])
            clean.send(without(messages, list(bad)))
        if not source.starts_over or time.monotonic() - settled > _FILE_SETTLES_SECONDS:
            settle()
            settled = time.monotonic()
    if sent:
        settle()
