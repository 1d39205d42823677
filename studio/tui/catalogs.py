"""Asking the database for names to offer."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from studio.document import KeyPath
from studio.sources import Job
from studio.sources.catalog import match_name
from studio.workspace import OpenContract
from studio.workspace.names import Catalog, table_named_at, wants_columns

if TYPE_CHECKING:
    from studio.tui.app import StudioApp


def with_catalog(
    app: StudioApp, opened: OpenContract, data: Any, path: KeyPath, then: Callable[[Catalog], object]
) -> None:
    """Only a database that the user has agreed to is asked. If it does not answer, there is less to offer."""
    workspace = app.workspace
    if (source := workspace.source_for(opened)) is None:
        then(Catalog())
        return
    schema = workspace.options.schema_for(opened.contract, source) or workspace.default_schema
    tables = [entry for entry in workspace.tables if entry.schema == schema]
    table = table_named_at(data, path) if wants_columns(path) else None
    if table is None:
        then(Catalog(tables))
        return

    def describe(job: Job) -> Catalog:
        with source.session(job, schema=schema) as session:
            found = session.describe(session.schema, [table])
        return Catalog(tables, found.get(match_name(table, found) or table))

    app.jobs.start("names", None, describe, then, lambda _: then(Catalog(tables)))
