"""Quick fixes: of one problem, or of all that need no guess."""

from studio.contract.versions import PUBLISHED
from studio.document import Document
from studio.errors import EditRefused
from studio.linter.fixes.edits import Fixed, apply_fixes, edit_keeping_comments
from studio.linter.fixes.upgrade import upgrade_contract
from studio.linter.problem import Problem
from studio.linter.run import lint


def fix_one(document: Document, problem: Problem) -> Fixed:
    fix = problem.fix
    if fix and fix.upgrade_to:
        return upgrade_contract(document, fix.upgrade_to)
    if fix is None or fix.edit is None:
        raise EditRefused("This problem has no quick fix. Edit the line.")
    return Fixed(edit_keeping_comments(document, fix.edit), (fix.title,))


def fix_all(document: Document) -> Fixed:
    """The version is raised only as far as the contract's own content needs. Fixing again changes nothing."""
    result = Fixed(document)
    for _ in PUBLISHED:
        # An upgrade goes first, so that the other fixes write what the newer version prefers.
        start = result.document
        result = result.then(_needed_upgrade(start))
        result = result.then(apply_fixes(result.document, _fixable))
        if result.document.text == start.text:
            break
    return result


def refusals(document: Document, problems: list[Problem]) -> list[str]:
    """Returns the reason for each fix that `fix_all` could not apply."""
    reasons = []
    for problem in {problem.fix.title: problem for problem in problems if problem.fix and problem.fixable}.values():
        try:
            fix_one(document, problem)
        except EditRefused as refusal:
            reasons.append(str(refusal))
    return reasons


def _fixable(document: Document) -> list[Problem]:
    return [problem for problem in lint(document) if problem.fixable]


def _needed_upgrade(document: Document) -> Fixed:
    wanted = {problem.fix.upgrade_to for problem in _fixable(document) if problem.fix}
    for version in reversed(PUBLISHED):
        if version in wanted:
            try:
                return upgrade_contract(document, version)
            except EditRefused:
                continue
    return Fixed(document)
