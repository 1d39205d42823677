"""Finds mistakes in a proposal that would silently lose a request, such as a misspelt key."""

from collections.abc import Collection

from studio.contract import Contract
from studio.contract.model import DRAFT_VERSION
from studio.document import Document, KeyPath
from studio.linter.checks.whole_file import duplicate_keys
from studio.linter.problem import Problem, prefixes
from studio.linter.schema.api_version import standard_problems

_CODES = ("unknown-key", "misplaced", "wrong-type", "duplicate-key")
TERM_KEYS = ("schema", "slaProperties")


def unread_parts(
    contract: Contract, proposal: Document, read: Collection[KeyPath], refused: Collection[KeyPath]
) -> list[Problem]:
    """`read` has the paths of the rules that were found, and `refused` those that have their own message."""

    def may_hide_a_term(problem: Problem) -> bool:
        path, around = problem.path, prefixes(problem.path)
        in_terms = bool(path) and path[0] in TERM_KEYS
        if problem.code == "wrong-type":
            return in_terms and not any(each in read for each in around)
        return (in_terms or len(path) == 1) and not any(each in refused for each in around)

    found = list(filter(may_hide_a_term, _mistakes(proposal)))
    # A copy of the contract also copies its mistakes.
    copied = {(each.path[-1:], each.message) for each in _mistakes(contract.document)} if found else set()
    return sorted((each for each in found if (each.path[-1:], each.message) not in copied), key=lambda each: each.line)


def _mistakes(document: Document) -> list[Problem]:
    """A partial proposal may lack the header. Added at the end, it moves no line."""
    headed = document if document.get(("apiVersion",)) else document.set(("apiVersion",), DRAFT_VERSION)
    return [each for each in (*duplicate_keys(document), *standard_problems(headed)) if each.code in _CODES]
