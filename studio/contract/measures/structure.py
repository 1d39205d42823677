"""Rules on a table as a whole, and on its columns' types."""

from typing import Any

from studio.contract.measures.base import FieldMeasure, Measure, with_fields
from studio.contract.measures.forms import Form
from studio.contract.tables import Table
from studio.contract.threshold import Threshold


class RowCount(Measure):
    kind = "rowCount"
    dimension = "completeness"
    form_order = 80
    term = "row count"

    def label(self, strict: bool, limit: str) -> tuple[str, str]:
        return "rows", f" {limit}"

    def as_metric(self, table: Table) -> dict[str, Any]:
        return {"metric": "rowCount"}

    def as_old_metric(self) -> dict[str, Any]:
        return {"rule": "rowCount"}

    @classmethod
    def forms(cls) -> dict[str, Form]:
        form = Form(
            "Row count",
            on_table=lambda _table, _text: cls(),
            threshold=Threshold("mustBeGreaterThan", 0),
            threshold_help="The number of rows: `> 1000`, `900..1100`",
        )
        return {"rowCount": form}


@with_fields
class ColumnType(FieldMeasure):
    """The column exists, with the types that the contract states."""

    kind = "type"
    dimension = "conformity"
    has_threshold = False
    logical: str | None = None
    physical: str | None = None
    dialect: str | None = None
    timezone: bool | None = None

    @property
    def promise(self) -> str:
        return f"type {self.physical or self.logical}" if self.physical or self.logical else "column exists"


@with_fields
class TableShape(Measure):
    """The table exists, and has no columns beyond these."""

    kind = "schema"
    dimension = "conformity"
    promise = "table and its columns"
    columns: tuple[str, ...]
