"""Problems against a schema of the user's own."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import jsonschema_rs

from studio.document import Document
from studio.document.files import read_text
from studio.errors import StudioError
from studio.lint.problem import Problem, is_within
from studio.lint.standard import LATEST, VERSIONS, schema_for
from studio.lint.words import demand, noun, subject

_STANDARD = re.compile(r"odcs-json-schema-(v[0-9.]+|latest)\.json$")
# These fail whenever anything inside the value does.
_ECHOES = ("unevaluatedProperties", "unevaluatedItems", "oneOf", "anyOf")


def house_problems(document: Document, file: Path, reported: list[Problem]) -> list[Problem]:
    """Leaves out what the standard's own errors already say, since a house schema often includes the standard."""
    found = [
        (tuple(error.instance_path), error) for error in _validator(file, read_text(file)).iter_errors(document.data)
    ]
    errors = {problem.path for problem in reported if problem.level == "error"}
    causes = errors | {path for path, error in found if error.kind.name not in _ECHOES}
    explained = {path[:end] for path in causes for end in range(len(path) + 1)}
    problems = []
    for path, error in found:
        detail = error.kind.as_dict()
        if error.kind.name in _ECHOES and (
            path in explained or any(other != path and is_within(other, path) for other, _ in found)
        ):
            continue
        if error.kind.name == "required":
            if any(p.path == path and f"`{detail['property']}`" in p.message for p in reported):
                continue
        elif path in errors:
            continue
        whole = isinstance(error.instance, dict) and path and isinstance(path[-1], int)
        it = f"This {noun(path)}" if whole else subject(path)
        if "unexpected" in detail and isinstance(error.instance, dict):
            keys = [key for key in detail["unexpected"] if (*path, key) not in errors]
            message = f"is not allowed here by {file.name}."
            problems += [Problem.at(document, (*path, key), "house-schema", f"`{key}` {message}") for key in keys]
        else:
            problems.append(Problem.at_value(document, path, "house-schema", f"{it} {demand(error)}, by {file.name}."))
    return list(dict.fromkeys(problems))


@lru_cache(8)
def _validator(file: Path, text: str) -> jsonschema_rs.Validator:
    schema = _parsed(file, text)
    home = str(schema.get("$id", "")).rpartition("/")[0] if isinstance(schema, dict) else ""
    refusals: list[StudioError] = []

    def retrieve(uri: str) -> Any:
        try:
            return _referenced(uri, file, home)
        except StudioError as refusal:
            refusals.append(refusal)
            raise

    try:
        return jsonschema_rs.validator_for(schema, retriever=retrieve, base_uri=file.resolve().as_uri())
    except ValueError as error:
        reason = f"{file} is not a valid JSON Schema: {str(error).splitlines()[0]}."
        raise (refusals[0] if refusals else StudioError(reason)) from None


def _referenced(uri: str, file: Path, home: str) -> Any:
    """A file on this machine, or the standard's own schema. Nothing is ever fetched."""
    parts = urlsplit(uri)
    if parts.scheme == "file" and not parts.netloc:
        from urllib.request import url2pathname

        local = Path(url2pathname(parts.path))
    elif (standard := _STANDARD.search(uri)) and standard[1] in (*VERSIONS, "latest"):
        return schema_for(LATEST if standard[1] == "latest" else standard[1])
    elif not (home and uri.startswith(f"{home}/") and (local := file.parent / unquote(uri[len(home) + 1 :])).is_file()):
        raise StudioError(
            f"{file} refers to {uri}, and nothing is fetched. Save that schema beside it, and refer to the file."
        )
    return _parsed(local, read_text(local))


def _parsed(file: Path, text: str) -> Any:
    if file.suffix.lower() in (".yaml", ".yml"):
        document = Document(text)
        if document.error:
            raise StudioError(f"{file}:{document.error.position.line}: {document.error.message}")
        schema = document.data
    else:
        try:
            schema = json.loads(text.removeprefix("\ufeff"))
        except json.JSONDecodeError as error:
            raise StudioError(f"{file}:{error.lineno}: This is not valid JSON: {error.msg}.") from None
    if not isinstance(schema, dict | bool):
        raise StudioError(f"{file} is not a JSON Schema: it has no top-level keys.")
    return schema
