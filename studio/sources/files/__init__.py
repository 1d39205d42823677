"""Data files as tables of an in-memory DuckDB."""
