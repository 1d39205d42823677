"""Reports keys that are misspelt, misplaced, too new, or meant for another type."""

from dataclasses import replace

from studio.linter.fixes.misplaced_keys import custom_property_fix, misplaced_key
from studio.linter.guesses import Guess, closest, hint_for, normalize
from studio.linter.message_words import a_or_an, listed, noun, shown
from studio.linter.problem import Problem, rename_fix
from studio.linter.schema.located_value import LocatedValue
from studio.linter.schema.missing_keys import TYPE_KEYS, missing_keys, missing_type, type_is_unknown
from studio.linter.schema.shape import Subschema, subschema_at

Inside = dict[str, Subschema]

# Other tools' and ODCS v2's names for the standard's keys, normalized. The first key that is absent is suggested.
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


def key_problems(node: LocatedValue) -> tuple[list[Problem], Inside]:
    """Returns the problems, and the keys whose values should still be checked."""
    known = _every_key(node)
    unknown = {key: _intended(key, known, node) for key in node.value if key not in known}
    renamed = {key: guess.word for key, guess in unknown.items() if guess and guess.word not in node.value}
    # The rest is judged as if the misspellings were fixed, so that they are not reported twice.
    corrected = {renamed.get(key, key): value for key, value in node.value.items()}
    meant = replace(node, value=corrected, shape=node.subschema.shape(corrected))
    of_type = missing_type(meant, node)
    if of_type:
        unknown = {key: guess for key, guess in unknown.items() if key not in (of_type.path[-1], "arguments")}
    problems = [found for key, guess in unknown.items() if (found := _unknown_key(node, key, guess))]
    if any(key not in node.value for key in node.shape.required):
        # Where any key is allowed, a misspelling is an error only for the key that it leaves missing.
        essential = (*meant.shape.required, "type")
        problems = [replace(p, level="error") if renamed.get(str(p.path[-1])) in essential else p for p in problems]
    if of_type or type_is_unknown(meant):
        whatever_the_type = node.subschema.shape({"type": "", "logicalType": "", "metric": ""}).keys
        return [*problems, *filter(None, [of_type])], whatever_the_type
    strays = [key for key in node.value if key in known and key not in meant.shape.keys]
    if meant.shape.closed:
        problems += [_stray_key(meant, key) for key in strays]
    missing = missing_keys(meant, [*strays, *(key for key in unknown if key not in renamed)])
    return [*problems, *filter(None, [missing])], meant.shape.keys


def _every_key(node: LocatedValue) -> list[str]:
    """Returns every key that this version allows here, for any type."""
    subschema: Subschema | None = node.subschema
    if node.path[-1:] == ("logicalTypeOptions",):
        column = subschema_at(node.version, node.document.data, node.path[:-1])
        subschema = column and column.widest.keys["logicalTypeOptions"]
    # The text of v3.0 has `validValues`, though its schema does not.
    unlisted = ["validValues"] if noun(node.path) == "rule" and not node.shape.closed else []
    return [*(subschema.widest.keys if subschema else ()), *unlisted]


def _intended(key: str, known: list[str], node: LocatedValue) -> Guess | None:
    for word, others in _OTHER_NAMES.get(noun(node.path), {}).items():
        if normalize(key) in others.split() and word not in node.value:
            return Guess(word, sure=True)
    if node.first_version_with(key) or misplaced_key(node, key):
        return None
    guess = closest(key, known)
    if guess and guess.word in node.value:
        guess = closest(key, (word for word in node.shape.required if word not in node.value)) or guess
    if guess and not guess.sure and not node.shape.closed and guess.word not in node.shape.required:
        return None
    return guess


def _unknown_key(node: LocatedValue, key: str, guess: Guess | None) -> Problem | None:
    closed = node.shape.closed
    if version := node.first_version_with(key):
        return node.too_new(key, f"`{key}`", version) if closed else None
    if guess is None and not closed:
        return None
    if guess is None and (misplaced := misplaced_key(node, key)):
        return misplaced
    what = noun(node.path) if node.path[-1:] == ("logicalTypeOptions",) else f"{noun(node.path)} setting"
    message = f"{shown(key)} is not {a_or_an(what)}."
    if guess is None:
        fix = custom_property_fix(node, key)
        return node.problem(
            key, "unknown-key", message + (" Your own keys go in `customProperties`." if fix else ""), fix
        )
    fix = None if guess.word in node.value else rename_fix((*node.path, key), guess.word, guess=not guess.sure)
    return node.problem(key, "unknown-key", message + hint_for(guess), fix, "error" if closed else "warning")


def _stray_key(node: LocatedValue, key: str) -> Problem:
    """Reports a standard key that belongs to another type."""
    if version := node.first_version_with(key):
        return node.too_new(key, f"`{key}`", version)
    kind = noun(node.path)
    if kind == "type option":
        logical = node.document.get((*node.path[:-1], "logicalType"))
        options = listed(list(node.shape.keys), "and")
        message = f"`{key}` does not fit {a_or_an(str(logical))} column, whose options are {options}."
        return node.problem(key, "option-type", message)
    stated = node.value.get(TYPE_KEYS.get(kind, ""), "library")
    return node.problem(key, "unknown-key", f"`{key}` is not a setting of {a_or_an(f'{stated} {kind}')}.")
