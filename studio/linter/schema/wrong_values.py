"""Why a value is wrong, and what it was meant to be."""

from functools import partial
from typing import Any

from studio.contract.types.type_names import parse_type
from studio.contract.versions import (
    OdcsVersion,
)
from studio.document import Document, KeyPath
from studio.document.numbers import with_decimals
from studio.linter.fixes.old_rules import list_in, rewriting, usual_metric
from studio.linter.fixes.service_levels import unpacking_service_levels
from studio.linter.guesses import Guess, boolean_in, closest, did_you_mean, folded, number_in
from studio.linter.message_words import a, listed, noun, shown, subject, types_in_words
from studio.linter.problem import Fix, Problem, setting
from studio.linter.schema.located_value import LocatedValue
from studio.linter.schema.shape import Shape

_OTHER_NAMES = {
    "logicalType": {"str": "string", "datetime": "timestamp", "dict": "object"},
    "dimension": {"validity": "conformity", "freshness": "timeliness", "integrity": "consistency"},
    "type": {"mssql": "sqlserver", "pg": "postgres"},
}
_PATTERNS = {
    "StableId": "may hold only letters, digits, `_` and `-`",
    "ShorthandReference": "must name a table and a column, as in `customers.id`",
}
# What a single word stands for, in a place that wants a mapping with no required key.
_MAIN_KEYS = {"description": "purpose", "team": "name"}


def value_problem(spot: LocatedValue) -> Problem:
    return _beyond_limits(spot) if spot.shape.admits(spot.value) else _wrong_type(spot)


def _problem(spot: LocatedValue, code: str, message: str, fix: Fix | None = None) -> Problem:
    if fix is None and isinstance(spot.path[-1], str) and noun(spot.path[:-1]) == "rule":
        fix = rewriting(spot.document, spot.path[:-1], spot.version)
    return Problem.at_value(spot.document, spot.path, code, message, fix=fix)


def _first_version_allowing(spot: LocatedValue) -> OdcsVersion | None:
    value = spot.value
    return next(
        (version for version, later in spot.later_shapes() if later.admits(value) and later.allows(value)), None
    )


def _wrong_type(spot: LocatedValue) -> Problem:
    path, value, it = spot.path, spot.value, subject(spot.path)
    wanted = types_in_words(spot.shape.types)
    if value is None:
        return _empty(spot, wanted)
    if isinstance(value, bool) and path[-1] in ("exclusiveMinimum", "exclusiveMaximum"):
        return _exclusive_flag(spot)
    if isinstance(value, str) and (meant := _unquoted(value, spot.shape)) is not None:
        message = f"{it} must be {wanted}, and {shown(value)} is written as text."
        title = f"write {subject(path).replace('Each', 'an')} as {shown(meant)}, without quotes"
        return _problem(spot, "wrong-type", message, setting(path, meant, title))
    if version := _first_version_allowing(spot):
        return spot.too_new(None, f"{it} as {_kind(value)}", version)
    if choices := spot.shape.choices:
        return _problem(spot, "wrong-type", f"{it} must be {listed(choices)}, not {shown(value)}.")
    if not isinstance(value, dict | list | str) and spot.shape.admits(""):
        written = spot.document.written(path)
        message = f"{it} must be text, and YAML reads `{written}` as {_kind(value)}. Put it in quotes."
        return _problem(spot, "wrong-type", message, setting(path, written, f"put `{written}` in quotes"))
    return _problem(spot, "wrong-type", f"{it} must be {wanted}, not {shown(value)}.", _reshaping(spot))


def _named(spot: LocatedValue) -> str:
    return f"`{spot.path[-1]}`" if isinstance(spot.path[-1], str) else shown(spot.value)


def _kind(value: Any) -> str:
    if isinstance(value, dict | list):
        return shown(value)
    return "text" if isinstance(value, str) else "true or false" if isinstance(value, bool) else "a number"


def _empty(spot: LocatedValue, wanted: str) -> Problem:
    path = spot.path
    if isinstance(path[-1], int):
        message, title = f"This item of `{path[-2]}` is empty.", f"remove the empty item of `{path[-2]}`"
    else:
        message, title = f"`{path[-1]}` is empty. It must be {wanted}.", f"remove the empty `{path[-1]}`"
    # An empty setting is most often one that its author has yet to fill in.
    return spot.problem(None, "wrong-type", message, Fix(title, lambda document: document.remove(path), guess=True))


def _unquoted(text: str, shape: Shape) -> Any:
    return next((each for each in (number_in(text), boolean_in(text)) if each is not None and shape.admits(each)), None)


def _exclusive_flag(spot: LocatedValue) -> Problem:
    """In v3.0, `exclusiveMinimum: true` qualified `minimum`. Now it holds the bound itself."""
    key = str(spot.path[-1])
    bound = (*spot.path[:-1], key.removeprefix("exclusive").lower())
    qualifies = spot.value and spot.document.get(bound) is not None

    def edit(document: Document) -> Document:
        return document.remove(spot.path).rename(bound, key) if qualifies else document.remove(spot.path)

    title = f"write `{bound[-1]}` as `{key}`" if qualifies else f"remove `{key}`, which has no effect"
    message = f"Since ODCS v3.1.0, `{key}` holds the bound itself, not true or false."
    return _problem(spot, "old-spelling", message, Fix(title, edit))


def _reshaping(spot: LocatedValue) -> Fix | None:
    """A list of one written as its item, a list written as a mapping by name, or a mapping written as its one word."""
    path, value = spot.path, spot.value
    if spot.shape.admits([]) and (items := spot.place.shape([]).items):
        if isinstance(value, str) and (quoted := list_in(value)) is not None:
            return setting(path, quoted, f"take the quotes off {_named(spot)}")
        item = items.widest
        by_name = isinstance(value, dict) and item.required and not value.keys() & set(item.required)
        if by_name and noun(path) == "custom property":
            pairs = [{"property": name, "value": each} for name, each in value.items()]
            return setting(path, pairs, f"write {_named(spot)} as a list")
        if by_name and path == ("slaProperties",):
            return unpacking_service_levels(spot.document, "slaProperties")
        if by_name and all(isinstance(each, dict) and each and item.required[0] not in each for each in value.values()):
            return Fix(f"write {_named(spot)} as a list", lambda document: _listed(document, path, item.required[0]))
        several = (isinstance(value, str) and "," in value) or str(path[-1]).endswith("Between")
        foreign = isinstance(value, dict) and not value.keys() <= item.keys.keys()
        if items.shape(value).admits(value) and not (several or foreign):
            title = f"make {_named(spot)} a list of one"
            in_block = isinstance(value, dict) and value
            return Fix(title, lambda document: _listed(document, path)) if in_block else setting(path, [value], title)
    if spot.shape.admits({}) and not isinstance(value, dict | list):
        required = spot.place.shape({}).required
        if key := _MAIN_KEYS.get(noun(path)) or (required[0] if len(required) == 1 else None):
            return setting(path, {key: value}, f"write {shown(value)} as `{key}`")
    return None


def _listed(document: Document, path: KeyPath, name_key: str | None = None) -> Document:
    """By moves, so that each comment stays with its line."""
    aside = (*path[:-1], f"{path[-1]} as written")
    document = document.rename(path, str(aside[-1])).set(path, [], after=str(aside[-1]))
    if name_key is None:
        return document.move(aside, (*path, 0))
    for index, (name, item) in enumerate(document.get(aside).items()):
        document = document.set((*aside, name, name_key), name, before=next(iter(item)))
        document = document.move((*aside, name), (*path, index))
    return document.remove(aside)


def _beyond_limits(spot: LocatedValue) -> Problem:
    it, shape = subject(spot.path), spot.shape
    if shape.validator.is_valid(with_decimals(spot.value)):
        example = "2026-01-31" if shape.format == "date" else "2026-01-31T09:00:00Z"
        message = f"{it} should be written like `{example}`, not {shown(spot.value)}."
        return Problem.at_value(spot.document, spot.path, "wrong-value", message, "warning")
    if version := _first_version_allowing(spot):
        return spot.too_new(None, f"{shown(spot.value)} in {it[0].lower()}{it[1:]}", version)
    if shape.choices:
        return _not_a_choice(spot)
    if words := next((_PATTERNS[name] for name in shape.names if name in _PATTERNS), None):
        return _problem(spot, "wrong-value", f"{shown(spot.value)} will not do: {it[0].lower()}{it[1:]} {words}.")
    from studio.linter.schema.demands import first_demand

    return _problem(spot, "wrong-value", f"{it} {first_demand(shape.limits, spot.value)}.")


def _not_a_choice(spot: LocatedValue) -> Problem:
    key, value, choices = str(spot.path[-1]), spot.value, spot.shape.choices
    later = [shape for _, shape in spot.later_shapes()]
    latest = later[-1].choices if later and later[-1].choices else choices
    guess = _other_name(key, value, latest) or closest(value, latest)
    if guess is None and len(choices) == 1:
        guess = Guess(choices[0], sure=key == "kind")
    what = {"logicalType": "logical type", "type": f"type of {noun(spot.path[:-1])}"}.get(key, key)
    if len(choices) == 1:
        message = f"`{key}` must be `{choices[0]}` here, not {shown(value)}."
    else:
        message = f"{shown(value)} is not {a(what)}.{did_you_mean(guess) or f' Use {listed(choices)}.'}"
    if guess is None:
        return _problem(spot, "wrong-value", message)
    title = f"change {shown(value)} to `{guess.word}`"
    physical = (*spot.path[:-1], "physicalType")
    if key == "logicalType" and "(" in value and spot.document.get(physical) is None:
        fix = Fix(f"{title}, and keep it as the `physicalType`", partial(_as_physical_type, spot.path, guess.word))
        return _problem(spot, "wrong-value", message, fix)
    return _problem(spot, "wrong-value", message, setting(spot.path, guess.word, title, guess=not guess.sure))


def _as_physical_type(path: KeyPath, logical: str, document: Document) -> Document:
    """By a rename, which is refused if another fix has given the column a `physicalType` meanwhile."""
    return document.rename(path, "physicalType").set(path, logical, before="physicalType")


def _other_name(key: str, value: str, choices: list[str]) -> Guess | None:
    """The standard's word for another tool's."""
    word = _OTHER_NAMES.get(key, {}).get(folded(value))
    if key == "logicalType" and folded(value) not in choices:
        word = word or parse_type(value).logical
    elif key == "metric":
        word = usual_metric(value)
    return Guess(word, sure=True) if word and word in choices else None
