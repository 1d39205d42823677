"""The SQL that verifying would run, written with no database."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from studio.api.contracts import Loadable, load_all
from studio.contract import Contract, Rule, read_contract
from studio.contract.discovery import LeftOut
from studio.contract.measures import Broken, Due
from studio.contract.read.resolved_rules import resolved_contract
from studio.contract.variables import AllowedVariables
from studio.errors import StudioError
from studio.linter.run import lint_contract
from studio.sources.adapters import dialect_named
from studio.sources.sql.dialect import Dialect
from studio.verification import MeasurementKey, Options
from studio.verification.catalog.declared_tables import DeclaredSession
from studio.verification.execute.measurer import prepare
from studio.verification.execute.planner import Statement
from studio.verification.options import selects, unmatched

_MAY_HIDE_RULES = ("yaml", "not-a-contract", "unknown-key", "misplaced", "duplicate-key", "wrong-type")


@dataclass(frozen=True)
class Compiled:
    """A rule with its statement, or with why it has none."""

    contract: Contract
    rule: Rule
    sql: str | None = None
    error: str | None = None
    skipped: str | None = None


def compile_rules(
    contracts: Loadable,
    dialect: str | None = None,
    *,
    schema: str | None = None,
    only: str | None = None,
    where: str | None = None,
    variables: Mapping[str, str] | None = None,
    left_out: LeftOut | None = None,
) -> Iterator[Compiled]:
    """Each rule that is about rows, in `dialect` or else that of its contract's first server."""
    read = tuple(
        resolved_contract(read_contract(document), AllowedVariables(variables))
        for document in load_all(contracts, left_out)
    )
    if only is not None and (slip := unmatched(only, read)):
        raise StudioError(slip)
    for contract in read:
        for problem in lint_contract(contract):
            if problem.level == "error" and problem.code in _MAY_HIDE_RULES and problem.path[:1] != ("servers",):
                yield Compiled(contract, Rule("", Broken("not valid", problem.message)), error=str(problem))
        if not contract.tables:
            if left_out and not contract.document.error:
                left_out(f"{contract.document.path or contract.name} has no table.")
            continue
        rules = [rule for rule in contract.rules if only is None or selects(only, contract, rule)]
        options = Options(
            schema=schema, where=where, variables=AllowedVariables(variables), neighbours=read, reads_environment=False
        )
        session = DeclaredSession(contract, _dialect(contract, dialect), options)
        prepared = prepare(session, contract, rules, options)
        statements = {
            MeasurementKey(table, probe.measure): Statement(statement.scope, (probe,))
            for table, planned in prepared.statements.items()
            for statement in planned
            for probe in statement.probes
        }
        for rule in rules:
            key = MeasurementKey.of(rule)
            if key in statements and isinstance(rule.measure, Due):
                yield Compiled(
                    contract, rule, skipped="Its deadline moves with the calendar, so each run writes its own."
                )
            elif key in statements:
                yield Compiled(contract, rule, statements[key].probes[0].own_sql or statements[key].sql)
            elif (known := prepared.known[key]).error or known.skipped:
                yield Compiled(contract, rule, error=known.error, skipped=known.skipped)


def _dialect(contract: Contract, name: str | None) -> Dialect:
    if not (name := name or contract.dialect):
        raise StudioError(f"{contract.name} names no server. Choose one with --dialect, such as --dialect trino.")
    return dialect_named(name.lower())
