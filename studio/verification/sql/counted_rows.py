"""The rows that any `SELECT COUNT(*) FROM …` counts, and which of their columns may be shown."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from sqlglot import exp

from studio.sources.sql.dialect import identifier
from studio.verification.sql.filtered_tables import cte_named
from studio.verification.sql.shapes import counts_all

# These tell how many rows there are or where one stands, and nothing of its values.
_NUMBERING = (exp.Count, exp.RowNumber, exp.Rank, exp.DenseRank)
# These read values that they do not name.
_OPAQUE = (exp.Query, exp.Star, exp.Columns, exp.PositionalColumn, exp.Anonymous)
_KEEP_TYPE = (exp.Column, exp.Sum, exp.Min, exp.Max, exp.Avg, exp.Lag, exp.Lead)


class Output(NamedTuple):
    """A column of a table or of a subquery."""

    name: exp.Identifier
    is_open: bool = False  # all that it is made from may be shown
    has_order: bool | None = None  # None if its type is not known

    def is_named(self, name: str) -> bool:
        return self.name.name.casefold() == name.casefold()


# Among a source's columns, it stands for any number whose names or places are not known.
UNKNOWN = Output(identifier(""))


class _Source(NamedTuple):
    alias: exp.Identifier | None
    outputs: list[Output]

    def is_called(self, name: str) -> bool:
        """No name means any source."""
        return name.casefold() in ("", self.alias and self.alias.name.casefold())

    def column(self, output: Output) -> exp.Column:
        return exp.Column(this=output.name.copy(), table=self.alias and self.alias.copy())


class CountedRows(NamedTuple):
    query: exp.Select
    titles: list[str]
    outputs: list[Output]

    @property
    def in_order(self) -> exp.Select:
        """So that it can be paged. Every type can be sorted as text."""
        columns = [(each.this, output.has_order) for each, output in zip(self.query.selects, self.outputs, strict=True)]
        order = [each for each, has_order in columns if has_order]
        order += [exp.cast(each, "text") for each, has_order in columns if has_order is None]
        return self.query.order_by(*(each.copy() for each in order)) if order else self.query


TableColumns = Callable[[exp.Table], list[Output]]


def rows_counted_by(query: exp.Expr, columns_of: TableColumns) -> CountedRows | None:
    """None unless the query is such a count. It is changed in place."""
    if not isinstance(query, exp.Select) or not query.args.get("from_") or len(query.expressions) != 1:
        return None
    if not counts_all(query.expressions[0].unalias()) or any(map(query.args.get, ("group", "having", "qualify"))):
        return None
    sources = _Outputs(columns_of).of_sources(query)
    found = [(source, each) for source in sources for each in source.outputs if each is not UNKNOWN]
    if not found:
        return None
    columns = (source.column(each) for source, each in found)
    query.set("expressions", [each.as_(identifier(f"_column{index}")) for index, each in enumerate(columns)])
    for key in ("distinct", "order", "limit", "offset"):
        query.set(key, None)
    titles = [
        f"{own.alias.name}.{each.name.name}" if own.alias and sources[1:] else each.name.name for own, each in found
    ]
    return CountedRows(query, titles, [each for _, each in found])


class _Outputs:
    def __init__(self, columns_of: TableColumns) -> None:
        self._columns_of = columns_of
        self._within: list[exp.CTE] = []

    def of_sources(self, select: exp.Expr) -> list[_Source]:
        first = select.args.get("from_")
        return self._of_joined(first.this, select) if first else []

    def _of_joined(self, first: exp.Expr, holder: exp.Expr) -> list[_Source]:
        joins = (join for join in holder.args.get("joins") or () if join.kind not in ("SEMI", "ANTI"))
        found = []
        for source in (first, *(join.this for join in joins)):
            inner = source.this
            is_bracket = isinstance(source, exp.Subquery) and not source.alias
            if source is not holder and source.args.get("joins"):
                found += self._of_joined(source, source)
            elif is_bracket and (isinstance(inner, exp.Table) or inner.alias):
                found += self._of_joined(inner, inner)
            else:
                found.append(_Source(_alias(source), self._of_source(source)))
        return found

    def _of_source(self, source: exp.Expr) -> list[Output]:
        outputs = [UNKNOWN]
        if isinstance(source, exp.Subquery | exp.Lateral):
            outputs = self._of_query(source.this)
        elif isinstance(source, exp.Table) and (cte := cte_named(source)):
            if not any(cte is each for each in self._within):
                self._within.append(cte)
                outputs = _renamed(self._of_query(cte.this), cte)
                self._within.pop()
        elif isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier):
            outputs = self._columns_of(source)
        return _renamed([UNKNOWN] if source.args.get("pivots") else outputs, source)

    def _of_query(self, query: exp.Expr) -> list[Output]:
        query = query.unnest()
        if isinstance(query, exp.SetOperation):
            left, right = self._of_query(query.left), self._of_query(query.right)
            if len(left) != len(right) or UNKNOWN in left + right or query.args.get("by_name"):
                return [each if each is UNKNOWN else each._replace(is_open=False) for each in left]
            return [one._replace(is_open=one.is_open and other.is_open) for one, other in zip(left, right, strict=True)]
        if not isinstance(query, exp.Select):
            return [UNKNOWN]
        sources, outputs = self.of_sources(query), list[Output]()
        for selected in _without_plain_stars(query, sources):
            if selected.is_star:
                outputs += _of_star(selected, query, sources)
            else:
                outputs.append(Output(_give_name(selected, outputs), *_traits(selected.unalias(), query, sources)))
        # A name that still stands twice cannot be asked for.
        times = Counter(each.name.name.casefold() for each in outputs)
        return [each if times[each.name.name.casefold()] == 1 else UNKNOWN for each in outputs]


def _merging_joins(query: exp.Select) -> list[exp.Join]:
    joins = (join for join in query.find_all(exp.Join) if join.parent_select is query)
    return [join for join in joins if join.args.get("using") or join.method == "NATURAL"]


def _without_plain_stars(query: exp.Select, sources: list[_Source]) -> list[exp.Expr]:
    """The stars of a join become its columns, in place, so that those with one name can be told apart."""
    selected: list[exp.Expr] = []
    for each in query.expressions:
        own = [source for source in sources if source.is_called(each.text("table"))] if each.is_star else []
        is_plain = own and sources[1:] and not _changes(each) and (each.text("table") or not _merging_joins(query))
        if is_plain and all(source.alias and UNKNOWN not in source.outputs for source in own):
            selected += [source.column(output) for source in own for output in source.outputs]
        else:
            selected.append(each)
    query.set("expressions", selected)
    return list(selected)


def _changes(star: exp.Expr) -> dict[str, list[exp.Expr]]:
    """Its EXCLUDE, REPLACE and the like."""
    return {key: value for key, value in (star.find(exp.Star) or star).args.items() if value}


def _of_star(star: exp.Expr, query: exp.Select, sources: list[_Source]) -> list[Output]:
    changes = _changes(star)
    left_out, replaced = (
        {each.alias_or_name.casefold() for each in changes.pop(key, ())} for key in ("except_", "replace")
    )
    own = [each for source in sources if source.is_called(star.text("table")) for each in source.outputs]
    if changes or not own:
        return [UNKNOWN]
    if not star.text("table") and (merging := _merging_joins(query)):
        # A merged column holds the values of either side, and engines differ on its place.
        using = {name.name.casefold() for join in merging for name in join.args.get("using") or ()}
        is_natural = any(join.method == "NATURAL" for join in merging)
        merged: list[Output] = []
        for each in (each for each in own if each is not UNKNOWN):
            if not (is_natural or each.name.name.casefold() in using):
                merged.append(each)
            elif not any(other.is_named(each.name.name) for other in merged):
                merged.append(Output(each.name, *_traits(exp.Column(this=each.name.copy()), query, sources)))
        own = [*merged, UNKNOWN]
    kept = (each for each in own if each.name.name.casefold() not in left_out)
    return [Output(each.name) if each.name.name.casefold() in replaced else each for each in kept]


def _give_name(selected: exp.Expr, earlier: list[Output]) -> exp.Identifier:
    """In place. It is the name by which the rest of the query may know it: PostgreSQL's, or for a repeat DuckDB's."""
    own = selected.args.get("alias") or (selected.this if isinstance(selected, exp.Column) else None)
    call = None if own else re.match(r"(?!cast\()(\w+)\(", selected.sql("postgres").lower())
    stem = own.name if own else call[1] if call else selected.output_name or "value"
    names = (f"{stem}_{number}" if number else stem for number in count())
    name = next(name for name in names if not any(each.is_named(name) for each in earlier))
    if isinstance(own, exp.Identifier) and name == stem:
        return own
    named = exp.Alias(alias=identifier(name))
    selected.replace(named)
    named.set("this", selected.unalias())
    return identifier(name)


def _traits(value: exp.Expr, query: exp.Select, sources: list[_Source]) -> tuple[bool, bool | None]:
    """Whether a selected value may be shown, and whether rows can be sorted by it."""

    def origins(column: exp.Column) -> list[Output]:
        own = [each for source in sources if source.is_called(column.table) for each in source.outputs]
        return [each for each in own if each.is_named(column.name) or (each is UNKNOWN and _merging_joins(query))]

    while isinstance(value, exp.Window | exp.Filter | exp.Paren):
        value = value.this
    if isinstance(value, _NUMBERING):
        return True, True
    read = [origins(column) for column in value.find_all(exp.Column)]
    is_open = not value.find(*_OPAQUE) and all(found and all(each.is_open for each in found) for found in read)
    keeps_type = isinstance(value, _KEEP_TYPE) and isinstance(value.this, exp.Identifier | exp.Column)
    return is_open, read[0][0].has_order if keeps_type and read[0] else None


def _alias(source: exp.Expr) -> exp.Identifier | None:
    name = alias.this if (alias := source.args.get("alias")) else source.this
    return name if isinstance(name, exp.Identifier) else None


def _renamed(outputs: list[Output], source: exp.Expr) -> list[Output]:
    """By `AS name(a, b)`, which goes by position. An unknown column would shift the rest, so then all are masked."""
    listed = alias.columns if (alias := source.args.get("alias")) else []
    names = [each.this if isinstance(each, exp.ColumnDef) else each for each in listed]
    if names and UNKNOWN in outputs:
        return [*map(Output, names), UNKNOWN]
    return [each._replace(name=name) for each, name in zip(outputs, names, strict=False)] + outputs[len(names) :]
