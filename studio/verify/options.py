"""What a run covers, and where."""

import os
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from studio.contract import Contract, Rule
from studio.contract.variables import resolve_variables
from studio.errors import StudioError
from studio.sources import Job, Session, Source
from studio.sources.source import zone_named

LONGEST_TIMEOUT = 86_400


@dataclass(frozen=True)
class Options:
    schema: str | None = None
    where: str | None = None
    tables: Mapping[str, str] = field(default_factory=dict)  # a contract's table, and the table to read instead
    metadata_only: bool = False
    timeout: float | None = None
    # All that `${VAR}` may read. For someone else's file, pass one without the environment.
    variables: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)
    # Other contracts, in which a relationship may find its parent.
    neighbours: tuple[Contract, ...] = field(default=(), repr=False)
    timezone: str | None = None  # for SQL rules and `where`, in place of the one that the database gives the role

    def __post_init__(self) -> None:
        if self.timeout is not None and not 0 < self.timeout <= LONGEST_TIMEOUT:
            raise StudioError(f"A timeout is a number of seconds above 0, and at most {LONGEST_TIMEOUT:,}.")
        if self.timezone is not None:
            zone_named(self.timezone)
        if not all(name and other for name, other in self.tables.items()):
            raise StudioError("To read one table for another, name both, as in --table orders=staging.orders.")

    def session(self, contract: Contract, source: Source, job: Job | None) -> AbstractContextManager[Session]:
        return source.session(
            job, schema=self.schema_for(contract, source), timeout=self.timeout, timezone=self.timezone
        )

    def schema_for(self, contract: Contract, source: Source) -> str | None:
        """The named schema, else the one that the contract's servers give for this database or kind of engine."""
        kinds = (source.dialect.name, source.dialect.name.replace("postgres", "postgresql"))
        servers = [s for s in contract.servers if s.get("type") in kinds and s.get("schema")]
        same_database = [s for s in servers if s.get("database") == source.label]
        stated = {str(s["schema"]) for s in same_database or servers}
        named = self.schema or source.schema
        return named or (resolve_variables(stated.pop(), self.variables) if len(stated) == 1 else None)


def with_environment(variables: Mapping[str, object] | None) -> dict[str, str]:
    return {**os.environ, **{name: str(value) for name, value in (variables or {}).items()}}


def unmatched(only: str, names: Collection[str]) -> str | None:
    """A part of the filter that selects no rule. Beside parts that do, a slip in it would pass unseen."""

    def matches(part: str) -> bool:
        wanted = part.strip().casefold()
        return any(wanted == name or fnmatchcase(name, wanted) for name in names)

    parts = [part.strip() for part in only.split(",") if part.strip()] or [only]
    return None if matches(only) else next((part for part in parts if not matches(part)), None)


def selects(only: str, contract: Contract, rule: Rule) -> bool:
    """Whether a filter names the rule: by table, column, `table.column`, id, kind or dimension, with `*` allowed."""
    wanted = [part.strip().casefold() for part in (only, *only.split(","))]
    return any(part == name or fnmatchcase(name, part) for name in names_of(contract, rule) for part in wanted)


def names_of(contract: Contract, rule: Rule) -> set[str]:
    table = contract.table(rule.table) if rule.table else None
    tables = {rule.table, table.name} if table else {rule.table}
    columns = {str(field) for field in rule.subject} | {field.column for field in rule.subject}
    columns |= {table.fields[field].name for field in rule.subject if table and field in table.fields}
    qualified = {f"{name}.{column}" for name in tables for column in columns}
    return {
        name.casefold() for name in (*tables, *columns, *qualified, rule.id, rule.measure.kind, rule.dimension) if name
    }
