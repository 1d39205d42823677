"""Adding and dropping rules, as splices.

Each function that takes a `document` edits that one: a later state of the contract's own, whose tables and columns
still stand where they did. So many rules can be edited, from the last in the text to the first, with one reading.
"""

from typing import Any

from studio.contract import measures as m
from studio.contract.model import Contract
from studio.contract.notes import find_note
from studio.contract.read.reader import read_tables
from studio.contract.rule import Rule, Spelling
from studio.contract.write.placement import RULE_GROUPS, Placement, holder_of, placements
from studio.document import Document, KeyPath
from studio.document.values import ABSENT
from studio.errors import EditRefused

# Where a new key goes among those that a table, a column or the contract already has.
KEY_ORDER = (
    *("apiVersion", "kind", "id", "name", "physicalName", "version", "status", "logicalType", "physicalType"),
    *("description", "classification", "primaryKey", "primaryKeyPosition", "required", "unique", "enum"),
    *("logicalTypeOptions", "items", "properties", "relationships", "quality", "servers", "schema", "slaProperties"),
)


def add_rule(contract: Contract, rule: Rule, document: Document | None = None) -> Document:
    document = document or contract.document
    return place(document, placements(contract, rule, document.data))


def drop_rule(contract: Contract, rule: Rule, document: Document | None = None) -> Document:
    document = document or contract.document
    if len(elements := sla_elements(document, rule)) > 1:
        others = [name for name in elements if name != own_element(contract, rule, elements)]
        return document.set((*rule.path, "element"), ", ".join(others))
    for path in written_at(contract, rule, document):
        document = remove_entry(document, path)
    return document


def written_at(contract: Contract, rule: Rule, document: Document) -> list[KeyPath]:
    """The entries that spell a rule, with its note."""
    if rule.spelling is Spelling.DECLARATION:
        raise EditRefused("A column's type is part of the column. Press e to edit the column, or X to remove it.")
    paths = [rule.path]
    if rule.spelling is Spelling.PRIMARY_KEY and (table := contract.table(rule.table)):
        paths = [(*column.path, key) for column in table.primary_key for key in ("primaryKey", "primaryKeyPosition")]
    qualifier = (*rule.path[:-1], "exclusive" + str(rule.path[-1]).capitalize())
    if rule.spelling is Spelling.OPTION and isinstance(document.get(qualifier), bool):
        paths.append(qualifier)
    holder = holder_of(rule.path)
    if (note := find_note(rule, document.get(holder) or {})) is not None:
        paths.append((*holder, "customProperties", note))
    return [path for path in paths if document.get(path, ABSENT) is not ABSENT]


def remove_entry(document: Document, path: KeyPath) -> Document:
    """The last entry of a list of rules or notes takes the list along."""
    grouped = len(path) > 1 and path[-2] in (*RULE_GROUPS, "customProperties")
    return document.remove(path[:-1] if grouped and len(document.get(path[:-1])) == 1 else path)


def sla_elements(document: Document, rule: Rule) -> list[str]:
    """The columns that a service level names. Each is a rule of its own."""
    if rule.spelling is not Spelling.SLA or not isinstance(rule.measure, m.ServiceLevel):
        return []
    written = document.get((*rule.path, "element")) or document.get(("slaDefaultElement",)) or ""
    return [name.strip() for name in str(written).split(",")]


def own_element(contract: Contract, rule: Rule, elements: list[str]) -> str | None:
    for element in elements:
        table_name, _, name = element.rpartition(".")
        table = contract.table(table_name or rule.table)
        column = table.column(name) if table and table.physical_name == rule.table else None
        if table and table.physical_name == rule.table and (column.field if column else m.Field(name),) == rule.subject:
            return element
    return None


def place(document: Document, places: list[Placement]) -> Document:
    for path, value, append in places:
        if append and document.get(path):
            document = document.append(path, value)
        else:
            document = document.set(path, [value] if append else value, after=key_above(document, path))
    return document


def key_above(document: Document, path: KeyPath) -> str | None:
    """The key below which the first missing key of the path belongs."""
    while len(path) > 1 and not document.get(path[:-1]):
        path = path[:-1]
    if path[-1] not in KEY_ORDER or not isinstance(mapping := document.get(path[:-1]), dict):
        return None
    earlier = KEY_ORDER[: KEY_ORDER.index(path[-1])]
    return next((key for key in reversed(mapping) if key in earlier), None)


def write_rules(data: dict[str, Any], rules: list[Rule]) -> None:
    """Put rules into the data of a contract that has no text yet."""
    outline = Contract(Document(""), data, read_tables(data))
    for rule in rules:
        for path, value, append in placements(outline, rule):
            parent: Any = data
            for step in path[:-1]:
                parent = parent[step] if isinstance(step, int) else _keyed(parent, step, {})
            if append:
                _keyed(parent, str(path[-1]), []).append(value)
            else:
                _keyed(parent, str(path[-1]), value)


def _keyed(mapping: dict[str, Any], key: str, default: Any) -> Any:
    if key not in mapping:
        later = KEY_ORDER[KEY_ORDER.index(key) + 1 :] if key in KEY_ORDER else ()
        moved = {name: mapping.pop(name) for name in list(mapping) if name in later}
        mapping.update({key: default, **moved})
    return mapping[key]
