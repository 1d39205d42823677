from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from studio.api.contracts import Loadable, load_all, load_each
from studio.contract import Contract, Rule, read_contract
from studio.contract.read.resolved_rules import hide_server_variables
from studio.contract.variables import AllowedVariables
from studio.document import Document
from studio.errors import ConnectionFailed, StudioError
from studio.linter import Problem
from studio.linter.run import lint_contract
from studio.sources import Job
from studio.sources.connect import choose_source, open_source, refuse_proposal, refuse_two_sources
from studio.sources.shared_session import SharedSession
from studio.verification import Measurement, Options, Report, Result, judge
from studio.verification.gate import Gate, dependency_tree
from studio.verification.options import selects, unmatched
from studio.verification.run import verify_in
from studio.verification.run_record import CheckedContract, Run


def verify(
    contracts: Loadable | Iterable[Loadable],
    db: Any = None,
    *,
    server: str | None = None,
    schema: str | None = None,
    only: str | Sequence[str] | None = None,
    where: str | None = None,
    tables: Mapping[str, str] | None = None,
    metadata_only: bool = False,
    samples: int = 0,
    strict: bool = False,
    timeout: float | None = None,
    timezone: str | None = None,
    variables: Mapping[str, object] | None = None,
    job: Job | None = None,
) -> Report:
    """Check every rule against the database: `db`, else STUDIO_DB, else the contract's server."""
    if samples < 0:
        raise StudioError("The number of samples cannot be negative.")
    left_out: list[str] = []
    loaded = list(load_each(contracts, proposals=False, left_out=left_out.append))
    unreadable = tuple(each for each in loaded if isinstance(each, Problem))
    if len(unreadable) == len(loaded):
        raise StudioError(unreadable[0].message)
    read = _read(each for each in loaded if isinstance(each, Document))
    options = Options(schema, where, tables or {}, metadata_only, timeout, AllowedVariables(variables), read, timezone)
    only = only if only is None or isinstance(only, str) else ",".join(only)
    left_out += [
        f"{each.document.path or each.name} has no table." for each in read if not (each.tables or each.document.error)
    ]
    run = Run.of(options, only, tuple(left_out))
    if only is not None and (slip := unmatched(only, read)):
        return Report((), unreadable + _errors_in(read), strict, slip, run)
    selection = [(each, [rule for rule in each.rules if only is None or selects(only, each, rule)]) for each in read]
    wanted = [(each, rules) for each, rules in selection if rules or (only is None and each.tables)]
    results, targets = _results(wanted, db, server, options, samples, job)
    return Report(results, unreadable + _errors_in(read), strict, run=replace(run, targets=targets))


def gate(
    table: str,
    contracts: Loadable | Iterable[Loadable] = ".",
    db: Any = None,
    *,
    server: str | None = None,
    schema: str | None = None,
    tables: Mapping[str, str] | None = None,
    strict: bool = False,
    timeout: float | None = None,
    timezone: str | None = None,
    variables: Mapping[str, object] | None = None,
    job: Job | None = None,
) -> Gate:
    """Verify all that the table depends on. The table itself is not read, so it need not exist yet."""
    left_out: list[str] = []
    read = _read(load_all(contracts, left_out.append))
    for contract in read:
        # A contract that cannot be read would look like a table that has none, and the gate would open.
        contract.document.require_valid_yaml()
    tree = dependency_tree(table, read)
    options = Options(schema, None, tables or {}, False, timeout, AllowedVariables(variables), read, timezone)
    selection = tree.rules_to_verify()
    run = Run.of(options, left_out=tuple(left_out))
    results, targets = _results(selection, db, server, options, 0, job)
    if tree.contract and all(target.contract is not tree.contract for target in targets):
        targets += (CheckedContract(tree.contract),)
    return Gate(tree, Report(results, _errors_in(tree.relies_on(read)), strict, run=replace(run, targets=targets)))


def _read(documents: Iterable[Document]) -> tuple[Contract, ...]:
    contracts = tuple(map(read_contract, documents))
    for contract in contracts:
        refuse_proposal(contract.document)
    return contracts


def _errors_in(contracts: Iterable[Contract]) -> tuple[Problem, ...]:
    return tuple(problem for contract in contracts for problem in lint_contract(contract) if problem.level == "error")


def _results(
    selection: Sequence[tuple[Contract, list[Rule]]],
    db: Any,
    server: str | None,
    options: Options,
    samples: int,
    job: Job | None,
) -> tuple[tuple[Result, ...], tuple[CheckedContract, ...]]:
    refuse_two_sources(db, server)
    db = open_source(db) if db is not None and selection else db
    results: list[Result] = []
    unreachable: dict[str, ConnectionFailed] = {}
    targets: list[CheckedContract] = []
    with SharedSession(job, options.timeout) as shared:
        for contract, rules in selection:
            address = contract.name
            try:
                source = choose_source(contract, db, server, options.variables)
                address = source.address
                if address in unreachable:
                    raise unreachable[address]
                results += verify_in(shared, contract, rules, source, options, samples)
                targets.append(CheckedContract.of(contract, source, shared.latest, options))
            except ConnectionFailed as refusal:
                # One contract's server being down does not hide the results of the others.
                failure = type(refusal)(hide_server_variables(str(refusal), contract, options.variables))
                unreachable[address] = failure
                results += [judge(contract, rule, Measurement(error=str(failure))) for rule in rules]
                targets.append(CheckedContract(contract))
    if unreachable and not any(target.database for target in targets):
        raise next(iter(unreachable.values()))
    return tuple(results), tuple(targets)
