"""Reports values of the wrong type or outside their limits, with fixes."""

from functools import partial
from typing import Any

from studio.contract.types.type_names import parse_type
from studio.contract.versions import OdcsVersion
from studio.document import Document, KeyPath
from studio.document.numbers import with_decimals
from studio.linter.fixes.old_rules import parse_list, rewrite_rule_fix, standard_metric
from studio.linter.fixes.service_levels import service_levels_fix
from studio.linter.guesses import Guess, closest, hint_for, normalize, parse_boolean, parse_number
from studio.linter.message_words import a_or_an, listed, noun, shown, subject, types_in_words
from studio.linter.problem import Fix, Problem, set_value_fix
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


def value_problem(node: LocatedValue) -> Problem:
    return _beyond_limits(node) if node.shape.admits(node.value) else _wrong_type(node)


def _problem(node: LocatedValue, code: str, message: str, fix: Fix | None = None) -> Problem:
    if fix is None and isinstance(node.path[-1], str) and noun(node.path[:-1]) == "rule":
        fix = rewrite_rule_fix(node.document, node.path[:-1], node.version)
    return Problem.at_value(node.document, node.path, code, message, fix=fix)


def _first_version_allowing(node: LocatedValue) -> OdcsVersion | None:
    value = node.value
    return next(
        (version for version, later in node.later_shapes() if later.admits(value) and later.allows(value)), None
    )


def _wrong_type(node: LocatedValue) -> Problem:
    path, value, it = node.path, node.value, subject(node.path)
    wanted = types_in_words(node.shape.types)
    if value is None:
        return _empty(node, wanted)
    if isinstance(value, bool) and path[-1] in ("exclusiveMinimum", "exclusiveMaximum"):
        return _exclusive_flag(node)
    if isinstance(value, str) and (meant := _unquoted(value, node.shape)) is not None:
        message = f"{it} must be {wanted}, and {shown(value)} is written as text."
        title = f"write {subject(path).replace('Each', 'an')} as {shown(meant)}, without quotes"
        return _problem(node, "wrong-type", message, set_value_fix(path, meant, title))
    if version := _first_version_allowing(node):
        return node.too_new(None, f"{it} as {_kind(value)}", version)
    if choices := node.shape.choices:
        return _problem(node, "wrong-type", f"{it} must be {listed(choices)}, not {shown(value)}.")
    if not isinstance(value, dict | list | str) and node.shape.admits(""):
        written = node.document.written(path)
        message = f"{it} must be text, and YAML reads `{written}` as {_kind(value)}. Put it in quotes."
        return _problem(node, "wrong-type", message, set_value_fix(path, written, f"put `{written}` in quotes"))
    return _problem(node, "wrong-type", f"{it} must be {wanted}, not {shown(value)}.", _reshape_fix(node))


def _named(node: LocatedValue) -> str:
    return f"`{node.path[-1]}`" if isinstance(node.path[-1], str) else shown(node.value)


def _kind(value: Any) -> str:
    if isinstance(value, dict | list):
        return shown(value)
    return "text" if isinstance(value, str) else "true or false" if isinstance(value, bool) else "a number"


def _empty(node: LocatedValue, wanted: str) -> Problem:
    path = node.path
    if isinstance(path[-1], int):
        message, title = f"This item of `{path[-2]}` is empty.", f"remove the empty item of `{path[-2]}`"
    else:
        message, title = f"`{path[-1]}` is empty. It must be {wanted}.", f"remove the empty `{path[-1]}`"
    # An empty setting is most often one that its author has yet to fill in.
    return node.problem(None, "wrong-type", message, Fix(title, lambda document: document.remove(path), guess=True))


def _unquoted(text: str, shape: Shape) -> Any:
    readings = parse_number(text), parse_boolean(text)
    return next((each for each in readings if each is not None and shape.admits(each)), None)


def _exclusive_flag(node: LocatedValue) -> Problem:
    """In v3.0, `exclusiveMinimum: true` qualified `minimum`. Now it holds the bound itself."""
    key = str(node.path[-1])
    bound = (*node.path[:-1], key.removeprefix("exclusive").lower())
    qualifies = node.value and node.document.get(bound) is not None

    def edit(document: Document) -> Document:
        return document.remove(node.path).rename(bound, key) if qualifies else document.remove(node.path)

    title = f"write `{bound[-1]}` as `{key}`" if qualifies else f"remove `{key}`, which has no effect"
    message = f"Since ODCS v3.1.0, `{key}` holds the bound itself, not true or false."
    return _problem(node, "old-spelling", message, Fix(title, edit))


def _reshape_fix(node: LocatedValue) -> Fix | None:
    """Fixes a list written as its one item or as a mapping by name, and a mapping written as a single word."""
    path, value = node.path, node.value
    if node.shape.admits([]) and (items := node.subschema.shape([]).items):
        if isinstance(value, str) and (quoted := parse_list(value)) is not None:
            return set_value_fix(path, quoted, f"take the quotes off {_named(node)}")
        item = items.widest
        by_name = isinstance(value, dict) and item.required and not value.keys() & set(item.required)
        if by_name and noun(path) == "custom property":
            pairs = [{"property": name, "value": each} for name, each in value.items()]
            return set_value_fix(path, pairs, f"write {_named(node)} as a list")
        if by_name and path == ("slaProperties",):
            return service_levels_fix(node.document, "slaProperties")
        if by_name and all(isinstance(each, dict) and each and item.required[0] not in each for each in value.values()):
            return Fix(f"write {_named(node)} as a list", lambda document: _listed(document, path, item.required[0]))
        several = (isinstance(value, str) and "," in value) or str(path[-1]).endswith("Between")
        foreign = isinstance(value, dict) and not value.keys() <= item.keys.keys()
        if items.shape(value).admits(value) and not (several or foreign):
            title = f"make {_named(node)} a list of one"
            if isinstance(value, dict) and value:
                return Fix(title, lambda document: _listed(document, path))
            return set_value_fix(path, [value], title)
    if node.shape.admits({}) and not isinstance(value, dict | list):
        required = node.subschema.shape({}).required
        if key := _MAIN_KEYS.get(noun(path)) or (required[0] if len(required) == 1 else None):
            return set_value_fix(path, {key: value}, f"write {shown(value)} as `{key}`")
    return None


def _listed(document: Document, path: KeyPath, name_key: str | None = None) -> Document:
    """Turns a value into a list. It moves entries, so that each comment stays with its line."""
    aside = (*path[:-1], f"{path[-1]} as written")
    document = document.rename(path, str(aside[-1])).set(path, [], after=str(aside[-1]))
    if name_key is None:
        return document.move(aside, (*path, 0))
    for index, (name, item) in enumerate(document.get(aside).items()):
        document = document.set((*aside, name, name_key), name, before=next(iter(item)))
        document = document.move((*aside, name), (*path, index))
    return document.remove(aside)


def _beyond_limits(node: LocatedValue) -> Problem:
    it, shape = subject(node.path), node.shape
    if shape.validator.is_valid(with_decimals(node.value)):
        example = "2026-01-31" if shape.format == "date" else "2026-01-31T09:00:00Z"
        message = f"{it} should be written like `{example}`, not {shown(node.value)}."
        return Problem.at_value(node.document, node.path, "wrong-value", message, "warning")
    if version := _first_version_allowing(node):
        return node.too_new(None, f"{shown(node.value)} in {it[0].lower()}{it[1:]}", version)
    if shape.choices:
        return _not_a_choice(node)
    if words := next((_PATTERNS[name] for name in shape.names if name in _PATTERNS), None):
        return _problem(node, "wrong-value", f"{shown(node.value)} will not do: {it[0].lower()}{it[1:]} {words}.")
    from studio.linter.schema.demands import first_demand

    return _problem(node, "wrong-value", f"{it} {first_demand(shape.limits, node.value)}.")


def _not_a_choice(node: LocatedValue) -> Problem:
    key, value, choices = str(node.path[-1]), node.value, node.shape.choices
    later = [shape for _, shape in node.later_shapes()]
    latest = later[-1].choices if later and later[-1].choices else choices
    guess = _other_name(key, value, latest) or closest(value, latest)
    if guess is None and len(choices) == 1:
        guess = Guess(choices[0], sure=key == "kind")
    what = {"logicalType": "logical type", "type": f"type of {noun(node.path[:-1])}"}.get(key, key)
    if len(choices) == 1:
        message = f"`{key}` must be `{choices[0]}` here, not {shown(value)}."
    else:
        message = f"{shown(value)} is not {a_or_an(what)}.{hint_for(guess) or f' Use {listed(choices)}.'}"
    if guess is None:
        return _problem(node, "wrong-value", message)
    title = f"change {shown(value)} to `{guess.word}`"
    physical = (*node.path[:-1], "physicalType")
    if key == "logicalType" and "(" in value and node.document.get(physical) is None:
        fix = Fix(f"{title}, and keep it as the `physicalType`", partial(_as_physical_type, node.path, guess.word))
        return _problem(node, "wrong-value", message, fix)
    return _problem(node, "wrong-value", message, set_value_fix(node.path, guess.word, title, guess=not guess.sure))


def _as_physical_type(path: KeyPath, logical: str, document: Document) -> Document:
    """It renames the key, so it is refused if another fix has added a `physicalType` meanwhile."""
    return document.rename(path, "physicalType").set(path, logical, before="physicalType")


def _other_name(key: str, value: str, choices: list[str]) -> Guess | None:
    """Translates another tool's word into the standard's."""
    word = _OTHER_NAMES.get(key, {}).get(normalize(value))
    if key == "logicalType" and normalize(value) not in choices:
        word = word or parse_type(value).logical
    elif key == "metric":
        word = standard_metric(value)
    return Guess(word, sure=True) if word and word in choices else None
