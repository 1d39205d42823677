from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from studio.api.contracts import Loadable, load_all, load_each
from studio.contract import Contract, Rule, read_contract
from studio.contract.quality import did_you_mean
from studio.contract.variables import AllowedVariables, hide_server_variables
from studio.document import Document
from studio.errors import ConnectionFailed, StudioError
from studio.lint import Problem, lint_contract
from studio.sources import Job
from studio.sources.opening import choose_source, open_source, refuse_proposal
from studio.sources.reuse import SharedSession
from studio.verify import Measurement, Options, Report, Result, judge
from studio.verify.options import names_of, selects, unmatched
from studio.verify.run import verify_in

if TYPE_CHECKING:
    from studio.verify.gate import Gate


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
    loaded = list(load_each(contracts, proposals=False))
    unreadable = tuple(each for each in loaded if isinstance(each, Problem))
    if len(unreadable) == len(loaded):
        raise StudioError(unreadable[0].message)
    read = _read(each for each in loaded if isinstance(each, Document))
    options = Options(schema, where, tables or {}, metadata_only, timeout, AllowedVariables(variables), read, timezone)
    if only is not None:
        only = only if isinstance(only, str) else ",".join(only)
        known = {name for each in read for rule in each.rules for name in names_of(each, rule)}
        if (part := unmatched(only, known)) is not None:
            note = f"No rule matches `{part}`.{did_you_mean(part.casefold(), known)}"
            return Report((), unreadable + _errors_in(read), strict, note)
    selection = [(each, [rule for rule in each.rules if only is None or selects(only, each, rule)]) for each in read]
    wanted = [(each, rules) for each, rules in selection if rules or (only is None and each.tables)]
    return Report(_results(wanted, db, server, options, samples, job), unreadable + _errors_in(read), strict)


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
    from studio.verify.gate import Gate, dependency_tree

    read = _read(load_all(contracts))
    for contract in read:
        # A contract that cannot be read would look like a table that has none, and the gate would open.
        if error := contract.document.error:
            raise StudioError(f"{contract.document.path}:{error.position.line}: {error.message}")
    tree = dependency_tree(table, read)
    options = Options(schema, None, tables or {}, False, timeout, AllowedVariables(variables), read, timezone)
    selection = tree.rules_to_verify()
    results = _results(selection, db, server, options, 0, job)
    return Gate(tree, Report(results, _errors_in(tree.relies_on(read)), strict))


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
) -> tuple[Result, ...]:
    if db is not None and server is not None:
        raise StudioError("Give either a database or one of the contract's servers, not both.")
    db = open_source(db) if db is not None and selection else db
    results: list[Result] = []
    unreachable: dict[str, ConnectionFailed] = {}
    reached = False
    with SharedSession(job, options.timeout) as shared:
        for contract, rules in selection:
            address = contract.name
            try:
                source = choose_source(contract, db, server, options.variables)
                address = source.address
                if address in unreachable:
                    raise unreachable[address]
                results += verify_in(shared, contract, rules, source, options, samples)
                reached = True
            except ConnectionFailed as refusal:
                # One contract's server being down does not hide the results of the others.
                failure = type(refusal)(hide_server_variables(str(refusal), contract, options.variables))
                unreachable[address] = failure
                results += [judge(contract, rule, Measurement(error=str(failure))) for rule in rules]
    if unreachable and not reached:
        raise next(iter(unreachable.values()))
    return tuple(results)
