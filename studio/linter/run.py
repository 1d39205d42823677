"""Runs every check, and keeps one problem for each mistake."""

from dataclasses import replace
from pathlib import Path

from studio.contract import Contract, read_contract
from studio.document import Document
from studio.linter.checks import CHECKS
from studio.linter.checks.passwords import password_problems
from studio.linter.checks.whole_file import duplicate_keys, not_a_contract
from studio.linter.problem import Problem, prefixes
from studio.linter.schema.api_version import standard_problems
from studio.linter.schema.custom_schema import house_problems


def lint(document: Document, json_schema: Path | None = None) -> list[Problem]:
    return lint_contract(read_contract(document), json_schema)


def lint_contract(contract: Contract, json_schema: Path | None = None) -> list[Problem]:
    """Returns the problems in the order of the text."""
    document = contract.document
    if refusal := not_a_contract(document):
        return [refusal]
    passwords = password_problems(document)
    secret = {problem.path for problem in passwords}
    of_standard = [problem for problem in standard_problems(document) if problem.path not in secret]
    of_meaning = [problem for check in CHECKS for problem in check(contract)]
    problems = [*duplicate_keys(document), *passwords, *_without_consequences(contract, of_standard, of_meaning)]
    if json_schema:
        problems += house_problems(document, json_schema, problems)
    once: dict[tuple[int, str], Problem] = {}
    for problem in sorted(problems, key=lambda problem: (problem.line, problem.column)):
        once.setdefault((_origin(problem, document), problem.message), problem)
    return list(once.values())


def _origin(problem: Problem, document: Document) -> int:
    """Equal for all the copies that an alias makes of a value, so that its mistake is reported once."""
    value = document.get(problem.path)
    if isinstance(value, dict):
        return id(value)
    return hash((id(document.get(problem.path[:-1])), problem.path[-1:]))


def _without_consequences(contract: Contract, of_standard: list[Problem], of_meaning: list[Problem]) -> list[Problem]:
    """Drops problems that follow from a schema error, such as a reference to a column whose `name` is misspelt."""
    if not of_standard:
        return of_meaning
    # A misspelling that an older version allows is still an error when it stops its rule from running.
    broken = {problem.path for problem in of_meaning if problem.code == "broken-rule"}
    of_standard = [
        replace(problem, level="error") if problem.code == "unknown-key" and problem.path[:-1] in broken else problem
        for problem in of_standard
    ]
    errors = [problem for problem in of_standard if problem.level == "error"]
    holding_errors = {above for problem in errors for above in prefixes(problem.path)[1:]}
    wholly_wrong = {problem.path for problem in errors if problem.code != "missing-key"}
    names_lost = bool(errors) and not _all_named(contract)

    def is_consequence(problem: Problem) -> bool:
        refers = problem.code == "unknown-reference" or not {"slaProperties", "relationships"}.isdisjoint(problem.path)
        inside_an_error = not wholly_wrong.isdisjoint(prefixes(problem.path)[1:])
        return problem.path in holding_errors or inside_an_error or (refers and names_lost)

    return of_standard + [problem for problem in of_meaning if not is_consequence(problem)]


def _all_named(contract: Contract) -> bool:
    """Whether every table and column in the text could be read, by its own name."""

    def whole(items: object) -> bool:
        return isinstance(items, list) and all(
            isinstance(item, dict) and isinstance(item.get("name"), str) for item in items
        )

    return whole(contract.settings.get("schema")) and all(
        whole(t.settings.get("properties", [])) for t in contract.tables
    )
