"""The form's fields for a rule's scope, and completion of column names."""

import re
from collections.abc import Iterable, Sequence

from textual.containers import Horizontal
from textual.suggester import Suggester, SuggestFromList
from textual.widgets import Input, Label

from studio.contract import Contract, Table
from studio.contract.time_columns import time_columns
from studio.tui.text import paint
from studio.tui.widgets.dialog import field
from studio.workspace.rule_form import TypedScope

_SPANS = ("yesterday", "last 7 days", "last 30 days", "last 24 hours", "today", "whole table")


class NameSuggester(Suggester):
    """Offers the rest of the name that is being typed. The right arrow takes it."""

    def __init__(self, names: Iterable[str]) -> None:
        super().__init__(case_sensitive=True)
        self._names = list(names)

    async def get_suggestion(self, value: str) -> str | None:
        word = re.split(r"\W", value)[-1]
        if not word or value.count("'") % 2:
            return None
        return next((value + name[len(word) :] for name in self._names if name.startswith(word)), None)


class ScopeFields:
    def __init__(self, contract: Contract, table: Table, first: TypedScope) -> None:
        names = NameSuggester(column.physical_name for column in table.columns)
        dated = time_columns(contract, table.physical_name)
        self._inputs = where, each, fewest_rows, over, time_column = (
            Input(first.where, "all rows, or SQL: deleted_at IS NULL", suggester=names, compact=True),
            Input(first.each, "no groups, or columns", suggester=names, compact=True),
            Input(first.fewest_rows, "1", compact=True),
            Input(first.over, "all, yesterday, 7d, 6h", suggester=SuggestFromList(_SPANS), compact=True),
            Input(first.time_column, next(iter(dated), ""), suggester=NameSuggester(dated), compact=True),
        )
        self.rows: Sequence[Horizontal] = (
            field("Only where", where),
            _two_fields("For each", each, "Fewest rows", fewest_rows),
            _two_fields("Over", over, "By", time_column),
        )

    def set_window(self, over: str, column: str) -> None:
        self._inputs[3].value, self._inputs[4].value = over, self._inputs[4].value or (column if over else "")

    @property
    def typed(self) -> TypedScope:
        return TypedScope(*(each.value for each in self._inputs))


def _two_fields(label: str, first: Input, second_label: str, second: Input) -> Horizontal:
    parts = Label(paint(label)), first.add_class("value"), Label(paint(f" {second_label}")), second.add_class("value")
    second.styles.max_width = 20
    return Horizontal(*parts, classes="field tight")
