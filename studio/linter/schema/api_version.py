"""Chooses the ODCS version to validate a contract against, and reports a wrong `apiVersion`."""

import re

from studio.contract.versions import DEFAULT, LATEST, PUBLISHED, V3_0, OdcsVersion, published_version
from studio.document import Document
from studio.linter.guesses import closest
from studio.linter.message_words import shown
from studio.linter.problem import Fix, Problem, is_within, rename_fix, set_value_fix
from studio.linter.schema.validation import structure_problems

_PATH = ("apiVersion",)


def standard_problems(document: Document) -> list[Problem]:
    """Validates against the contract's `apiVersion` or, if that is wrong, the version that fits best."""
    if stated := published_version(document.get(_PATH)):
        return structure_problems(document, stated)
    misspelt = next((key for key in document.data if closest(key, _PATH) == (_PATH[0], True)), None)
    written = document.get((misspelt,)) if misspelt else None
    meant = _intended(written)
    found = {
        version: structure_problems(document, version)
        for version in ([meant] if meant else (DEFAULT, *reversed(PUBLISHED)))
    }
    version = min(found, key=lambda each: len(found[each]))
    others = [problem for problem in found[version] if not (misspelt and is_within(problem.path, (misspelt,)))]
    if misspelt and misspelt != _PATH[0]:
        message = f"`{misspelt}` is not a contract setting. Did you mean `apiVersion`?"
        fix = rename_fix((misspelt,), _PATH[0])
        return [Problem.at(document, (misspelt,), "unknown-key", message, fix=fix), *others]
    if written is None:
        fix = Fix(
            f"add `apiVersion: {version}`, which fits best",
            lambda d: d.set(_PATH, str(version), before=next(iter(d.data))),
        )
        message = f"This contract needs an `apiVersion`, such as `{version}`."
        return [Problem.at(document, _PATH, "api-version", message, fix=fix), *others]
    if meant:
        message = f"{shown(written)} is not a version of ODCS. Did you mean `{meant}`?"
    else:
        message = f"This `apiVersion` is {shown(written)}, and Contract Studio knows ODCS {V3_0} to {LATEST}."
    fix = set_value_fix(_PATH, str(version), f"set `apiVersion` to `{version}`", guess=not meant)
    problem = Problem.at_value(document, _PATH, "api-version", message, fix=fix)
    # By the rules of another standard, or of ODCS v2, everything else may well be right.
    return [problem, *(others if meant else ())]


def _intended(written: object) -> OdcsVersion | None:
    """Returns the version that `3.1.0`, `V3.1` and the like stand for."""
    found = re.fullmatch(r"[vV]?\.?(3\.[0-9]+)(\.[0-9]+)?", str(written).strip())
    prefix = found and f"v{found[1]}{found[2] or '.'}"
    return next((version for version in reversed(PUBLISHED) if prefix and str(version).startswith(prefix)), None)
