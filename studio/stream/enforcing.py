"""The stream itself: read, check, write both ways, and only then commit."""

from collections.abc import Callable

from studio.stream.checker import BatchChecker
from studio.stream.message import Bounds, Input, Message, Output
from studio.stream.quarantine import Quarantined, quarantine
from studio.stream.verdicts import Batch, without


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
    for messages in source.batches(bounds):
        batch = checker.check([message.value for message in messages]) if messages else None
        if batch:
            bad = {rejected.index: rejected.breaches for rejected in batch.rejected}
            dead_letters.send([stored(quarantine(messages[at], why, checker, source)) for at, why in bad.items()])
            clean.send(without(messages, list(bad)))
            dead_letters.wait()
            clean.wait()
        source.commit()
        watch(batch)
