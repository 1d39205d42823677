"""Formats that judge one record at a time: Pydantic and JSON Schema."""
