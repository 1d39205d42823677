"""The options of a run, and the `--only` filter."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import Any

from studio.contract import Contract, Rule
from studio.contract.mappings import text_of
from studio.contract.types.values import zone_named
from studio.contract.variables import AllowedVariables, resolve_variables, with_environment
from studio.contract.wording import did_you_mean
from studio.engines import engine_named
from studio.errors import StudioError
from studio.sources import Job, Session, Source

LONGEST_TIMEOUT = 86_400


@dataclass(frozen=True)
class Options:
    schema: str | None = None
    where: str | None = None
    tables: Mapping[str, str] = field(default_factory=dict)  # a contract's table, and the table to read instead
    metadata_only: bool = False
    timeout: float | None = None
    # All that a rule's `${VAR}` may read. For someone else's file, pass an empty one.
    variables: Mapping[str, str] = field(default_factory=AllowedVariables, repr=False)
    # Other contracts, in which a relationship may find its parent.
    neighbours: tuple[Contract, ...] = field(default=(), repr=False)
    timezone: str | None = None  # for SQL rules and `where`, in place of the one that the database gives the role
    reads_environment: bool = True  # whether a server's schema may; not where it would be printed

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

    def server_setting(self, written: str) -> str:
        from_environment = self.reads_environment and "${" in written
        return resolve_variables(written, with_environment(self.variables) if from_environment else self.variables)

    def schema_for(self, contract: Contract, source: Source) -> str | None:
        """The named schema, else the one that the contract's servers give, else the one that its import kept."""
        if named := self.schema or source.schema:
            return named
        written = _schemas_of_servers(contract, source)
        stated = {each and self.server_setting(each) for each in written}
        if len(stated) > 1:
            listed = ", ".join(sorted(each or "the default" for each in written))
            raise StudioError(
                f"The servers of {contract.name} name several schemas: {listed}. "
                "Choose one with --schema, or use --server in place of --db."
            )
        return next(iter(stated), None) or (contract.kept_schema if source.has_schemas else None)


def _schemas_of_servers(contract: Contract, source: Source) -> set[str | None]:
    """Of the servers that are this database, else of all of its engine. None stands for the default schema."""

    def schema(server: dict[str, Any]) -> str | None:
        return text_of(server, "schema") or text_of(server, "dataset")

    def is_this_database(server: dict[str, Any]) -> bool:
        name = text_of(server, "database") or text_of(server, "catalog") or text_of(server, "project") or ""
        return source.label in (name, name if source.host else PurePath(name).stem)

    engine = source.dialect.engine
    servers = [each for each in contract.servers if engine_named(str(each.get("type")).lower()) is engine]
    if same := list(filter(is_this_database, servers)):
        return set(map(schema, [each for each in same if each.get("host") == source.host] or same))
    return set(map(schema, servers)) - {None}


def unmatched(only: str, contracts: Iterable[Contract]) -> str | None:
    """A message, if a part of the filter selects no rule. Beside parts that do, a slip in it would pass unseen."""
    names = {name for contract in contracts for rule in contract.rules for name in names_of(contract, rule)}

    def matches(part: str) -> bool:
        wanted = part.strip().casefold()
        return any(wanted == name or fnmatchcase(name, wanted) for name in names)

    parts = [part.strip() for part in only.split(",") if part.strip()] or [only]
    slip = None if matches(only) else next((part for part in parts if not matches(part)), None)
    return None if slip is None else f"No rule matches `{slip}`.{did_you_mean(slip.casefold(), names)}"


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
