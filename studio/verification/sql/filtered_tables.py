"""Which table references in a query `--where` filters: the checked ones, and not the lookups."""

from collections.abc import Iterator
from itertools import count

from sqlglot import exp

from studio.verification.sql.shapes import IsOwn

_MEMBERSHIP = (exp.Exists, exp.In, exp.Any, exp.All)


def checked_uses(query: exp.Expr, is_own: IsOwn) -> list[exp.Table]:
    """Changes the query: a CTE that holds checked rows is copied, since it may also be looked up."""
    return list(_Search(query, is_own).within(query))


def cte_named(table: exp.Table) -> exp.CTE | None:
    """The CTE that a table's name stands for."""
    inside: list[exp.Expr] = []
    node: exp.Expr | None = None if table.db else table
    while node is not None:
        if clause := node.args.get("with_"):
            ctes: list[exp.CTE] = clause.expressions
            for cte in ctes:
                # A CTE sees only those before it, unless they are recursive.
                if not clause.recursive and any(cte is each for each in inside):
                    break
                if cte.alias.casefold() == table.name.casefold():
                    return cte
        inside.append(node)
        node = node.parent
    return None


class _Search:
    def __init__(self, query: exp.Expr, is_own: IsOwn) -> None:
        self._is_own = is_own
        self._names = {name.name.casefold() for name in query.find_all(exp.Identifier)}
        self._copies: dict[int, str] = {}  # by the id of a CTE, or of its copy: the copy's name

    def within(self, rows: exp.Expr) -> Iterator[exp.Table]:
        if isinstance(rows, exp.Table):
            yield from self._table(rows)
        elif isinstance(rows, exp.Subquery):
            for source in self._checked_sources(rows.this, rows.this.args.get("joins") or []):
                yield from self.within(source)
        elif isinstance(rows, exp.SetOperation):
            if isinstance(rows, exp.Union):
                # The recursive part of a CTE looks up what belongs to the rows that the first part found.
                sides = [rows.left] if _is_recursive(rows) else [rows.left, rows.right]
            else:
                sides = [rows.left if isinstance(rows, exp.Except) or self._reads(rows.left) else rows.right]
            for side in sides:
                yield from self.within(side)
        elif isinstance(rows, exp.Select):
            first = rows.args.get("from_")
            sources = self._checked_sources(first.this, rows.args.get("joins") or []) if first else []
            for source in (*sources, *_totals(rows)):
                yield from self.within(source)

    def _table(self, table: exp.Table) -> Iterator[exp.Table]:
        if self._is_own(table):
            yield table
        elif (cte := cte_named(table)) and self._reads(cte):
            if id(cte) not in self._copies:
                yield from self.within(self._copied(cte).this)
            _rename(table, self._copies[id(cte)])

    def _copied(self, cte: exp.CTE) -> exp.CTE:
        name = next(name for number in count(1) if (name := f"checked_{number}") not in self._names)
        self._names.add(name)
        copy = cte.copy()
        copy.args["alias"].set("this", exp.to_identifier(name))
        for original, table in zip(cte.find_all(exp.Table), list(copy.find_all(exp.Table)), strict=True):
            if cte_named(original) is cte:
                _rename(table, name)
        if (clause := cte.parent) and cte.index is not None:
            clause.set(
                "expressions", [*clause.expressions[: cte.index + 1], copy, *clause.expressions[cte.index + 1 :]]
            )
        self._copies[id(cte)] = self._copies[id(copy)] = name
        return copy

    def _checked_sources(self, first: exp.Expr, joins: list[exp.Join]) -> list[exp.Expr]:
        if not joins:
            return [first]
        kept = [first]
        for join in joins:
            # The side of an outer join that may have no match is looked up.
            if join.side in ("RIGHT", "FULL"):
                kept = []
            if join.side not in ("LEFT", "FULL") and join.kind not in ("SEMI", "ANTI"):
                kept.append(join.this)
        own = [source for source in kept if not isinstance(source, exp.Lateral) and self._reads(source)]
        # Rows are compared with the rest of the table. Totals that are compared with each other cover the same rows.
        return [source for source in own if not _is_aggregated(_body(source))][:1] or own

    def _reads(self, source: exp.Expr) -> bool:
        """Whether it holds the table, itself or through CTEs."""
        waiting, seen = [source], set()
        while waiting:
            node = waiting.pop()
            for table in [node] if isinstance(node, exp.Table) else node.find_all(exp.Table):
                if self._is_own(table):
                    return True
                if (cte := cte_named(table)) and id(cte) not in seen:
                    seen.add(id(cte))
                    waiting.append(cte)
        return False


def _totals(select: exp.Select) -> list[exp.Expr]:
    """The subqueries that stand beside a query's totals, as in `COUNT(*) / (SELECT COUNT(*) …)`."""
    has_rows = bool(select.args.get("from_"))
    if has_rows and not _is_aggregated(select):
        return []
    looking_up = (exp.AggFunc, exp.Filter, *(_MEMBERSHIP if has_rows else ()))
    parts = [*select.expressions, *filter(None, [select.args.get("having")])]
    nodes = (node for part in parts for node in part.walk(prune=lambda n: isinstance(n, (exp.Query, *looking_up))))
    return [node for node in nodes if isinstance(node, exp.Query) and not _is_correlated(node)]


def _is_correlated(query: exp.Expr) -> bool:
    inner = {node.alias_or_name.casefold() for node in query.find_all(exp.Table, exp.Subquery)}
    return any(column.table and column.table.casefold() not in inner for column in query.find_all(exp.Column))


def _is_aggregated(query: exp.Expr) -> bool:
    calls = (call for each in query.expressions for call in each.find_all(exp.AggFunc))
    own = (call for call in calls if call.find_ancestor(exp.Select, exp.Window) is query)
    return isinstance(query, exp.Select) and any(own)


def _is_recursive(union: exp.Expr) -> bool:
    cte = union.find_ancestor(exp.CTE)
    return cte is not None and any(cte_named(table) is cte for table in union.expression.find_all(exp.Table))


def _body(source: exp.Expr) -> exp.Expr:
    cte = cte_named(source) if isinstance(source, exp.Table) else None
    return (cte.this if cte else source).unnest()


def _rename(table: exp.Table, name: str) -> None:
    table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this.copy()))
    table.set("this", exp.to_identifier(name))
