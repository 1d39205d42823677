"""Keys that a mapping lacks, and values for those that need no thought."""

from typing import Any

from studio.contract.types.type_names import parse_type
from studio.contract.versions import (
    V3_0_2,
    V3_1,
)
from studio.contract.write.add_drop import KEY_ORDER
from studio.contract.write.placement import plain_name
from studio.document import Document
from studio.linter.fixes.old_rules import rewriting
from studio.linter.message_words import listed, noun
from studio.linter.problem import Fix, Problem
from studio.linter.schema.located_value import LocatedValue

# The key that decides which other keys there may be.
DECIDER = {"server": "type", "rule": "type", "column": "logicalType"}
_TYPE_BY_KEY = {"query": "sql", "engine": "custom", "implementation": "custom"}


def missing_keys(spot: LocatedValue, unplaced: list[str]) -> Problem | None:
    mapping, shape, kind = spot.value, spot.shape, noun(spot.path)
    misplaced = _held_elsewhere(mapping, unplaced)
    missing = [key for key in shape.required if key not in mapping and key not in misplaced]
    if kind == "column" and "logicalType" not in mapping and "map" in missing:
        missing.remove("map")
    if missing == ["staging_dir"] and "stagingDir" in mapping:
        return spot.too_new("stagingDir", "`stagingDir`, spelt that way,", V3_0_2)
    if missing:
        this = f"{mapping['type']} {kind}" if kind in ("server", "rule") and "type" in mapping else kind
        this = "This vector" if kind == "type option" else f"This {this}"
        return spot.problem(None, "missing-key", f"{this} needs {listed(missing, 'and')}.", _filling(spot, missing))
    operators = [key for key in mapping if key in shape.exactly_one_of]
    if len(operators) > 1:
        message = f"A rule has one threshold, and this one has {listed(operators, 'and')}. Write a rule for each."
        return spot.problem(operators[1], "unknown-key", message, rewriting(spot.document, spot.path, spot.version))
    if shape.exactly_one_of and not operators and not any(key.lower().startswith("must") for key in unplaced):
        return spot.problem(None, "missing-key", "This rule has no threshold. Add one, such as `mustBe: 0`.")
    return None


def type_is_unknown(spot: LocatedValue) -> bool:
    """That is reported at the type, and until it is mended nobody can say which settings go with it."""
    decider = DECIDER.get(noun(spot.path))
    if noun(spot.path) == "rule" and spot.shape.closed and not isinstance(spot.value.get("metric", ""), str):
        return True
    if decider is None or decider not in spot.value:
        return False
    return spot.value[decider] not in spot.shape.keys[decider].shape("").choices


def missing_type(spot: LocatedValue, written: LocatedValue) -> Problem | None:
    """A server, column or rule that does not say what kind it is."""
    mapping, kind = spot.value, noun(spot.path)
    if kind == "server" and "type" not in mapping:
        return spot.problem(None, "missing-key", "This server needs a `type`, such as `postgres`.")
    if kind == "column" and "logicalType" not in mapping:
        options = mapping.get("logicalTypeOptions")
        if options or ("map" in spot.shape.required and ("map" not in mapping or options is not None)):
            why = "its options depend on it" if options else f"ODCS {spot.version} asks for one"
            return spot.problem(None, "missing-key", f"This column needs a `logicalType`: {why}.", _typing(spot))
    if kind == "rule" and not type_is_unknown(spot):
        return _rule_type_problem(spot, written)
    return None


def _rule_type_problem(spot: LocatedValue, written: LocatedValue) -> Problem | None:
    entry, old = spot.value, not spot.version.has_metrics
    library = entry.get("type", "library") == "library"
    if not library or ("rule" if old else "metric") in entry:
        return None
    if old and "metric" in entry:
        return spot.too_new("metric", "`metric`", V3_1)
    if "rule" in written.value:
        message = "Since ODCS v3.1.0, a rule names a `metric` in place of `rule`."
        return spot.problem("rule", "old-spelling", message, rewriting(spot.document, spot.path, spot.version))
    telling = next((key for key in _TYPE_BY_KEY if key in entry), None)
    if telling and "type" not in entry:
        kind = _TYPE_BY_KEY[telling]
        fix = Fix(
            f"add `type: {kind}`", lambda d: d.set((*spot.path, "type"), kind, before=next(iter(d.get(spot.path))))
        )
        return spot.problem(None, "missing-key", f"A rule with `{telling}` needs `type: {kind}`.", fix)
    if spot.shape.required or any(key in spot.place.widest.keys and key not in spot.shape.keys for key in entry):
        message = f"This rule does not say what to measure. Give it a `{'rule' if old else 'metric'}`, or a `query`."
        return spot.problem(None, "missing-key", message)
    return None


def _typing(spot: LocatedValue) -> Fix | None:
    physical = spot.value.get("physicalType")
    logical = parse_type(physical).logical if isinstance(physical, str) else None
    if logical is None and (nested := next((key for key in ("items", "properties") if key in spot.value), None)):
        logical = "array" if nested == "items" else "object"
    if logical in ("timestamp", "time") and not spot.version.has_time_types:
        logical = "date"
    return _adding(spot, {"logicalType": logical}) if logical else None


def _held_elsewhere(mapping: dict[str, Any], unplaced: list[str]) -> set[str]:
    """The keys that `info` will give the contract once it is unpacked."""
    info = mapping["info"] if "info" in unplaced else None
    return set(info) if isinstance(info, dict) else set()


def _filling(spot: LocatedValue, missing: list[str]) -> Fix | None:
    """Values for the contract's own required keys, which promise nothing, and for a column or table's name."""
    mapping = spot.value
    if spot.path:
        physical = mapping.get("physicalName")
        return _adding(spot, {"name": physical}) if missing == ["name"] and isinstance(physical, str) else None
    table = spot.document.get(("schema", 0, "name"))
    stem = spot.document.path.name.split(".")[0] if spot.document.path else "contract"
    name = plain_name(str(mapping.get("name") or table or stem))
    values = {"kind": "DataContract", "id": name, "version": "1.0.0", "status": "draft"}
    return _adding(spot, {key: values[key] for key in missing})


def _adding(spot: LocatedValue, values: dict[str, str]) -> Fix:
    def edit(document: Document) -> Document:
        for key, value in values.items():
            earlier = KEY_ORDER[: KEY_ORDER.index(key)]
            above = next((each for each in reversed(earlier) if each in document.get(spot.path)), None)
            document = document.set((*spot.path, key), value, after=above)
        return document

    return Fix("add " + " and ".join(f"`{key}: {value}`" for key, value in values.items()), edit)
