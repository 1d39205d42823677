"""Holding records to a contract one by one: in batches, from files and from Kafka."""

from typing import TYPE_CHECKING, Any

from studio.stream.check.verdicts import Batch, Breach, Rejected

if TYPE_CHECKING:
    from studio.stream.check.checker import BatchChecker

__all__ = ["Batch", "BatchChecker", "Breach", "Rejected"]


def __getattr__(name: str) -> Any:
    # The checker loads DuckDB and sqlglot, which the app's dialog for a topic must not wait for.
    if name != "BatchChecker":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from studio.stream.check.checker import BatchChecker

    return BatchChecker
