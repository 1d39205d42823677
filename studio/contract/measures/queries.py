import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Self

from studio.contract.fields import Field
from studio.contract.measures.base import Measure, with_fields
from studio.contract.measures.forms import Form
from studio.contract.sql_words import sql_words

_COUNT = "SELECT COUNT(*) FROM {object} WHERE @"
_PERCENT = "SELECT COALESCE(100.0 * COUNT(CASE WHEN @ THEN 1 END) / NULLIF(COUNT(*), 0), 0) FROM {object}"
_PLAIN_COUNT = re.compile(r"\s*select\s+count\s*\([^()]*\)\s+from\b", re.IGNORECASE)


@with_fields
class Query(Measure):
    """SQL as written, placeholders and variables included. `dialect` is None when the contract has no server."""

    kind = "sql"
    noun = "query"
    topic = None
    form_order = 90
    sql: str
    field: Field | None = None
    dialect: str | None = None
    spells: Measure | None = None  # the built-in measure whose shape it has

    @property
    def reads(self) -> tuple[Field, ...]:
        return (self.field,) if self.field else ()

    @property
    def text(self) -> tuple[str, Field | None]:
        """The SQL, and the column that its placeholder stands for. Equal texts need no tokenizing."""
        return self.sql, self.field

    @property
    def is_plain_count(self) -> bool:
        return _PLAIN_COUNT.match(self.sql) is not None

    def renamed(self, names: Mapping[Field, Field]) -> Self:
        return replace(self, field=self.field and names.get(self.field, self.field))

    def implies(self, other: Measure) -> bool:
        return isinstance(other, Query) and (self.text == other.text or query_words(self) == query_words(other))

    def breach(self, one: bool) -> str:
        return f"meet{'s' * one} the query's condition"

    @classmethod
    def forms(cls) -> dict[str, Form]:
        condition = Form(
            "No row where (SQL condition)",
            lambda column, text: cls(count_where(text.strip()), column.field),
            "Bad rows",
            "status = 'shipped' AND shipped_at IS NULL",
            lambda _, text: cls(count_where(text.strip())),
            unit="",
            is_sql=True,
        )
        query = Form(
            "SQL query",
            lambda column, text: cls(text.strip(), column.field),
            "Query",
            "SELECT AVG(amount) FROM {object}",
            lambda _, text: cls(text.strip()),
            unit="",
            threshold_help="The number that it returns: `= 0`, `< 5`, `10..20`",
            is_sql=True,
        )
        return {"condition": condition, "sql": query}

    def as_form(self) -> tuple[str, str]:
        return ("condition", shape[0]) if (shape := condition_of(self.sql)) else ("sql", self.sql)


def count_where(condition: str, unit: str = "rows") -> str:
    """The query of a conditional rule, in rows or in percent."""
    return (_PERCENT if unit == "percent" else _COUNT).replace("@", condition)


def condition_of(query: str) -> tuple[str, str] | None:
    """The reverse of `count_where`: the condition and the unit."""
    for unit, template in (("rows", _COUNT), ("percent", _PERCENT)):
        if (condition := filling(template, query)) is not None:
            return condition, unit
    return None


def filling(template: str, query: str) -> str | None:
    before, after = template.split("@")
    query = query.strip()
    return query[len(before) : len(query) - len(after)] if query.startswith(before) and query.endswith(after) else None


def query_words(query: Query) -> tuple[str, ...]:
    """Returns its words, without layout, comments, the case of bare words or a choice of placeholder."""
    # This loads sqlglot, so call it only for queries whose texts differ.
    if (words := sql_words(query.sql, query.dialect)) is None:
        return query.sql, str(query.field)
    column = str(query.field).lower() if query.field else "{property}"
    return tuple(column if word.key == "{property}" else word.key for word in words)
