"""The SQL condition for a row that breaks a built-in rule, and the rule that a condition spells."""

import re
from collections.abc import Iterator
from dataclasses import replace

from studio.contract import measures as m
from studio.contract.sql_words import PLACEHOLDER, Words, joined, keys, split, sql_words, unbracketed, with_placeholders
from studio.contract.tables import Column
from studio.contract.types.value_formats import TEXT_FORMATS, format_with_pattern
from studio.contract.types.values import sql_number
from studio.engines import Engine, engine_named
from studio.errors import EditRefused

# What some engine's own patterns read differently, or lack.
_NOT_PORTABLE = re.compile(r"\\[bBpPukc1-9]|\(\?[^:]")


def literal(value: m.Scalar, engine: Engine) -> str:
    if isinstance(value, str) and (found := PLACEHOLDER.search(value)):
        raise EditRefused(f"In a SQL rule `{found[0]}` stands for a name, even inside a value.")
    return engine.text_literal(value) if isinstance(value, str) else str(value).upper()


def literals(words: Words) -> list[m.Scalar]:
    """The texts, numbers and truths among some words."""
    found: list[m.Scalar] = []
    for before, word in zip((*words[-1:], *words), words, strict=False):
        if word.kind == "number" and re.fullmatch(r"[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?", word.key):
            found.append(sql_number("-" * (before.key == "-") + word.key))
        elif word.kind == "text" or word.key in ("true", "false"):
            found.append(word.value if word.kind == "text" else word.key == "true")
    return found


def bad_row_sql(measure: m.Measure, dialect: str | None) -> list[str]:
    """The condition to write, then others that mean the same. Empty if plain SQL has none."""
    engine = engine_named(dialect)
    match measure:
        case m.Nulls():
            return ["{property} IS NULL"]
        case m.Missing(_, values):
            return [f"{{property}} IS NULL OR {each}" for each in _among(values, "IN", engine)]
        case m.Invalid(_, values, None) if values:
            return _among(values, "NOT IN", engine)
        case m.Invalid(_, values, str(pattern)) if values != ():
            outside = [f"{each} OR " for each in _among(values, "NOT IN", engine)] if values else [""]
            return [each + _mismatch(pattern, engine) for each in outside]
        case m.Format(_, name, "string") if name in TEXT_FORMATS:
            return [_mismatch(TEXT_FORMATS[name], engine)]
    return measure.as_conditions(dialect)


def measure_of(condition: Words, table: str, column: Column | None, dialect: str | None) -> m.Measure | None:
    """The built-in rule whose bad rows are those that meet the condition."""
    condition, name = unbracketed(condition), column.physical_name if column else None
    for guess in _guesses(condition, column):
        try:
            spellings = [sql_words(each, dialect) or () for each in bad_row_sql(guess, dialect)]
        except EditRefused:
            continue
        if keys(condition) in (keys(with_placeholders(each, table, name)) for each in spellings):
            listed = guess.values if isinstance(guess, m.Invalid | m.Missing) else None
            return replace(guess, values=m.value_list(listed)) if listed else guess  # type: ignore[call-arg]
    return None


def _guesses(condition: Words, column: Column | None) -> Iterator[m.Measure]:
    if column:
        field, values = column.field, literals(condition)
        yield m.Nulls(field)
        if values:
            # Unsorted, as they are written.
            yield from (m.Missing(field, tuple(values)), m.Invalid(field, tuple(values)))
        *listed, last = split(condition, "or")
        for pattern in [each for each in literals(last) if isinstance(each, str)][-1:]:
            if name := format_with_pattern(pattern):
                yield m.Format(field, name)
            yield m.Invalid(field, tuple(literals(listed[0])) if listed else None, pattern)
    text = joined(word._replace(text=word.key) if word.key == "{property}" else word for word in condition)
    for kind in m.KINDS.values():
        yield from kind.from_condition(text, column)


def _among(values: tuple[m.Scalar, ...], word: str, engine: Engine) -> list[str]:
    listed = ", ".join(literal(value, engine) for value in values)
    exact = engine.exact_text if all(isinstance(value, str) for value in values) else "{}"
    return [f"{each.format('{property}')} {word} ({listed})" for each in (exact, "{}")]


def _mismatch(pattern: str, engine: Engine) -> str:
    if engine.pattern_match is None:
        where = f"{engine.title} has no patterns in plain SQL" if engine.title else "Its SQL depends on the engine"
        raise EditRefused(f"{where}, so this rule takes no scope here." + " Add a server first." * (not engine.name))
    if found := _NOT_PORTABLE.search(re.sub(r"\\\\", "", pattern)):
        raise EditRefused(f"With a scope the engine reads the pattern itself, and engines differ on `{found[0]}`.")
    return f"NOT ({engine.pattern_match.format('{property}', engine.text_literal(pattern))})"
