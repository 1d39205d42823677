"""Reports missing keys, with fixes for those that have an obvious value."""

from typing import Any

from studio.contract.types.type_names import parse_type
from studio.contract.versions import V3_0_2, V3_1
from studio.contract.write.add_drop import KEY_ORDER
from studio.contract.write.placement import plain_name
from studio.document import Document
from studio.linter.fixes.old_rules import rewrite_rule_fix
from studio.linter.message_words import listed, noun
from studio.linter.problem import Fix, Problem
from studio.linter.schema.located_value import LocatedValue

# The key that decides which other keys there may be.
TYPE_KEYS = {"server": "type", "rule": "type", "column": "logicalType"}
_TYPE_BY_KEY = {"query": "sql", "engine": "custom", "implementation": "custom"}


def missing_keys(node: LocatedValue, unplaced: list[str]) -> Problem | None:
    mapping, shape, kind = node.value, node.shape, noun(node.path)
    misplaced = _held_elsewhere(mapping, unplaced)
    missing = [key for key in shape.required if key not in mapping and key not in misplaced]
    if kind == "column" and "logicalType" not in mapping and "map" in missing:
        missing.remove("map")
    if missing == ["staging_dir"] and "stagingDir" in mapping:
        return node.too_new("stagingDir", "`stagingDir`, spelt that way,", V3_0_2)
    if missing:
        this = f"{mapping['type']} {kind}" if kind in ("server", "rule") and "type" in mapping else kind
        this = "This vector" if kind == "type option" else f"This {this}"
        fix = _default_values_fix(node, missing)
        return node.problem(None, "missing-key", f"{this} needs {listed(missing, 'and')}.", fix)
    operators = [key for key in mapping if key in shape.exactly_one_of]
    if len(operators) > 1:
        message = f"A rule has one threshold, and this one has {listed(operators, 'and')}. Write a rule for each."
        fix = rewrite_rule_fix(node.document, node.path, node.version)
        return node.problem(operators[1], "unknown-key", message, fix)
    if shape.exactly_one_of and not operators and not any(key.lower().startswith("must") for key in unplaced):
        return node.problem(None, "missing-key", "This rule has no threshold. Add one, such as `mustBe: 0`.")
    return None


def type_is_unknown(node: LocatedValue) -> bool:
    """A wrong type has its own problem. Until it is fixed, the keys that depend on it cannot be checked."""
    type_key = TYPE_KEYS.get(noun(node.path))
    if noun(node.path) == "rule" and node.shape.closed and not isinstance(node.value.get("metric", ""), str):
        return True
    if type_key is None or type_key not in node.value:
        return False
    return node.value[type_key] not in node.shape.keys[type_key].shape("").choices


def missing_type(node: LocatedValue, written: LocatedValue) -> Problem | None:
    """Reports a server, column or rule that has no type."""
    mapping, kind = node.value, noun(node.path)
    if kind == "server" and "type" not in mapping:
        return node.problem(None, "missing-key", "This server needs a `type`, such as `postgres`.")
    if kind == "column" and "logicalType" not in mapping:
        options = mapping.get("logicalTypeOptions")
        if options or ("map" in node.shape.required and ("map" not in mapping or options is not None)):
            why = "its options depend on it" if options else f"ODCS {node.version} asks for one"
            message = f"This column needs a `logicalType`: {why}."
            return node.problem(None, "missing-key", message, _logical_type_fix(node))
    if kind == "rule" and not type_is_unknown(node):
        return _rule_type_problem(node, written)
    return None


def _rule_type_problem(node: LocatedValue, written: LocatedValue) -> Problem | None:
    entry, old = node.value, not node.version.has_metrics
    library = entry.get("type", "library") == "library"
    if not library or ("rule" if old else "metric") in entry:
        return None
    if old and "metric" in entry:
        return node.too_new("metric", "`metric`", V3_1)
    if "rule" in written.value:
        message = "Since ODCS v3.1.0, a rule names a `metric` in place of `rule`."
        return node.problem("rule", "old-spelling", message, rewrite_rule_fix(node.document, node.path, node.version))
    typical = next((key for key in _TYPE_BY_KEY if key in entry), None)
    if typical and "type" not in entry:
        kind = _TYPE_BY_KEY[typical]
        fix = Fix(
            f"add `type: {kind}`", lambda d: d.set((*node.path, "type"), kind, before=next(iter(d.get(node.path))))
        )
        return node.problem(None, "missing-key", f"A rule with `{typical}` needs `type: {kind}`.", fix)
    if node.shape.required or any(key in node.subschema.widest.keys and key not in node.shape.keys for key in entry):
        message = f"This rule does not say what to measure. Give it a `{'rule' if old else 'metric'}`, or a `query`."
        return node.problem(None, "missing-key", message)
    return None


def _logical_type_fix(node: LocatedValue) -> Fix | None:
    physical = node.value.get("physicalType")
    logical = parse_type(physical).logical if isinstance(physical, str) else None
    if logical is None and (nested := next((key for key in ("items", "properties") if key in node.value), None)):
        logical = "array" if nested == "items" else "object"
    if logical in ("timestamp", "time") and not node.version.has_time_types:
        logical = "date"
    return _add_keys_fix(node, {"logicalType": logical}) if logical else None


def _held_elsewhere(mapping: dict[str, Any], unplaced: list[str]) -> set[str]:
    """Returns the keys that stand under `info`, and that its fix will move to the top."""
    info = mapping["info"] if "info" in unplaced else None
    return set(info) if isinstance(info, dict) else set()


def _default_values_fix(node: LocatedValue, missing: list[str]) -> Fix | None:
    """Adds the contract's own required keys, which affect no rule, or a column's or table's `name`."""
    mapping = node.value
    if node.path:
        physical = mapping.get("physicalName")
        return _add_keys_fix(node, {"name": physical}) if missing == ["name"] and isinstance(physical, str) else None
    table = node.document.get(("schema", 0, "name"))
    stem = node.document.path.name.split(".")[0] if node.document.path else "contract"
    name = plain_name(str(mapping.get("name") or table or stem))
    values = {"kind": "DataContract", "id": name, "version": "1.0.0", "status": "draft"}
    return _add_keys_fix(node, {key: values[key] for key in missing})


def _add_keys_fix(node: LocatedValue, values: dict[str, str]) -> Fix:
    def edit(document: Document) -> Document:
        for key, value in values.items():
            earlier = KEY_ORDER[: KEY_ORDER.index(key)]
            above = next((each for each in reversed(earlier) if each in document.get(node.path)), None)
            document = document.set((*node.path, key), value, after=above)
        return document

    return Fix("add " + " and ".join(f"`{key}: {value}`" for key, value in values.items()), edit)
