"""Business rules that compare rows with each other or with another table, or that sum a column up."""

import re

from studio.contract.business.base import BusinessRule, Names, names_in
from studio.contract.business.row_rules import tolerance, within
from studio.contract.business.value_checks import check_sql, read_check
from studio.contract.measures.forms import Setting, as_typed, typed_items
from studio.contract.measures.queries import filling
from studio.contract.scopes.figures import OR_ZERO, Kind, read_figure
from studio.contract.sql_names import sql_name
from studio.contract.sql_words import Words, depths, fill, first_match, joined, match, sql_words
from studio.contract.threshold import Threshold
from studio.contract.wording import count
from studio.document.numbers import exact
from studio.engines import engine_named
from studio.errors import EditRefused

_OVERLAPS = """SELECT COUNT(*) FROM (
  SELECT @{keys:list}{property}, @{end:name}, LEAD({property}) OVER (
    @{partition}ORDER BY {property}, CASE WHEN @{end:name} IS NULL THEN 1 ELSE 0 END, @{end:name}) AS next_start
  FROM {object}) AS ranges
WHERE {property} IS NOT NULL AND next_start IS NOT NULL AND (@{end:name} IS NULL OR next_start < @{end:name})"""
_OVERLAPS_BY_KEY = _OVERLAPS.replace("list}", "list}, ").replace("@{partition}", "PARTITION BY @{keys:list} ")
_OVERLAPS_OF_ALL = _OVERLAPS.replace("@{keys:list}", "").replace("@{partition}", "")
_NOT_ONE_CURRENT = """SELECT COUNT(*) FROM (
  SELECT @{keys:list}, COUNT(CASE WHEN @{current} THEN 1 END) AS current_rows
  FROM {object} GROUP BY @{keys:list}) AS each_key
WHERE current_rows <> 1"""
_TOTALS_DIFFER = """SELECT CASE WHEN ABS(
  (SELECT COALESCE(SUM({property}), 0) FROM {object})
  - (SELECT COALESCE(SUM(@{amount:name}), 0) FROM @{table:name})) > @{within:number} THEN 1 ELSE 0 END"""
_ROW_TOTALS_DIFFER = """SELECT COUNT(*) FROM {object} AS own
LEFT JOIN (SELECT @{their_key:name} AS part_of, SUM(@{amount:name}) AS parts_total
  FROM @{table:name} GROUP BY @{their_key:name}) AS parts ON parts.part_of = own.@{key:name}
WHERE ABS({property} - COALESCE(parts.parts_total, 0)) > @{within:number}"""
_BAD_ROWS = "SELECT COUNT(*) FROM (\n@{query:any}\n) AS bad"
_FUNCTIONS = {"average": "AVG", "sum": "SUM", "minimum": "MIN", "maximum": "MAX", "median": "0.5"}
_SAME_AS = {"avg": "average", "mean": "average", "total": "sum", "min": "minimum", "max": "maximum"}


class NoOverlap(BusinessRule):
    """A range starts at its own column, and ends just before its end. With no end, it goes on."""

    key, title = "noOverlap", "Ranges do not overlap"
    settings = (
        Setting("Ends at", "valid_to", names_columns=True),
        Setting("For the same", "customer_id; empty for all rows", optional=True, names_columns=True),
    )

    def write(self, names: Names, typed: tuple[str, ...]) -> str:
        parts = [names.column, names.find(typed[0]), *map(names.find, dict.fromkeys(typed_items(typed[1])))]
        if len({id(each) for each in parts}) < len(parts):
            raise EditRefused("The start, the end and the key must be different columns.")
        template = _OVERLAPS_BY_KEY if typed[1] else _OVERLAPS_OF_ALL
        return fill(template, end=names.sql(typed[0]), keys=names.listed(typed[1]))

    def read(self, query: Words, dialect: str | None) -> tuple[str, ...] | None:
        found = first_match((_OVERLAPS_BY_KEY, _OVERLAPS_OF_ALL), query, dialect)
        keys = names_in(found["keys"]) if found and "keys" in found else ()
        return (found["end"][0].value, as_typed(keys)) if found and keys is not None else None

    def words(self, typed: tuple[str, ...]) -> str:
        return f"ranges up to {typed[0]} do not overlap" + (f" for the same {typed[1]}" if typed[1] else "")


class OneCurrentRow(BusinessRule):
    key, title = "oneCurrent", "One current row for each key"
    settings = (Setting("Key", "customer_id", names_columns=True), Setting("Current if", "true, null, active"))
    threshold_help = "How many keys may have none, or several: `0`, `<= 10`"

    def write(self, names: Names, typed: tuple[str, ...]) -> str:
        assert names.column
        current = check_sql(typed[1], names.column, "{property}", names.dialect, met=True)
        return fill(_NOT_ONE_CURRENT, keys=names.listed(typed[0]), current=current)

    def read(self, query: Words, dialect: str | None) -> tuple[str, ...] | None:
        found = match(_NOT_ONE_CURRENT, query, dialect)
        if not found or found["current"][0].key != "{property}":
            return None
        keys, current = names_in(found["keys"]), read_check(found["current"], dialect, met=True)
        return (as_typed(keys), current[1]) if keys and current else None

    def found(self, value: int, typed: tuple[str, ...]) -> str:
        return f"{count(value, 'key')} {'has' if value == 1 else 'have'} no such row, or several"

    def words(self, typed: tuple[str, ...]) -> str:
        return f"{typed[1]} in exactly one row of each {typed[0]}"


class MatchingTotal(BusinessRule):
    key, title = "matchingTotal", "A total that matches another table"
    settings = (
        Setting("Sum of", "order_lines.amount"),
        Setting("Matched by", "id = order_id; empty for the grand totals", optional=True, names_columns=True),
        Setting("Within", "0, or 0.01 for rounding", optional=True),
    )

    def write(self, names: Names, typed: tuple[str, ...]) -> str:
        table, _, amount = (each.strip(' "') for each in typed[0].rpartition("."))
        if not (table and amount) or "." in table:
            raise EditRefused("Name what is summed as table.column, in the same schema.")
        own_key, _, their_key = (each.strip(' "') for each in typed[1].partition("="))
        theirs = {"table": table, "amount": amount, "their_key": their_key or own_key}
        holes = {hole: sql_name(name, names.dialect) for hole, name in theirs.items()} | {"within": tolerance(typed[2])}
        if not own_key:
            return fill(_TOTALS_DIFFER, **holes)
        return fill(_ROW_TOTALS_DIFFER, key=names.sql(own_key), **holes)

    def read(self, query: Words, dialect: str | None) -> tuple[str, ...] | None:
        if (found := first_match((_TOTALS_DIFFER, _ROW_TOTALS_DIFFER), query, dialect)) is None:
            return None
        name = {hole: words[0].value for hole, words in found.items()}
        matched = f"{name['key']} = {name['their_key']}" if "key" in name else ""
        return f"{name['table']}.{name['amount']}", matched, name["within"]

    def found(self, value: int, typed: tuple[str, ...]) -> str:
        return super().found(value, typed) if typed[1] else f"The totals {'differ' if value else 'match'}"

    def words(self, typed: tuple[str, ...]) -> str:
        return f"{'' if typed[1] else 'total '}= the sum of {'its ' * bool(typed[1])}{typed[0]}{within(typed[2])}"


class Statistic(BusinessRule):
    key, title = "statistic", "Average, sum or quantile"
    settings = (Setting("Figure", "average, sum, minimum, maximum, median, p95"),)
    threshold = Threshold("mustBeGreaterThan", 0)
    threshold_help = "The range that it stays in: `10..20`, `<= 500`"

    def write(self, names: Names, typed: tuple[str, ...]) -> str:
        name, engine = typed[0].lower(), engine_named(names.dialect)
        function = _FUNCTIONS.get(_SAME_AS.get(name, name))
        if percentile := re.fullmatch(r"p? ?([0-9]{1,2}(?:\.[0-9]+)?)(?:th|%)?", name):
            function = str(exact(float(percentile[1])).scaleb(-2).normalize())
        if function is None:
            raise EditRefused(f"Choose one of: {self.settings[0].example}.")
        if function.isalpha():
            figure = f"{function}({{property}}{' * 1.0' * (function == 'AVG' and engine.whole_averages)})"
        elif engine.quantile:
            figure = engine.quantile.format("{property}", function)
        else:
            raise EditRefused(f"{engine.title or 'A contract with no server'} has no SQL for a quantile.")
        return f"SELECT {fill(OR_ZERO, figure=figure) if function == 'SUM' else figure} FROM {{object}}"

    def read(self, query: Words, dialect: str | None) -> tuple[str, ...] | None:
        found = match("SELECT @{figure} FROM {object}", query, dialect)
        figure = read_figure(found["figure"], dialect) if found else None
        if not found or figure is None or figure.kind is not Kind.STATISTIC:
            return None
        own = {word.text for word in found["figure"] if word.key == "{property}"}
        if figure.argument.removesuffix(" * 1.0") not in own:
            return None
        named = (name for name, function in _FUNCTIONS.items() if function == figure.function)
        return (next(named, None) or f"p{exact(float(figure.function)).scaleb(2):f}",)

    def words(self, typed: tuple[str, ...]) -> str:
        return typed[0]


class BadRows(BusinessRule):
    key, title = "badRows", "This query returns the bad rows (SQL)"
    settings = (Setting("Query", "SELECT email FROM {object} GROUP BY email HAVING COUNT(*) > 1", is_sql=True),)
    needs_column = False
    threshold_help = "How many rows it may return: `0`, `<= 10`"

    def write(self, names: Names, typed: tuple[str, ...]) -> str:
        query = re.sub(r";\s*$", "", typed[0])
        if not (words := sql_words(query, names.dialect)) or min(levels := list(depths(words))) < 0 or levels[-1]:
            raise EditRefused("A bracket or a quote in this query is not closed.")
        return fill(_BAD_ROWS, query=query)

    def read(self, query: Words, dialect: str | None) -> tuple[str, ...] | None:
        found = match("SELECT COUNT(*) FROM (@{query:any}) AS @{alias:name}", query, dialect)
        return (joined(found["query"]),) if found and found["query"][0].key in ("select", "with") else None

    def found(self, value: int, typed: tuple[str, ...]) -> str:
        return f"The query returned {count(value, 'row')}"

    def as_written(self, sql: str) -> str | None:
        """With its own lines and comments, if the form wrote it."""
        return filling(fill(_BAD_ROWS, query="@"), sql)

    def words(self, typed: tuple[str, ...]) -> str:
        return f"no row from {typed[0]}"
