"""Measures that the catalog answers: tables, columns and types."""

from studio.contract import measures as m
from studio.contract.type_names import SqlType, fits_logical_type, parse_type, same_type
from studio.contract.wording import count
from studio.sources import ColumnInfo, TableInfo
from studio.verify.measurement import Measurement, Mismatch


def missing_table(schema: str, name: str) -> Measurement:
    return Measurement(mismatches=(Mismatch("", "table", "", f"The database has no table {schema}.{name}."),))


def extra_columns(shape: m.TableShape, table: TableInfo) -> Measurement:
    promised = {column.name for name in shape.columns if (column := table.column(name))}
    extra = [column for column in table.columns if column.name not in promised] if shape.columns else []
    reason = f"The contract lacks {count(len(extra), 'column')} of the table: {', '.join(c.name for c in extra)}."
    return Measurement(len(extra), mismatches=tuple(Mismatch(c.name, "", c.type_name, reason) for c in extra))


def column_type(promise: m.ColumnType, table: TableInfo, engine: str, api_version: str) -> Measurement:
    stated = promise.physical or promise.logical or ""
    column = table.column(promise.field.column)
    if column is None:
        reason = f"The table has no column `{promise.field.column}`."
    elif promise.field.steps:
        return Measurement(error="Types of nested properties cannot be checked.")
    elif promise.physical and not _is_physical_type(promise.physical, promise.dialect or engine, column, engine):
        reason = f"The contract says {promise.physical}; the database has {column.type_name}."
    elif promise.logical and not fits_logical_type(promise.logical, column.type, api_version):
        stated, reason = promise.logical, f"The contract says {promise.logical}; the database has {column.type_name}."
    elif promise.timezone is not None and promise.timezone != column.type.name.endswith("tz"):
        reason = f"The contract says {'with' if promise.timezone else 'without'} a time zone; it is {column.type_name}."
    else:
        return Measurement(0)
    return Measurement(
        1, mismatches=(Mismatch(str(promise.field), stated, column.type_name if column else "", reason),)
    )


def _is_physical_type(name: str, written_for: str, column: ColumnInfo, engine: str) -> bool:
    stated = parse_type(name, written_for)
    if written_for != engine:
        # Between engines, all text types are one type and lengths are not compared.
        if stated.is_text and column.type.is_text:
            return True
        stated = parse_type(stated.name, engine) if stated.is_json else stated
    candidates = [column.type, parse_type(column.type_name, engine)]
    if column.type.name == "enum":
        candidates += [SqlType("text"), SqlType("varchar")]
    keeps_parameters = engine != "duckdb" or stated.name == "numeric"
    stated = stated if keeps_parameters else SqlType(stated.name, item=stated.item)
    return any(same_type(stated, candidate) for candidate in candidates)
