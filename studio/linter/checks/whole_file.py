"""Problems of the file as a whole: broken YAML, a key written twice, or something other than a contract."""

from functools import partial

from studio.contract.discovery import FileKind, recognise
from studio.document import Document
from studio.linter.problem import Fix, Problem

_WITHOUT_KEYS = {list: "it is a list", str: "it is plain text", type(None): "it is empty"}


def not_a_contract(document: Document) -> Problem | None:
    if document.error:
        return Problem(document.path, *document.error.position, "error", "yaml", document.error.message)
    data, kind = document.data, recognise(document.data)
    name = document.path or "FILE"
    if kind is FileKind.CONTRACT:
        return None
    if kind is FileKind.SODA_DATA_SOURCE:
        message = f"This is {kind}, not a contract. Connect with `--db {name}`, and give checks to `studio import`."
    elif kind is not FileKind.UNKNOWN:
        message = f"This is {kind}, not an ODCS contract. Convert it with `studio import {name}`."
    elif not isinstance(data, dict):
        why = _WITHOUT_KEYS.get(type(data), "it is a single value")
        message = f"This is not a contract: {why}. Start one with `studio draft`."
    elif "dataContractSpecification" in data:
        message = "This follows the Data Contract Specification, not ODCS. Export it with `datacontract export odcs`."
    else:
        message = "This is not a contract. One starts with `apiVersion: v3.1.0` and `kind: DataContract`."
    return Problem.at(document, (), "not-a-contract", message)


def duplicate_keys(document: Document) -> list[Problem]:
    return [
        Problem(
            document.path,
            *each.position,
            "error",
            "duplicate-key",
            f"`{each.path[-1]}` is also on line {each.first.line}, and only the last one counts.",
            each.path,
            # The ignored one may hold the promise that was meant.
            Fix(f"remove the ignored `{each.path[-1]}`", partial(Document.remove_shadowed, path=each.path), guess=True),
        )
        for each in document.duplicate_keys
    ]
