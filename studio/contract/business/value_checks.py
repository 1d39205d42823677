"""What one column must hold, as it is typed: `filled`, `null`, `paid, shipped`, `not lost` or `> 0`."""

import re

from studio.contract.measures.forms import as_typed, typed_values
from studio.contract.measures.limits import OPPOSITE
from studio.contract.scopes.conditions import literal, literals
from studio.contract.sql_words import Words, fill, joined, match, split, unbracketed
from studio.contract.tables import Column
from studio.engines import engine_named
from studio.errors import EditRefused

EXAMPLE = "filled, null, a list of values, not …, > 0"
_NULL, _FILLED = "@{column:name} IS NULL", "@{column:name} IS NOT NULL"
_IN, _NOT_IN = "@{column:name} IN (@{values:list})", "@{column:name} NOT IN (@{values:list})"
_WORDS = {"empty": "null", "not null": "filled", "not empty": "filled", "not filled": "null", "set": "filled"}
_SIGNS = {"!=": "not ", "<>": "not ", "≠": "not ", "≥": ">=", "≤": "<="}
# By the word that starts a check: the SQL for a value that meets it, and for one that does not. To write comes first.
_CHECKS = {
    "null": ([_NULL], [_FILLED]),
    "filled": ([_FILLED], [_NULL]),
    "": ([_IN, "@{column:name} = @{values}"], [f"{_NULL} OR {_NOT_IN}"]),
    "not": ([_NOT_IN, "@{column:name} <> @{values}"], [_IN, "@{column:name} = @{values}"]),
    **{
        sign: ([f"@{{column:name}} {sign} @{{values}}"], [f"{_NULL} OR @{{column:name}} {opposite} @{{values}}"])
        for sign, opposite in OPPOSITE.items()
    },
}
_START = re.compile(r"(?i)(null$|filled$|not\b|[<>]=?|)(.*)", re.DOTALL)


def check_sql(typed: str, column: Column, name: str, dialect: str | None, *, met: bool) -> str:
    """True for a row that meets the check or, without `met`, for one that does not. Null is no listed value."""
    text = re.sub(r"(?i)^(is +)?(==? *)?", "", typed.strip())
    text = re.sub(f"^({'|'.join(_SIGNS)}) *", lambda sign: _SIGNS[sign[1]], text)
    start, rest = _START.fullmatch(_WORDS.get(text.lower(), text)).groups()  # type: ignore[union-attr]
    values = typed_values(rest, column)
    if start.lower() not in ("null", "filled") and (not values or (start in OPPOSITE and values[1:])):
        raise EditRefused(f"`{typed.strip()}` does not say what {column.name} is. Try {EXAMPLE}.")
    listed = ", ".join(literal(value, engine_named(dialect)) for value in values)
    sql = fill(_CHECKS[start.lower()][not met][0], column=name, values=listed)
    return f"({sql})" if " OR " in _CHECKS[start.lower()][not met][0] else sql


def read_check(words: Words, dialect: str | None, *, met: bool) -> tuple[str, str] | None:
    """The column, and the check as it would be typed."""
    for start, templates in _CHECKS.items():
        for template in templates[not met]:
            if found := match(template, unbracketed(words), dialect):
                items = split(found["values"], ",") if "values" in found else []
                values = tuple(value for item in items for value in literals(item) if _is_literal(item))
                if len(values) == len(items):
                    return found["column"][0].value, f"{start} {_typed(values)}".strip()
    return None


def _is_literal(item: Words) -> bool:
    return len(item) == 1 or (len(item) == 2 and item[1].kind == "number" and joined(item[:1]) == "-")


def _typed(values: tuple[str | int | float | bool, ...]) -> str:
    """A value that starts as a check does is quoted."""
    text = as_typed(values)
    first, comma, rest = text.partition(", ")
    is_plain = not re.match(r"(?i)is |!?=|[<>≠≥≤]|not\b|(null|filled|empty|set)$", first)
    return text if is_plain else f'"{first}"{comma}{rest}'
