"""The main loop of a stream: read, check, write to both outputs, and only then commit."""

import time
from collections.abc import Callable

from studio.stream.check.checker import BatchChecker
from studio.stream.check.verdicts import Batch, without
from studio.stream.io.message import BatchLimits, Input, Message, Output
from studio.stream.quarantine import Quarantined, quarantine

# Waiting for the disk after each batch of a file would take longer than checking it, and make nothing safer.
_FILE_FLUSH_SECONDS = 0.1


def enforce(
    checker: BatchChecker,
    source: Input,
    clean: Output,
    dead_letters: Output,
    stored: Callable[[Quarantined], Message],
    limits: BatchLimits,
    watch: Callable[[Batch | None], None],
) -> None:
    """`watch` is given each batch once it is committed, and None as time passes without one."""
    sent: list[Batch] = []

    def flush() -> None:
        if sent:
            dead_letters.wait()
            clean.wait()
        source.commit()
        for batch in sent:
            watch(batch)
        watch(None)
        sent.clear()

    flushed = time.monotonic()
    for messages in source.batches(limits):
        if messages:
            sent.append(batch := checker.check([message.value for message in messages]))
            bad = {rejected.index: rejected.breaches for rejected in batch.rejected}
            dead_letters.send([stored(quarantine(messages[at], why, checker, source)) for at, why in bad.items()])
            clean.send(without(messages, list(bad)))
        if not source.starts_over or time.monotonic() - flushed > _FILE_FLUSH_SECONDS:
            flush()
            flushed = time.monotonic()
    if sent:
        flush()
