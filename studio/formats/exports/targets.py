"""The table of export formats, and the settings and result of an export."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from studio.contract.variables import AllowedVariables
from studio.formats.account import AccountEntry
from studio.sources import Job, Source


class ExportTarget(NamedTuple):
    title: str
    about: str
    function: str  # below studio.formats, imported on use; takes a contract and settings, returns an Exported
    counts: str = "rule"  # the noun of its summary line
    is_page: bool = False  # a page shows variables unresolved, and needs no table


TARGETS = {
    "dbt": ExportTarget("dbt model", "An enforced contract, with constraints and data tests", "dbt.exporter.models"),
    "dbt-source": ExportTarget("dbt source", "Data tests and freshness", "dbt.exporter.source"),
    "soda": ExportTarget("Soda", "A Soda 4 contract for each table", "soda.exporter.contracts"),
    "grants": ExportTarget("Grants", "SQL that lets the contract's roles read its tables", "grants.grants", "role"),
    "pydantic": ExportTarget("Pydantic", "A Python model for a record", "records.pydantic_models.models"),
    "jsonschema": ExportTarget("JSON Schema", "A schema for a record", "records.json_schema.schema"),
    "markdown": ExportTarget("Markdown", "A page for consumers", "pages.markdown_page", is_page=True),
    "html": ExportTarget("HTML", "A page for consumers", "pages.html_page", is_page=True),
}


@dataclass(frozen=True)
class ExportSettings:
    source: Source | None = None  # for real types and names, and for today's results
    dialect: str | None = None
    server: str | None = None
    schema: str | None = None
    table: str | None = None
    # Where the result is to go. dbt's YAML there is spliced, and the project around it is consulted.
    output: Path | None = None
    materialized: str | None = None
    data_source: str | None = None
    future_tables: bool = False
    variables: Mapping[str, str] = field(default_factory=AllowedVariables, repr=False)
    job: Job | None = None


@dataclass(frozen=True)
class Exported:
    files: dict[str, str]  # text, by the default name of its file
    entries: list[AccountEntry]
    spliced: bool = False  # the text is that of the output file, with changes

    @property
    def text(self) -> str:
        """The text of the file. Several files, which only Soda makes, are joined as YAML documents."""
        return "---\n".join(self.files.values())
