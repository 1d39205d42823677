"""Why a mapping has the wrong keys: misspelt, misplaced, too new, or not for its type."""

from dataclasses import replace

from studio.linter.fixes.misplaced_keys import keeping_as_custom, misplaced_key
from studio.linter.guesses import Guess, closest, did_you_mean, folded
from studio.linter.message_words import a, listed, noun, shown
from studio.linter.problem import Problem, renaming
from studio.linter.schema.located_value import LocatedValue
from studio.linter.schema.missing_keys import DECIDER, missing_keys, missing_type, type_is_unknown
from studio.linter.schema.shape import Subschema, subschema_at

Inside = dict[str, Subschema]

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


def key_problems(spot: LocatedValue) -> tuple[list[Problem], Inside]:
    """The problems, and the keys whose values are still worth looking into."""
    known = _every_key(spot)
    unknown = {key: _meant(key, known, spot) for key in spot.value if key not in known}
    renamed = {key: guess.word for key, guess in unknown.items() if guess and guess.word not in spot.value}
    # The rest is judged as if the misspellings were mended, so that they are not reported twice.
    mended = {renamed.get(key, key): value for key, value in spot.value.items()}
    meant = replace(spot, value=mended, shape=spot.place.shape(mended))
    of_type = missing_type(meant, spot)
    if of_type:
        unknown = {key: guess for key, guess in unknown.items() if key not in (of_type.path[-1], "arguments")}
    problems = [found for key, guess in unknown.items() if (found := _unknown_key(spot, key, guess))]
    if any(key not in spot.value for key in spot.shape.required):
        # Where any key is allowed, a misspelling is an error only for the key that it leaves missing.
        vital = (*meant.shape.required, "type")
        problems = [replace(p, level="error") if renamed.get(str(p.path[-1])) in vital else p for p in problems]
    if of_type or type_is_unknown(meant):
        whatever_the_type = spot.place.shape({"type": "", "logicalType": "", "metric": ""}).keys
        return [*problems, *filter(None, [of_type])], whatever_the_type
    strays = [key for key in spot.value if key in known and key not in meant.shape.keys]
    if meant.shape.closed:
        problems += [_stray_key(meant, key) for key in strays]
    missing = missing_keys(meant, [*strays, *(key for key in unknown if key not in renamed)])
    return [*problems, *filter(None, [missing])], meant.shape.keys


def _every_key(spot: LocatedValue) -> list[str]:
    """All that this version allows here, whatever the type."""
    place: Subschema | None = spot.place
    if spot.path[-1:] == ("logicalTypeOptions",):
        column = subschema_at(spot.version, spot.document.data, spot.path[:-1])
        place = column and column.widest.keys["logicalTypeOptions"]
    # The text of v3.0 has `validValues`, though its schema does not.
    unlisted = ["validValues"] if noun(spot.path) == "rule" and not spot.shape.closed else []
    return [*(place.widest.keys if place else ()), *unlisted]


def _meant(key: str, known: list[str], spot: LocatedValue) -> Guess | None:
    for word, others in _OTHER_NAMES.get(noun(spot.path), {}).items():
        if folded(key) in others.split() and word not in spot.value:
            return Guess(word, sure=True)
    if spot.first_version_with(key) or misplaced_key(spot, key):
        return None
    guess = closest(key, known)
    if guess and guess.word in spot.value:
        guess = closest(key, (word for word in spot.shape.required if word not in spot.value)) or guess
    if guess and not guess.sure and not spot.shape.closed and guess.word not in spot.shape.required:
        return None
    return guess


def _unknown_key(spot: LocatedValue, key: str, guess: Guess | None) -> Problem | None:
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


def _stray_key(spot: LocatedValue, key: str) -> Problem:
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
    stated = spot.value.get(DECIDER.get(kind, ""), "library")
    return spot.problem(key, "unknown-key", f"`{key}` is not a setting of {a(f'{stated} {kind}')}.")
