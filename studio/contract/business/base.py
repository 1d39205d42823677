from typing import NamedTuple

from studio.contract.measures.forms import Form, Setting, typed_items
from studio.contract.sql_names import sql_name
from studio.contract.sql_words import Words, split
from studio.contract.tables import Column, Table
from studio.contract.threshold import ZERO
from studio.contract.wording import count, did_you_mean
from studio.errors import EditRefused


class Names(NamedTuple):
    """Where a rule stands, which says what typed names mean."""

    table: Table
    column: Column | None
    dialect: str | None

    def find(self, typed: str) -> Column:
        name = typed.strip().strip('"')
        if (column := self.table.column(typed.strip()) or self.table.column(name)) is None:
            hint = did_you_mean(name, (each.name for each in self.table.columns))
            raise EditRefused(f"This contract has no column `{name}` in `{self.table.name}`.{hint}")
        return column

    def sql(self, typed: str) -> str:
        return sql_name(self.find(typed).physical_name, self.dialect)

    def listed(self, typed: str) -> str:
        return ", ".join(dict.fromkeys(map(self.sql, typed_items(typed))))


class BusinessRule:
    key: str
    title: str
    settings: tuple[Setting, ...]
    needs_column = True
    threshold = ZERO
    threshold_help = Form("").threshold_help

    def write(self, names: Names, typed: tuple[str, ...]) -> str:
        """The query. Raises EditRefused if a setting will not do."""
        raise NotImplementedError

    def read(self, query: Words, dialect: str | None) -> tuple[str, ...] | None:
        """The settings, if the query is of this kind."""
        raise NotImplementedError

    def found(self, value: int, typed: tuple[str, ...]) -> str:
        """What its query's value says."""
        return f"{count(value, 'row')} break{'s' * (value == 1)} it"

    def words(self, typed: tuple[str, ...]) -> str:
        """What it promises, without the name of its own column."""
        raise NotImplementedError


def names_in(words: Words) -> tuple[str, ...] | None:
    """Of a list that has nothing but names."""
    parts = split(words, ",")
    return (
        tuple(part[0].value for part in parts)
        if all([each.kind for each in part] == ["name"] for part in parts)
        else None
    )
