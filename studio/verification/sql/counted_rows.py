"""The rows that any `SELECT COUNT(*) FROM …` counts, and which of their columns may be shown."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from sqlglot import exp

from studio.sources.sql.dialect import identifier
from studio.verification.sql.filtered_tables import cte_named
from studio.verification.sql.shapes import counts_all

# These tell how many rows there are or where one stands, and nothing of its values.
_NUMBERING = (exp.Count, exp.RowNumber, exp.Rank, exp.DenseRank)


class Output(NamedTuple):
    """A column of a table or of a subquery."""

    name: exp.Identifier
    is_open: bool = False  # all that it is made from may be shown
    has_order: bool = False


class CountedRows(NamedTuple):
    query: exp.Select  # in an order, so that it can be paged
    titles: list[str]
    is_open: list[bool]


TableColumns = Callable[[exp.Table], list[Output]]


def rows_counted_by(query: exp.Expr, columns_of: TableColumns) -> CountedRows | None:
    """None unless the query is such a count. It is changed in place."""
    if not isinstance(query, exp.Select) or not query.args.get("from_") or len(query.expressions) != 1:
        return None
    if not counts_all(query.expressions[0].unalias()) or any(
        query.args.get(key) for key in ("group", "having", "qualify")
    ):
        return None
    sources = _Outputs(columns_of).of_sources(query)
    found = [(alias, each) for alias, outputs in sources for each in outputs]
    if not found:
        return None
    columns = [exp.Column(this=each.name.copy(), table=alias and alias.copy()) for alias, each in found]
    query.set("expressions", [each.as_(identifier(f"_column{index}")) for index, each in enumerate(columns)])
    for key in ("distinct", "order", "limit", "offset"):
        query.set(key, None)
    ordered = [column for column, (_, each) in zip(columns, found, strict=True) if each.has_order]
    titles = [f"{alias.name}.{each.name.name}" if alias and sources[1:] else each.name.name for alias, each in found]
    return CountedRows(query.order_by(*ordered) if ordered else query, titles, [each.is_open for _, each in found])


class _Outputs:
    def __init__(self, columns_of: TableColumns) -> None:
        self._columns_of = columns_of
        self._within: list[exp.CTE] = []

    def of_sources(self, select: exp.Expr) -> list[tuple[exp.Identifier | None, list[Output]]]:
        first = select.args.get("from_")
        joins = (join for join in select.args.get("joins") or () if join.kind not in ("SEMI", "ANTI"))
        sources = [each.this for each in (*filter(None, [first]), *joins)]
        return [(_alias(source), self._of_source(source)) for source in sources]

    def _of_source(self, source: exp.Expr) -> list[Output]:
        outputs: list[Output] = []
        if isinstance(source, exp.Subquery):
            outputs = self._of_query(source.this)
        elif isinstance(source, exp.Table) and (cte := cte_named(source)):
            if not any(cte is each for each in self._within):
                self._within.append(cte)
                outputs = _renamed(self._of_query(cte.this), cte)
                self._within.pop()
        elif isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier):
            outputs = self._columns_of(source)
        outputs = _renamed([] if source.args.get("pivots") else outputs, source)
        # A name that stands twice cannot be asked for.
        times = Counter(each.name.name.casefold() for each in outputs)
        return [each for each in outputs if times[each.name.name.casefold()] == 1]

    def _of_query(self, query: exp.Expr) -> list[Output]:
        query = query.unnest()
        if isinstance(query, exp.SetOperation):
            left, right = self._of_query(query.left), self._of_query(query.right)
            lines_up = len(left) == len(right) and not query.args.get("by_name")
            return [
                each._replace(is_open=each.is_open and lines_up and right[at].is_open) for at, each in enumerate(left)
            ]
        if not isinstance(query, exp.Select):
            return []
        sources, outputs = self.of_sources(query), list[Output]()
        for place, selected in enumerate(list(query.expressions), 1):
            if selected.is_star:
                outputs += self._of_star(selected, query, sources)
                continue
            if not isinstance(selected, exp.Alias | exp.Column):
                named = exp.Alias(
                    alias=identifier(f"{'count' if isinstance(selected, exp.Count) else 'value'}_{place}")
                )
                selected.replace(named)
                named.set("this", selected)
                selected = named
            name = selected.args.get("alias") or selected.this
            outputs.append(Output(name, *_traits(selected.unalias(), sources)))
        return outputs

    def _of_star(
        self, star: exp.Expr, query: exp.Select, sources: list[tuple[exp.Identifier | None, list[Output]]]
    ) -> list[Output]:
        wanted = star.text("table").casefold()
        changes = {key: value for key, value in (star.find(exp.Star) or star).args.items() if value}
        left_out = {each.name.casefold() for each in changes.pop("except_", ())}
        shared = {
            name.name.casefold() for join in query.args.get("joins") or () for name in join.args.get("using") or ()
        }
        outputs: list[Output] = []
        for alias, own in sources:
            if not changes and wanted in ("", alias.name.casefold() if alias else None):
                hidden = left_out | (shared if outputs else set())
                outputs += [each for each in own if each.name.name.casefold() not in hidden]
        return outputs


def _traits(value: exp.Expr, sources: list[tuple[exp.Identifier | None, list[Output]]]) -> tuple[bool, bool]:
    """Whether a selected value may be shown, and whether rows can be sorted by it."""

    def origins(column: exp.Column) -> list[Output]:
        own = (
            outputs for alias, outputs in sources if column.table.casefold() in ("", alias and alias.name.casefold())
        )
        return [each for outputs in own for each in outputs if each.name.name.casefold() == column.name.casefold()]

    while isinstance(value, exp.Window | exp.Filter | exp.Paren):
        value = value.this
    if isinstance(value, _NUMBERING):
        return True, True
    read = [origins(column) for column in value.find_all(exp.Column)]
    is_plain = not value.find(exp.Query, exp.Star, exp.Columns, exp.Anonymous)
    has_order = isinstance(value, exp.Column | exp.Sum | exp.Min | exp.Max | exp.Avg | exp.Lag | exp.Lead)
    return (
        is_plain and all(found and all(each.is_open for each in found) for found in read),
        has_order and all(found and found[0].has_order for found in read),
    )


def _alias(source: exp.Expr) -> exp.Identifier | None:
    name = alias.this if (alias := source.args.get("alias")) else source.this
    return name if isinstance(name, exp.Identifier) else None


def _renamed(outputs: list[Output], source: exp.Expr) -> list[Output]:
    """By `AS name(a, b)`, which goes by position. An unknown column would shift the rest, so all are masked."""
    names = alias.columns if (alias := source.args.get("alias")) else []
    return [Output(name) for name in names if isinstance(name, exp.Identifier)] or outputs
