"""Databases: connecting, their catalogs, read-only queries and cancelling."""

from studio.job import Job
from studio.sources.catalog import ColumnInfo, Constraints, ForeignKey, TableEntry, TableInfo, match_name
from studio.sources.connect import open_source, source_of_server
from studio.sources.source import Session, Source
