"""Problems against the standard's JSON Schema."""

import json
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jsonschema_rs

from studio.document import Document
from studio.document.files import read_text
from studio.lint.problem import Problem


@cache
def standard_schema() -> Any:
    # Read as a file: importing the package would load its Pydantic models.
    package = find_spec("open_data_contract_standard")
    assert package and package.origin
    return json.loads(Path(package.origin).with_name("schema.json").read_bytes())


@cache
def _fast_validator() -> Any:
    return jsonschema_rs.validator_for(standard_schema(), validate_formats=False)


def schema_problems(document: Document, json_schema: Path | None) -> Iterator[Problem]:
    if not _fast_validator().is_valid(document.data):
        yield from _explained(document, standard_schema())
    if json_schema:
        yield from _explained(document, json.loads(read_text(json_schema)))


def _explained(document: Document, schema: Any) -> Iterator[Problem]:
    from jsonschema.validators import validator_for

    errors = {
        tuple(error.absolute_path): error
        for error in validator_for(schema)(schema).iter_errors(document.data)
        if error.message != "'map' is a required property"
    }
    for path, error in errors.items():
        if not any(other != path and other[: len(path)] == path for other in errors):
            yield Problem.at(document, path, "schema", f"{error.message[:200]}.")
