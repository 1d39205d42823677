"""Avro, through fastavro. Its records reach DuckDB as JSON Lines, with the types that the file's schema declares."""

import json
import lzma
import re
import zlib
from pathlib import Path
from typing import Any

from studio.errors import StudioError
from studio.sources.adapters import missing_driver
from studio.sources.files.sql_text import name

_TYPES = {"boolean": "BOOLEAN", "int": "INTEGER", "long": "BIGINT", "float": "FLOAT", "double": "DOUBLE"}
_TYPES |= {"bytes": "BLOB", "fixed": "BLOB", "string": "VARCHAR", "enum": "VARCHAR", "null": "VARCHAR"}
_LOGICAL_TYPES = {"date": "DATE", "uuid": "UUID", "time-millis": "TIME", "time-micros": "TIME"}
_LOGICAL_TYPES |= {"timestamp-millis": "TIMESTAMPTZ", "timestamp-micros": "TIMESTAMPTZ"}
_LOGICAL_TYPES |= {"local-timestamp-millis": "TIMESTAMP", "local-timestamp-micros": "TIMESTAMP"}


def append_as_json_lines(path: Path, target: Path) -> dict[str, str]:
    """Returns the DuckDB type of each column."""
    try:
        import fastavro
    except ImportError:
        raise missing_driver("fastavro", "avro") from None
    try:
        with path.open("rb") as source, target.open("a", encoding="utf-8") as lines:
            reader = fastavro.reader(source)
            schema: Any = reader.writer_schema
            if not isinstance(schema, dict) or schema.get("type") != "record":
                raise StudioError(f"The values in {path.name} are not records, so it is not a table.")
            lines.writelines(json.dumps(record, default=_as_text) + "\n" for record in reader)
    except (ValueError, EOFError, OSError, LookupError, OverflowError, zlib.error, lzma.LZMAError) as error:
        if library := re.search(r"codec is supported but.*?'([\w.-]+)'", str(error)):
            raise missing_driver(library[1]) from None
        raise StudioError(f"{path.name} is not a whole Avro file: {str(error) or 'it ends too soon'}.") from None
    named: dict[str, str] = {}
    return {field["name"]: _duckdb_type(field["type"], named) for field in schema["fields"]}


def _as_text(value: object) -> str:
    return "".join(f"\\x{byte:02X}" for byte in value) if isinstance(value, bytes) else str(value)


def _duckdb_type(schema: Any, named: dict[str, str]) -> str:
    if isinstance(schema, str):
        return _TYPES.get(schema) or named.get(schema.rpartition(".")[2], "JSON")
    if isinstance(schema, list):
        options = [option for option in schema if option != "null"]
        return _duckdb_type(options[0], named) if len(options) == 1 else "JSON"
    logical, kind = schema.get("logicalType"), schema["type"]
    if logical == "decimal":
        found = f"DECIMAL({schema['precision']}, {schema.get('scale', 0)})" if schema["precision"] <= 38 else "DOUBLE"
    elif kind == "record" and schema["fields"]:
        found = f"STRUCT({', '.join(name(f['name']) + ' ' + _duckdb_type(f['type'], named) for f in schema['fields'])})"
    elif kind == "array":
        found = _duckdb_type(schema["items"], named) + "[]"
    else:
        found = _LOGICAL_TYPES.get(logical) or _duckdb_type(kind, named)
    named[schema.get("name", "").rpartition(".")[2]] = found
    return found
