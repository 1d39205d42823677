"""Databases: connecting, their catalogs, read-only queries and cancelling."""

from studio.sources.catalog import ColumnInfo, Constraints, ForeignKey, TableEntry, TableInfo, match_name
from studio.sources.connect import open_source, source_of_server
from studio.sources.job import Job
from studio.sources.source import Session, Source

__all__ = [
    "ColumnInfo",
    "Constraints",
    "ForeignKey",
    "Job",
    "Session",
    "Source",
    "TableEntry",
    "TableInfo",
    "match_name",
    "open_source",
    "source_of_server",
]
