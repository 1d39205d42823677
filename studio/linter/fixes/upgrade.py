"""Upgrades a contract to a newer ODCS version, keeping the meaning of its rules."""

from studio.contract.read.reader import read_outline
from studio.contract.types.type_names import parse_type
from studio.contract.versions import V3_0, OdcsVersion, published_version
from studio.document import Document
from studio.errors import EditRefused
from studio.linter.fixes.edits import Fixed, apply_fixes
from studio.linter.problem import Problem, prefixes
from studio.linter.run import lint
from studio.linter.schema.validation import structure_problems

# Problems under the newer version whose fixes keep each rule's meaning. Unknown keys go to `customProperties`.
_FIXED_BY_UPGRADE = ("old-spelling", "unknown-key", "misplaced", "missing-key", "wrong-type")


def upgrade_contract(document: Document, version: OdcsVersion) -> Fixed:
    """Raises EditRefused when that would leave the contract with more errors than it has."""
    stated = published_version(document.get(("apiVersion",)))
    if stated is None:
        raise EditRefused(f"Only a contract of ODCS {V3_0} or later can be upgraded. Mend `apiVersion` first.")
    if version <= stated:
        return Fixed(document)
    before = [problem for problem in lint(document) if problem.level == "error"]
    known = {(problem.path, problem.message) for problem in before}

    def new_errors(edited: Document) -> list[Problem]:
        found = structure_problems(edited, version)
        return [
            problem for problem in found if problem.level == "error" and (problem.path, problem.message) not in known
        ]

    def fixable(edited: Document) -> list[Problem]:
        return [
            p for p in new_errors(edited) if p.code in _FIXED_BY_UPGRADE and p.fix and (p.fixable or p.fix.sets_aside)
        ]

    start = Fixed(
        document.set(("apiVersion",), str(version)), (f"upgrade the contract from ODCS {stated} to {version}",)
    )
    if version.has_time_types and not stated.has_time_types:
        start = start.then(_with_time_types(start.document))
    result = start.then(apply_fixes(start.document, fixable))
    after = [problem for problem in lint(result.document) if problem.level == "error"]
    if len(after) <= len(before):
        return result
    # An error inside a value that was already wrong was only hidden, so it does not block the upgrade.
    wrong_before = {problem.path for problem in before if problem.path}
    for problem in after:
        was_hidden = not wrong_before.isdisjoint(prefixes(problem.path))
        if not was_hidden and (problem.path, problem.message) not in known:
            line = document.position(problem.path).line
            raise EditRefused(f"Cannot upgrade to ODCS {version} yet. Line {line}: {problem.message}")
    return result


def _with_time_types(document: Document) -> Fixed:
    """Before v3.1.0 a timestamp or a time was a `date`. Left so, its column would no longer match its type."""
    notes = []
    for table in read_outline(document).tables:
        for column in table.fields.values():
            actual = parse_type(column.physical_type or "").logical
            if column.logical_type == "date" and actual in ("timestamp", "time"):
                document = document.set((*column.path, "logicalType"), actual)
                notes.append(f"make `{table.name}.{column.name}` a `{actual}`, as its `physicalType` is")
    return Fixed(document, tuple(notes))
