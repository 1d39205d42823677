import os
from collections.abc import Iterable, Mapping
from typing import Any

from studio.api.contracts import Loadable, load_all
from studio.contract import read_contract
from studio.lint import lint_contract
from studio.sources import Job
from studio.sources.opening import choose_source
from studio.verify import Options, Report, Result
from studio.verify.options import selects
from studio.verify.run import verify_rules


def verify(
    contracts: Loadable | Iterable[Loadable],
    db: Any = None,
    *,
    server: str | None = None,
    schema: str | None = None,
    only: str | None = None,
    where: str | None = None,
    tables: Mapping[str, str] | None = None,
    metadata_only: bool = False,
    strict: bool = False,
    timeout: float | None = None,
    variables: Mapping[str, str] | None = None,
    job: Job | None = None,
) -> Report:
    """Check every rule against the database: `db`, else STUDIO_DB, else the contract's server."""
    read = tuple(read_contract(document) for document in load_all(contracts))
    options = Options(schema, where, tables or {}, metadata_only, timeout, {**os.environ, **(variables or {})}, read)
    results: list[Result] = []
    for contract in read:
        rules = [rule for rule in contract.rules if only is None or selects(only, contract, rule)]
        if rules or (only is None and contract.tables):
            source = choose_source(contract, db, server, options.variables)
            results += verify_rules(contract, rules, source, options, job)
    problems = tuple(problem for contract in read for problem in lint_contract(contract) if problem.level == "error")
    return Report(tuple(results), problems, strict)
