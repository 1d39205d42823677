"""Adding, changing and dropping rules, as splices."""

from dataclasses import replace
from typing import Any

from studio.contract import measures as m
from studio.contract.model import Contract
from studio.contract.reading import read_outline, read_tables
from studio.contract.rule import OPERATOR_SIGNS, Rule, Spelling
from studio.contract.spelling import Placement, placements, quality_entry
from studio.document import Document, KeyPath
from studio.errors import EditRefused

# Where a new key goes among those that a table, a column or the contract already has.
KEY_ORDER = (
    *("apiVersion", "kind", "id", "name", "physicalName", "version", "status", "logicalType", "physicalType"),
    *("description", "classification", "primaryKey", "primaryKeyPosition", "required", "unique"),
    *("logicalTypeOptions", "items", "properties", "relationships", "quality", "servers", "schema", "slaProperties"),
)


def add_rule(contract: Contract, rule: Rule) -> Document:
    return _place(contract.document, placements(contract, rule))


def drop_rule(contract: Contract, rule: Rule) -> Document:
    document = contract.document
    if rule.spelling is Spelling.DECLARATION:
        raise EditRefused("A column's type is part of the column. Edit or remove the column instead.")
    if rule.spelling is Spelling.PRIMARY_KEY and (table := contract.table(rule.table)):
        for column in table.primary_key:
            for key in ("primaryKey", "primaryKeyPosition"):
                document = document.remove((*column.path, key)) if key in column.settings else document
        return document
    if rule.spelling is Spelling.SLA and len(shared := [r for r in contract.rules if r.path == rule.path]) > 1:
        written = document.get((*rule.path, "element")) or document.get(("slaDefaultElement",))
        elements = zip(str(written).split(","), shared, strict=True)
        return document.set((*rule.path, "element"), ", ".join(name.strip() for name, r in elements if r != rule))
    qualifier = (*rule.path[:-1], "exclusive" + str(rule.path[-1]).capitalize())
    if rule.spelling is Spelling.OPTION and isinstance(document.get(qualifier), bool):
        document = document.remove(qualifier)
    return _remove_with_empty_parent(document, rule)


def change_rule(contract: Contract, old: Rule, new: Rule) -> Document:
    """Rewrite only what differs. A native rule that gains a severity or a tolerance becomes a quality entry."""
    document = contract.document
    if old.spelling is Spelling.QUALITY and old.subject == new.subject:
        return _update(document, old.path, _entry_or_nothing(contract, old), quality_entry(contract, new))
    if old.spelling is Spelling.PRIMARY_KEY:
        raise EditRefused("A primary key has no threshold. Drop it, and add a rule for nulls or duplicates instead.")
    without = read_outline(drop_rule(contract, old))
    places = placements(without, replace(new, spelling=None))
    first = places[0]
    if len(places) == 1 and first.path == old.path and not first.append and old.spelling is Spelling.OPTION:
        return document.set(old.path, first.value)
    alone = sum(rule.path == old.path for rule in contract.rules) == 1
    if old.spelling is Spelling.SLA and first.path == ("slaProperties",) and old.measure == new.measure and alone:
        same_unit = old.unit == new.unit and not isinstance(document.get((*old.path, "value")), str)
        keys = ("value",) if same_unit else ("value", "unit")
        return _update(document, old.path, {}, {key: first.value[key] for key in keys})
    return _place(without.document, places)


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


def _place(document: Document, places: list[Placement]) -> Document:
    for path, value, append in places:
        if append and document.get(path):
            document = document.append(path, value)
        else:
            document = document.set(path, [value] if append else value, after=_key_above(document, path))
    return document


def _key_above(document: Document, path: KeyPath) -> str | None:
    while len(path) > 1 and not document.get(path[:-1]):
        path = path[:-1]
    if path[-1] not in KEY_ORDER:
        return None
    earlier = KEY_ORDER[: KEY_ORDER.index(path[-1])]
    return next((key for key in reversed(document.get(path[:-1]) or {}) if key in earlier), None)


def _remove_with_empty_parent(document: Document, rule: Rule) -> Document:
    parent = rule.path[:-1]
    holds_rules = parent and parent[-1] in ("quality", "logicalTypeOptions", "relationships", "slaProperties")
    return document.remove(parent if holds_rules and len(document.get(parent)) == 1 else rule.path)


def _entry_or_nothing(contract: Contract, rule: Rule) -> dict[str, Any]:
    if isinstance(rule.measure, m.Broken | m.Unchecked):
        raise EditRefused("This rule has no threshold to change. Edit it in the YAML.")
    return quality_entry(contract, rule)


def _update(document: Document, path: KeyPath, old: dict[str, Any], new: dict[str, Any]) -> Document:
    """Write the keys that differ between two spellings, and leave the author's others alone."""
    old_operator = next((key for key in old if key in OPERATOR_SIGNS), None)
    above = None
    for key, value in new.items():
        written = document.get((*path, key))
        if isinstance(value, dict) and isinstance(written, dict):
            document = _update(document, (*path, key), old.get(key, {}), value)
        elif value != old.get(key) and value != written:
            document = document.set((*path, key), value, after=old_operator if key in OPERATOR_SIGNS else above)
        above = key if key in document.get(path) else above
    for key in old.keys() - new.keys():
        if key in document.get(path):
            document = document.remove((*path, key))
    return document
