"""Why a mapping has the wrong keys: misspelt, misplaced, too new, not for its type, or missing."""

from dataclasses import replace
from typing import Any

from studio.contract.editing import KEY_ORDER
from studio.contract.spelling import plain_name
from studio.contract.type_names import parse_type
from studio.document import Document
from studio.lint.guessing import Guess, closest, did_you_mean, folded
from studio.lint.misplaced import keeping_as_custom, misplaced_key
from studio.lint.problem import Fix, Problem, renaming
from studio.lint.rewriting import rewriting
from studio.lint.shape import Place, place_at
from studio.lint.spot import Spot
from studio.lint.words import a, listed, noun, shown

Inside = dict[str, Place]

# What other tools and ODCS v2 call the standard's settings, as `folded` writes them. The first that is absent is meant.
_OTHER_NAMES = {
    "contract": {"schema": "models tables dataset datasets", "name": "title", "id": "uuid", "domain": "datasetdomain"},
    "team": {"name": "owner"},
    "server": {"server": "name", "host": "hostname", "database": "db dbname"},
    "table": {"properties": "columns fields", "name": "table", "physicalType": "type"},
    "column": {
        "name": "column",
        "properties": "fields",
        "logicalType": "type",
        "physicalType": "type datatype",
        "logicalTypeOptions": "options",
        "required": "isrequired notnull",
        "unique": "isunique",
        "primaryKey": "primary isprimary isprimarykey",
    },
    "type option": {"minimum": "min minvalue", "maximum": "max maxvalue", "pattern": "regex regexp"},
    "rule": {
        "query": "sql",
        "mustBe": "mustbeequalto mustequal",
        "mustNotBe": "mustnotbeequalto mustnotequal",
        "mustBeLessOrEqualTo": "mustbelessthanorequalto mustbelessthanorequal mustnotbegreaterthan mustbeatmost",
        "mustBeGreaterOrEqualTo": "mustbegreaterthanorequalto mustbegreaterthanorequal mustnotbelessthan mustbeatleast",
    },
}
_DECIDER = {"server": "type", "rule": "type", "column": "logicalType"}
_TYPE_BY_KEY = {"query": "sql", "engine": "custom", "implementation": "custom"}


def key_problems(spot: Spot) -> tuple[list[Problem], Inside]:
    """The problems, and the keys whose values are still worth looking into."""
    known = _every_key(spot)
    unknown = {key: _meant(key, known, spot) for key in spot.value if key not in known}
    renamed = {key: guess.word for key, guess in unknown.items() if guess and guess.word not in spot.value}
    # The rest is judged as if the misspellings were mended, so that they are not reported twice.
    mended = {renamed.get(key, key): value for key, value in spot.value.items()}
    meant = replace(spot, value=mended, shape=spot.place.shape(mended))
    of_type = _type_problem(meant, spot)
    if of_type:
        unknown = {key: guess for key, guess in unknown.items() if key not in (of_type.path[-1], "arguments")}
    problems = [found for key, guess in unknown.items() if (found := _unknown_key(spot, key, guess))]
    if any(key not in spot.value for key in spot.shape.required):
        # Where any key is allowed, a misspelling is an error only for the key that it leaves missing.
        vital = (*meant.shape.required, "type")
        problems = [replace(p, level="error") if renamed.get(str(p.path[-1])) in vital else p for p in problems]
    if of_type or _type_is_unknown(meant):
        whatever_the_type = spot.place.shape({"type": "", "logicalType": "", "metric": ""}).keys
        return [*problems, *filter(None, [of_type])], whatever_the_type
    strays = [key for key in spot.value if key in known and key not in meant.shape.keys]
    if meant.shape.closed:
        problems += [_stray_key(meant, key) for key in strays]
    missing = _missing(meant, [*strays, *(key for key in unknown if key not in renamed)])
    return [*problems, *filter(None, [missing])], meant.shape.keys


def _every_key(spot: Spot) -> list[str]:
    """All that this version allows here, whatever the type."""
    place: Place | None = spot.place
    if spot.path[-1:] == ("logicalTypeOptions",):
        column = place_at(spot.version, spot.document.data, spot.path[:-1])
        place = column and column.widest().keys["logicalTypeOptions"]
    # The text of v3.0 has `validValues`, though its schema does not.
    unlisted = ["validValues"] if noun(spot.path) == "rule" and not spot.shape.closed else []
    return [*(place.widest().keys if place else ()), *unlisted]


def _meant(key: str, known: list[str], spot: Spot) -> Guess | None:
    if spot.first_version_with(key) or misplaced_key(spot, key):
        return None
    for word, others in _OTHER_NAMES.get(noun(spot.path), {}).items():
        if folded(key) in others.split() and word not in spot.value:
            return Guess(word, sure=True)
    guess = closest(key, known)
    if guess and guess.word in spot.value:
        guess = closest(key, (word for word in spot.shape.required if word not in spot.value)) or guess
    if guess and not guess.sure and not spot.shape.closed and guess.word not in spot.shape.required:
        return None
    return guess


def _unknown_key(spot: Spot, key: str, guess: Guess | None) -> Problem | None:
    closed = spot.shape.closed
    if version := spot.first_version_with(key):
        return spot.too_new(key, f"`{key}`", version) if closed else None
    if guess is None and not closed:
        return None
    if guess is None and (misplaced := misplaced_key(spot, key)):
        return misplaced
    what = noun(spot.path) if spot.path[-1:] == ("logicalTypeOptions",) else f"{noun(spot.path)} setting"
    message = f"{shown(key)} is not {a(what)}."
    if guess is None:
        fix = keeping_as_custom(spot, key)
        return spot.problem(
            key, "unknown-key", message + (" Your own keys go in `customProperties`." if fix else ""), fix
        )
    fix = None if guess.word in spot.value else renaming((*spot.path, key), guess.word, guess=not guess.sure)
    return spot.problem(key, "unknown-key", message + did_you_mean(guess), fix, "error" if closed else "warning")


def _type_is_unknown(spot: Spot) -> bool:
    """That is reported at the type, and until it is mended nobody can say which settings go with it."""
    decider = _DECIDER.get(noun(spot.path))
    if noun(spot.path) == "rule" and spot.shape.closed and not isinstance(spot.value.get("metric", ""), str):
        return True
    if decider is None or decider not in spot.value:
        return False
    return spot.value[decider] not in spot.shape.keys[decider].shape("").choices


def _type_problem(spot: Spot, written: Spot) -> Problem | None:
    """A server, column or rule that does not say what kind it is."""
    mapping, kind = spot.value, noun(spot.path)
    if kind == "server" and "type" not in mapping:
        return spot.problem(None, "missing-key", "This server needs a `type`, such as `postgres`.")
    if kind == "column" and "logicalType" not in mapping:
        options = mapping.get("logicalTypeOptions")
        if options or ("map" in spot.shape.required and ("map" not in mapping or options is not None)):
            why = "its options depend on it" if options else f"ODCS {spot.version} asks for one"
            return spot.problem(None, "missing-key", f"This column needs a `logicalType`: {why}.", _typing(spot))
    if kind == "rule" and not _type_is_unknown(spot):
        return _rule_type_problem(spot, written)
    return None


def _rule_type_problem(spot: Spot, written: Spot) -> Problem | None:
    entry, old = spot.value, spot.version.startswith("v3.0")
    library = entry.get("type", "library") == "library"
    if not library or ("rule" if old else "metric") in entry:
        return None
    if old and "metric" in entry:
        return spot.too_new("metric", "`metric`", "v3.1.0")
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
    if spot.shape.required or any(key in spot.place.widest().keys and key not in spot.shape.keys for key in entry):
        message = f"This rule does not say what to measure. Give it a `{'rule' if old else 'metric'}`, or a `query`."
        return spot.problem(None, "missing-key", message)
    return None


def _typing(spot: Spot) -> Fix | None:
    physical = spot.value.get("physicalType")
    logical = parse_type(physical).logical if isinstance(physical, str) else None
    if logical is None and (nested := next((key for key in ("items", "properties") if key in spot.value), None)):
        logical = "array" if nested == "items" else "object"
    if logical in ("timestamp", "time") and spot.version.startswith("v3.0"):
        logical = "date"
    return _adding(spot, {"logicalType": logical}) if logical else None


def _stray_key(spot: Spot, key: str) -> Problem:
    """A key of the standard that goes with another type."""
    if version := spot.first_version_with(key):
        return spot.too_new(key, f"`{key}`", version)
    kind = noun(spot.path)
    if kind == "type option":
        logical = spot.document.get((*spot.path[:-1], "logicalType"))
        message = (
            f"`{key}` does not fit {a(str(logical))} column, whose options are {listed(list(spot.shape.keys), 'and')}."
        )
        return spot.problem(key, "option-type", message)
    stated = spot.value.get(_DECIDER.get(kind, ""), "library")
    return spot.problem(key, "unknown-key", f"`{key}` is not a setting of {a(f'{stated} {kind}')}.")


def _missing(spot: Spot, unplaced: list[str]) -> Problem | None:
    mapping, shape, kind = spot.value, spot.shape, noun(spot.path)
    misplaced = _held_elsewhere(mapping, unplaced)
    missing = [key for key in shape.required if key not in mapping and key not in misplaced]
    if kind == "column" and "logicalType" not in mapping and "map" in missing:
        missing.remove("map")
    if missing == ["staging_dir"] and "stagingDir" in mapping:
        return spot.too_new("stagingDir", "`stagingDir`, spelt that way,", "v3.0.2")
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


def _held_elsewhere(mapping: dict[str, Any], unplaced: list[str]) -> set[str]:
    """The keys that `info` will give the contract once it is unpacked."""
    info = mapping["info"] if "info" in unplaced else None
    return set(info) if isinstance(info, dict) else set()


def _filling(spot: Spot, missing: list[str]) -> Fix | None:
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


def _adding(spot: Spot, values: dict[str, str]) -> Fix:
    def edit(document: Document) -> Document:
        for key, value in values.items():
            earlier = KEY_ORDER[: KEY_ORDER.index(key)]
            above = next((each for each in reversed(earlier) if each in document.get(spot.path)), None)
            document = document.set((*spot.path, key), value, after=above)
        return document

    return Fix("add " + " and ".join(f"`{key}: {value}`" for key, value in values.items()), edit)
