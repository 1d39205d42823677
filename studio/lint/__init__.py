"""Problems in a contract: against the standard's schema, and of meaning."""

from pathlib import Path

from studio.contract import Contract, read_contract
from studio.document import Document
from studio.lint.meaning import CHECKS
from studio.lint.problem import Problem
from studio.lint.schema import schema_problems

__all__ = ["Problem", "lint", "lint_contract"]


def lint(document: Document, json_schema: Path | None = None) -> list[Problem]:
    return lint_contract(read_contract(document), json_schema)


def lint_contract(contract: Contract, json_schema: Path | None = None) -> list[Problem]:
    """In the order of the text."""
    document = contract.document
    if document.error:
        return [Problem(document.path, *document.error.position, "error", "yaml", document.error.message)]
    if not isinstance(document.data, dict):
        return [Problem.at(document, (), "not-a-contract", "This is not a contract: it has no top-level keys.")]
    of_meaning = [problem for check in CHECKS for problem in check(contract)]
    explained = {problem.path for problem in of_meaning}
    of_schema = [problem for problem in schema_problems(document, json_schema) if problem.path not in explained]
    return sorted(of_meaning + of_schema, key=lambda problem: (problem.line, problem.column))
