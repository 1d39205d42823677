"""Recognising a query's scope and what it measures there. That gives words, a form, rows, a history and a shared scan.

It never changes the value, which is what the query returns as written.
"""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from studio.contract.business import business_rule
from studio.contract.business.base import names_in
from studio.contract.business.table_rules import NoOverlap, OneCurrentRow
from studio.contract.measures import Query
from studio.contract.scopes.figures import OR_ZERO, Figure, Kind, read_figure
from studio.contract.scopes.scope import RuleScope
from studio.contract.scopes.windows import take_window
from studio.contract.sql_words import (
    Words,
    all_of,
    conjuncts,
    depths,
    first_match,
    is_expression,
    joined,
    keys,
    match,
    own_words,
    split,
    with_placeholders,
)

ROW_COUNT_ALIAS = "row_count"  # tells a count of the rows in scope from a count of bad rows
# Surplus rows of a key of several columns, which no one aggregate can count.
KEY_REPEATS = """SELECT COALESCE(SUM(times - 1), 0) FROM (
  SELECT @{keys:list}, COUNT(*) AS times FROM {object} GROUP BY @{keys:list}) AS each_key
WHERE @{filled}"""
_OF_GROUPS = "SELECT @{worst} FROM (SELECT @{selected:list} FROM @{rows:any} GROUP BY @{groups:any}) AS @{alias:name}"


class Shape(NamedTuple):
    figure: Figure
    scope: RuleScope
    worst: str | None = None  # MAX or MIN, of the groups
    on_no_rows: int | None = 0  # what the query returns when nothing is in scope
    counts_all: bool = False  # it is `COUNT(*) … WHERE`, whose rows are bad or good as the threshold says


@lru_cache(maxsize=8192)
def query_shape(query: Query, table: str) -> Shape | None:
    """None for SQL of no known shape. The scope of one that has a shape may be the whole table."""
    if query.field and query.field.steps:
        return None
    words = _without_alias(own_words(query.sql, query.dialect, table, None))
    words = with_placeholders(words, table, query.field.column if query.field else None)
    return _of_rows(words, query.dialect) or _of_groups(words, query.dialect) or _of_query(words, query, table)


def key_columns(words: Words, dialect: str | None) -> tuple[str, ...] | None:
    """Those of KEY_REPEATS."""
    found = match(KEY_REPEATS, words, dialect)
    if not found or not (names := names_in(found["keys"])):
        return None
    filled = [(*keys(name), "is", "not", "null") for name in split(found["keys"], ",")]
    return names if list(map(keys, conjuncts(found["filled"]))) == filled else None


def _of_rows(words: Words, dialect: str | None) -> Shape | None:
    found = match("SELECT @{figure} FROM @{rows:any}", words, dialect)
    if not found or (scope := _scope(found["rows"], dialect)) is None:
        return None
    aggregate, alias = _unaliased(found["figure"])
    if (figure := read_figure(aggregate, dialect)) is None:
        return None
    if figure.kind is Kind.ROWS and scope.where and alias != ROW_COUNT_ALIAS:
        bad = Figure(Kind.BAD_ROWS, figure.sql, "rows", scope.where)
        return Shape(bad, RuleScope(window=scope.window), counts_all=True)
    return Shape(figure, scope, on_no_rows=figure.on_no_rows)


def _of_groups(words: Words, dialect: str | None) -> Shape | None:
    if (found := match(_OF_GROUPS, words, dialect)) is None:
        return None
    outer = _unaliased(found["worst"])[0]
    or_zero = match(OR_ZERO, outer, dialect)
    worst = match("@{function:name}(@{value:name})", or_zero["figure"] if or_zero else outer, dialect)
    grouped, *having = split(found["groups"], "having")
    floor = (
        first_match(["COUNT(*) >= @{least:number}", "COUNT(*) > @{above:number}"], having[0], dialect) if having else {}
    )
    selected = [_unaliased(each) for each in split(found["selected"], ",")]
    scope = _scope(found["rows"], dialect)
    if not worst or worst["function"][0].key not in ("max", "min") or floor is None or scope is None:
        return None
    judged = [each for each, alias in selected if alias == worst["value"][0].value.casefold()]
    figure = read_figure(judged[0], dialect) if len(judged) == 1 else None
    each = _group_columns(grouped, selected)
    if not (figure and each and all(number[0].key.isdecimal() for number in floor.values())):
        return None
    fewest = max(sum(int(number[0].key) for number in floor.values()) + ("above" in floor), 1)
    scope = RuleScope(scope.where, each, fewest, scope.window)
    return Shape(figure, scope, worst["function"][0].key.upper(), 0 if or_zero else None)


def _group_columns(grouped: Words, selected: list[tuple[Words, str | None]]) -> tuple[str, ...] | None:
    names: list[str] = []
    for part in split(grouped, ","):
        place = int(part[0].key) if len(part) == 1 and part[0].key.isdecimal() else 0
        name = names_in(selected[place - 1][0] if 0 < place <= len(selected) else part)
        # Some engines let a selected alias hide the column of that name.
        if name is None or any(alias == name[0].casefold() and names_in(each) != name for each, alias in selected):
            return None
        names += name
    return tuple(dict.fromkeys(names))


def _of_query(words: Words, query: Query, table: str) -> Shape | None:
    """For the few whole queries that take a scope where they read their table."""
    if len(starts := [at for at, word in enumerate(words) if word.key == "{object}"]) != 1:
        return None
    start = starts[0]
    closing = (at for at, depth in enumerate(depths(words[start:]), start) if depth < 0)
    rows = split(words[start : next(closing, len(words))], "group")[0]
    plain, scope = words[: start + 1] + words[start + len(rows) :], _scope(rows, query.dialect)
    if scope is None:
        return None
    kind = business_rule(Query(joined(plain), query.field, query.dialect), table)
    if key_columns(plain, query.dialect) or (kind and isinstance(kind[0], NoOverlap | OneCurrentRow)):
        return Shape(Figure(Kind.QUERY, joined(plain), "rows"), scope)
    return None


def _scope(rows: Words, dialect: str | None) -> RuleScope | None:
    """From `{object} [WHERE …]`."""
    if keys(rows) == ("{object}",):
        return RuleScope()
    if keys(rows[:2]) != ("{object}", "where") or not is_expression(rows[2:]):
        return None
    window, others = take_window(conjuncts(rows[2:]), dialect)
    return RuleScope(all_of(others), window=window)


def _unaliased(selected: Words) -> tuple[Words, str | None]:
    if len(selected) > 2 and selected[-1].kind == "name" and selected[-2].key in ("as", ")"):
        return selected[: -2 if selected[-2].key == "as" else -1], selected[-1].value.casefold()
    return selected, None


def _without_alias(words: Words) -> Words:
    """`FROM orders AS o WHERE o.total > 0` needs none, unless the query reads another table too."""
    at = next((index for index, word in enumerate(words) if word.key == "{object}"), len(words)) + 1
    end = at + (keys(words[at : at + 1]) == ()) + 1
    sources = sum(word.key in ("from", "join") and after.key != "(" for word, after in pairwise(words))
    if end > len(words) or words[end - 1].kind != "name" or sources != 1:
        return words
    alias, kept = words[end - 1].key, list(words[:at] + words[end:])
    for index in reversed(range(len(kept) - 2)):
        if keys(kept[index : index + 2]) == (alias, "."):
            kept[index : index + 3] = [kept[index + 2]._replace(spaced=kept[index].spaced)]
    return words if alias in keys(kept) else tuple(kept)
