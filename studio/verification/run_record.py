"""What a run checked: when, on which database, and how much of it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from studio.contract import Contract
from studio.contract.read.resolved_rules import hide_server_variables
from studio.sources import Session, Source
from studio.verification.options import Options

Fact = tuple[str, str]  # a label and its text


@dataclass(frozen=True)
class CheckedContract:
    """A contract, and where it was checked. Without a database, it was not."""

    contract: Contract = field(repr=False)
    database: str | None = None
    schema: str | None = None
    timezone: str | None = None

    @classmethod
    def of(cls, contract: Contract, source: Source, session: Session, options: Options) -> "CheckedContract":
        # A URL's options are the driver's own, and any of them may be a secret.
        address = source.address.partition("?")[0] if "://" in source.address else source.address
        schema = hide_server_variables(session.schema, contract, options.variables) if source.has_schemas else None
        return cls(contract, address, schema, session.timezone)

    @property
    def place(self) -> str | None:
        parts = [self.database, self.schema and f"schema {self.schema}", f"time zone {self.timezone}"]
        return ", ".join(filter(None, parts)) if self.database else None

    def to_json(self) -> dict[str, Any]:
        contract, path = self.contract, self.contract.document.path
        named = {"contract": contract.id or contract.name, "version": contract.version}
        place = {"database": self.database, "schema": self.schema, "timezone": self.timezone}
        return {**named, "file": path and path.as_posix(), **place}


@dataclass(frozen=True)
class Run:
    only: str | None = None
    where: str | None = None
    metadata_only: bool = False
    tables: Mapping[str, str] = field(default_factory=dict)
    targets: tuple[CheckedContract, ...] = ()
    left_out: tuple[str, ...] = ()  # each file that was passed over, with the reason
    started: datetime = field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))

    @classmethod
    def of(cls, options: Options, only: str | None = None, left_out: tuple[str, ...] = ()) -> "Run":
        return cls(only, options.where or None, options.metadata_only, options.tables, left_out=left_out)

    @property
    def limits(self) -> str:
        """The options that make it less than a check of the whole contract on its own tables."""
        parts = [
            self.only and f"--only {self.only}",
            self.where and f"--where {self.where}",
            "--metadata-only" if self.metadata_only else None,
            *(f"--table {name}={other}" for name, other in self.tables.items()),
        ]
        return "; ".join(" ".join(part.split()) for part in parts if part)

    @property
    def caution(self) -> str:
        return f"Not a full check: {self.limits}." if self.limits else ""

    def facts(self) -> Iterator[Fact]:
        yield "Time", f"{self.started:%Y-%m-%d %H:%M:%S} UTC"
        by_place: dict[str | None, list[str]] = defaultdict(list)
        for target in self.targets:
            by_place[target.place].append(f"{target.contract.name} {target.contract.version or '(no version)'}")
        for place, names in by_place.items():
            if place:
                yield "Database", place
            yield "Contracts" if place else "Not read", ", ".join(names)
        yield from (("Left out", each) for each in self.left_out)

    def to_json(self) -> dict[str, Any]:
        return {
            "time": self.started.isoformat(),
            "contracts": [target.to_json() for target in self.targets],
            "partial": bool(self.limits),
            "only": self.only,
            "where": self.where,
            "metadata_only": self.metadata_only,
            "tables": dict(self.tables),
            "left_out": list(self.left_out),
        }
