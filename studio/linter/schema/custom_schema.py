"""Loads a house schema, which is the user's own JSON Schema, and validates contracts against it."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import jsonschema_rs

from studio.contract.versions import LATEST, published_version
from studio.document import Document, KeyPath
from studio.document.files import read_text
from studio.document.numbers import with_decimals
from studio.errors import StudioError
from studio.linter.message_words import listed, noun, subject
from studio.linter.problem import Problem, is_within, prefixes
from studio.linter.schema.standard import schema_for

_STANDARD = re.compile(r"odcs-json-schema-(v[0-9.]+|latest)\.json$")
# These fail whenever anything inside the value does.
_ENCLOSING_KEYWORDS = ("unevaluatedProperties", "unevaluatedItems", "oneOf", "anyOf")


class _HouseSchema(NamedTuple):
    file: Path
    schema: Any
    referenced: dict[str, Any]  # by URI
    validator: jsonschema_rs.Validator


def house_problems(document: Document, file: Path, reported: list[Problem]) -> list[Problem]:
    """Leaves out errors that are already `reported`, since a house schema often includes the standard."""
    house = _load(file, read_text(file))
    data = with_decimals(document.data)
    failed = {(tuple(error.instance_path), error.kind.name) for error in house.validator.iter_errors(data)}
    errors = {problem.path for problem in reported if problem.level == "error"}
    causes = errors | {path for path, keyword in failed if keyword not in _ENCLOSING_KEYWORDS}
    explained = {above for path in causes for above in prefixes(path)}
    explained |= {above for path, _ in failed for above in prefixes(path)[:-1]}
    places = {
        path
        for path, keyword in failed
        if (path not in explained if keyword in _ENCLOSING_KEYWORDS else keyword == "required" or path not in errors)
    }
    return list(dict.fromkeys(_explained(document, house, places, reported))) if places else []


def _explained(
    document: Document, house: _HouseSchema, places: set[KeyPath], reported: list[Problem]
) -> Iterator[Problem]:
    from studio.linter.schema.demands import UNEXPLAINED, absent_keys, demand, errors_of, surplus_keys

    def problem(path: KeyPath, words: str) -> Problem:
        whole = path and isinstance(path[-1], int) and isinstance(document.get(path), dict)
        it = f"This {noun(path)}" if whole else subject(path)
        return Problem.at_value(document, path, "house-schema", f"{it} {words}, by {house.file.name}.")

    said = {each.path: each.message for each in reported if each.level == "error"}
    unexplained = set(places)
    for error in errors_of(document.data, house.schema, house.file.resolve().as_uri(), house.referenced):
        path = tuple(error.absolute_path)
        if path not in places or (error.validator in _ENCLOSING_KEYWORDS and path not in unexplained):
            continue
        unexplained.discard(path)
        if error.validator == "additionalProperties":
            yield from (
                problem((*path, key), "is not allowed") for key in surplus_keys(error) if (*path, key) not in said
            )
        elif error.validator == "required":
            if absent := [key for key in absent_keys(error) if f"`{key}`" not in said.get(path, "")]:
                yield problem(path, f"needs {listed(absent, 'and')}")
        elif not str(error.validator).startswith("unevaluated") or not any(is_within(each, path) for each in said):
            yield problem(path, demand(error))
    yield from (problem(path, UNEXPLAINED) for path in unexplained)


@lru_cache(8)
def _load(file: Path, text: str) -> _HouseSchema:
    schema = _parsed(file, text)
    home = str(schema.get("$id", "")).rpartition("/")[0] if isinstance(schema, dict) else ""
    referenced: dict[str, Any] = {}
    refusals: list[StudioError] = []

    def retrieve(uri: str) -> Any:
        try:
            return referenced.setdefault(uri, _referenced(uri, file, home))
        except StudioError as refusal:
            refusals.append(refusal)
            raise

    try:
        validator = jsonschema_rs.validator_for(schema, retriever=retrieve, base_uri=file.resolve().as_uri())
    except ValueError as error:
        reason = f"{file} is not a valid JSON Schema: {str(error).splitlines()[0]}."
        raise (refusals[0] if refusals else StudioError(reason)) from None
    return _HouseSchema(file, schema, referenced, validator)


def _referenced(uri: str, file: Path, home: str) -> Any:
    """Resolves a `$ref` to a local file or to the standard's own schema. Nothing is ever fetched."""
    parts = urlsplit(uri)
    if parts.scheme == "file" and not parts.netloc:
        from urllib.request import url2pathname  # loads all of HTTP

        local = Path(url2pathname(parts.path))
    elif (name := _STANDARD.search(uri)) and (version := LATEST if name[1] == "latest" else published_version(name[1])):
        return schema_for(version)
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
