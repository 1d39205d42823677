"""Validates a contract against the standard's schema, then walks it to give one message for each mistake."""

from functools import cache
from typing import Any

import jsonschema_rs

from studio.contract.versions import OdcsVersion
from studio.document import Document, KeyPath
from studio.document.numbers import with_decimals
from studio.linter.message_words import subject
from studio.linter.problem import Problem
from studio.linter.schema.located_value import LocatedValue
from studio.linter.schema.shape import Subschema, root_subschema
from studio.linter.schema.standard import schema_for


def structure_problems(document: Document, version: OdcsVersion) -> list[Problem]:
    """Validates against the given version, whatever `apiVersion` says."""
    data = {**document.data, "apiVersion": str(version)}
    try:
        valid = _validator(version).is_valid(data)
    except ValueError:  # a number with more digits than a float; too rare to check for on every keystroke
        valid = _validator(version).is_valid(with_decimals(data))
    if valid and version.has_metrics:
        # A valid table holds nothing to warn of. Before v3.1.0 its rules could have any key, misspelt ones too.
        data.pop("schema", None)
    problems = _walk(document, version, data)
    if not valid and all(problem.level != "error" for problem in problems):
        problems.append(_unexplained(document, version, data))
    return problems


@cache
def _validator(version: OdcsVersion) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(schema_for(version), validate_formats=False, offline=True)


def _unexplained(document: Document, version: OdcsVersion, data: Any) -> Problem:
    """A fallback for an error that the walk did not find, as after an update of the schema."""
    paths = (tuple(error.instance_path) for error in _validator(version).iter_errors(with_decimals(data)))
    path = max(paths, key=len)
    return Problem.at(document, path, "wrong-value", f"{subject(path)} is not as ODCS {version} asks.")


def _walk(document: Document, version: OdcsVersion, data: Any) -> list[Problem]:
    """The explanations and their fixes are imported on first use, to keep them off every run of a valid contract."""
    problems: list[Problem] = []

    def visit(path: KeyPath, value: Any, subschema: Subschema) -> None:
        shape = subschema.shape(value)
        if not shape.admits(value) or ((shape.limits or shape.format) and not shape.allows(value)):
            from studio.linter.schema.wrong_values import value_problem

            problems.append(value_problem(LocatedValue(document, version, path, value, subschema, shape)))
        elif shape.keys and isinstance(value, dict):
            inside = shape.keys
            if not shape.has_right_keys(value):
                from studio.linter.schema.wrong_keys import key_problems

                found, inside = key_problems(LocatedValue(document, version, path, value, subschema, shape))
                problems.extend(found)
            for key, child in value.items():
                if key in inside:
                    visit((*path, key), child, inside[key])
        elif shape.items and isinstance(value, list):
            for index, item in enumerate(value):
                visit((*path, index), item, shape.items)

    visit((), data, root_subschema(version))
    return problems
