"""The run options dialog: filter, staging table, schema, time zone and metadata only."""

from dataclasses import replace

from textual.app import ComposeResult
from textual.widgets import Input, Select, Static

from studio.tui import keys
from studio.tui.app import StudioApp
from studio.tui.features.verify.actions import verify_table
from studio.tui.text import prose
from studio.tui.widgets.dialog import Dialog, field
from studio.verification import Options
from studio.verification.sql.user_sql import parse_filter


class RunOptions(Dialog[Options]):
    BINDINGS = keys.FORM

    def __init__(self, options: Options, table: str, dialect: str | None) -> None:
        super().__init__("Verify only some rows, or another table", ("enter", "verify"), ("tab", "next field"))
        self._options, self._table, self._dialect = options, table, dialect
        self._where = Input(options.where or "", "a SQL condition, such as country = 'FR'", compact=True)
        self._other = Input(options.tables.get(table, ""), f"a staging table to read for {table}", compact=True)
        self._schema = Input(options.schema or "", "if it is not the server's", compact=True)
        self._timezone = Input(options.timezone or "", "for SQL, if it is not the database's", compact=True)
        reads = [("Rows", False), ("Only tables, columns and types", True)]
        self._reads = Select(reads, value=options.metadata_only, allow_blank=False, compact=True)

    def body(self) -> ComposeResult:
        yield Static(prose("These hold until you empty them, and are not saved in the contract.", "muted"))
        yield field("Where", self._where)
        yield field("Table", self._other, tight=True)
        yield field("Schema", self._schema, tight=True)
        yield field("Time zone", self._timezone, tight=True)
        yield field("Read", self._reads, tight=True)

    def submit(self) -> None:
        if (where := self._where.value.strip()) and self._dialect:
            parse_filter(where, self._dialect)
        tables = {**self._options.tables, self._table: self._other.value.strip()}
        chosen = replace(
            self._options,
            where=where or None,
            tables={name: other for name, other in tables.items() if other},
            schema=self._schema.value.strip() or None,
            timezone=self._timezone.value.strip() or None,
            metadata_only=bool(self._reads.value),
        )
        self.answer(chosen)


def choose_options(app: StudioApp) -> None:
    def chosen(options: Options) -> None:
        app.workspace.set_options(options)
        verify_table(app)

    source = app.workspace.source_for(app.selection.need_contract())
    dialect = source.dialect.sqlglot_name if source else None
    app.ask(RunOptions(app.workspace.options, app.selection.table or "", dialect), chosen)
