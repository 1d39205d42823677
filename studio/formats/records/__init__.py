"""Exports that validate one record at a time: Pydantic and JSON Schema."""
