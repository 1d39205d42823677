"""Which tables a `--where` applies to: those that have the columns it names."""

from collections.abc import Mapping
from dataclasses import replace

from sqlglot import exp

from studio.contract import Contract
from studio.errors import StudioError
from studio.sources.sql.dialect import identifier
from studio.verification.catalog.scope import Scope
from studio.verification.options import Options


def filters_by_table(
    where: exp.Expr, scopes: Mapping[str, Scope], contract: Contract, options: Options
) -> dict[str, Scope]:
    """A table that lacks a column is checked whole, and says so. A filter that fits no table is refused."""
    fitted, lacking = {}, None
    for name, scope in scopes.items():
        table = contract.table(name)
        condition = where.copy()
        if absent := _fit(condition, scope, {name, scope.table.name, table.name if table else name}):
            lacking = lacking or absent
            fitted[name] = replace(
                scope, note=f"The filter names `{absent}`, which is not here, so all rows were checked."
            )
        else:
            fitted[name] = replace(scope, where=condition)
    if lacking and not any(scope.where for scope in fitted.values()):
        others = [t for each in (contract, *options.neighbours) for t in each.tables if t.physical_name not in scopes]
        columns = _own_columns(where)
        if not any(all(table.column(each.name) or table.column(each.table) for each in columns) for table in others):
            named = ", ".join(dict.fromkeys(f"`{column.name}`" for column in columns)) or f"`{lacking}`"
            raise StudioError(f"The filter fits none of the tables: none has all that it names ({named}).")
    return fitted


def _fit(condition: exp.Expr, scope: Scope, table_names: set[str]) -> str | None:
    """Give the columns their actual names, in place. Returns one that the table lacks."""
    folded = {name.casefold() for name in table_names}
    for column in list(condition.find_all(exp.Column)):
        if column.table.casefold() in folded and column.find_ancestor(exp.Query):
            inner = (table.alias_or_name.casefold() for table in condition.find_all(exp.Table))
            if column.table.casefold() not in inner:
                column.set("table", identifier(scope.table.name))
    for column in _own_columns(condition):
        if column.table and column.table.casefold() not in folded:
            # Where it is not a table's name, it starts a path into a struct.
            if scope.table.column(column.parts[0].name) is None:
                return ".".join(part.name for part in column.parts)
        elif actual := scope.table.column(column.name):
            column.replace(scope.dialect.column(actual.name))
        else:
            return column.name
    return None


def _own_columns(condition: exp.Expr) -> list[exp.Column]:
    return [column for column in condition.find_all(exp.Column) if not column.find_ancestor(exp.Query)]
