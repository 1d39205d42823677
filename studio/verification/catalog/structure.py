"""Measures that the catalog answers: tables, columns and types."""

import re

from studio.contract import measures as m
from studio.contract.types.type_names import fits_logical_type, fits_physical_type, parse_type
from studio.contract.types.value_formats import TIME_TYPES
from studio.contract.versions import OdcsVersion
from studio.contract.wording import count
from studio.sources import TableInfo
from studio.verification.catalog.scope import Scope
from studio.verification.measurement import Measurement, Mismatch
from studio.verification.sql.value_tests import stated_length
from studio.verification.sql.values import NoSuchPart, Value, last_value


def missing_table(name: str) -> Measurement:
    return Measurement(mismatches=(Mismatch("", "table", "", f"The database has no table {name}."),))


def extra_columns(shape: m.TableShape, table: TableInfo) -> Measurement:
    promised = {column.name for name in shape.columns if (column := table.column(name))}
    extra = [column for column in table.columns if column.name not in promised] if shape.columns else []
    listed = ", ".join(column.name for column in extra[:20]) + (", …" if len(extra) > 20 else "")
    reason = f"The contract lacks {count(len(extra), 'column')} of the table: {listed}."
    mismatches = tuple(Mismatch(column.name, "", column.type_name, reason) for column in extra)
    return Measurement(len(extra), mismatches=mismatches, table_warning=table.passed_over)


def absence(field: m.Field, scope: Scope) -> str | None:
    """Why the table's types leave no room for a column or a nested property."""
    if scope.table.column(field.column) is None:
        return f"The table has no column `{field.column}`."
    try:
        if field.steps:
            last_value(field, scope)
    except NoSuchPart as error:
        return str(error)
    return None


def column_type(promise: m.ColumnType, scope: Scope, standard: OdcsVersion) -> Measurement:
    """As far as the catalog can tell. What JSON holds is for the rows to show."""
    if reason := absence(promise.field, scope):
        return _mismatch(promise, "", reason)
    value, misfits = last_value(promise.field, scope), scope.column(promise.field).misfits
    if fault := _fault(promise, value, scope, standard):
        reason = f"The contract says {fault}; the database has {value.spelled_type}."
        return _mismatch(promise, value.spelled_type, reason, fault)
    if misfits and misfits.count and not promise.field.steps:
        stated = promise.physical or promise.logical or value.spelled_type
        counted = "1 value is" if misfits.count == 1 else f"{misfits.count:,} values are"
        reason = f"{counted} not {stated}; {'it' if misfits.count == 1 else 'the first'} is in {misfits.first}."
        return Measurement(
            misfits.count, mismatches=_mismatch(promise, "text", reason).mismatches, bad_rows=misfits.count
        )
    return Measurement(0)


def wrong_values(promise: m.ColumnType, scope: Scope, bad: int, rows: int | None) -> tuple[Mismatch, ...]:
    stated = promise.logical or promise.physical or scope.column(promise.field).type_name
    stated = promise.physical if promise.physical and stated_length(promise) is not None else stated
    reason = f"In {bad:,} of {count(rows or bad, 'row')}, `{promise.field}` is not {stated}."
    return _mismatch(promise, scope.column(promise.field).type_name, reason, stated).mismatches if bad else ()


def _mismatch(promise: m.ColumnType, actual: str, reason: str, stated: str | None = None) -> Measurement:
    stated = stated or promise.physical or promise.logical or ""
    return Measurement(1, mismatches=(Mismatch(str(promise.field), stated, actual, reason),))


def _fault(promise: m.ColumnType, value: Value, scope: Scope, standard: OdcsVersion) -> str | None:
    """What the contract says that the type does not bear out."""
    engine, type_, physical, logical = scope.dialect.name, value.type, promise.physical, promise.logical
    written_for = promise.dialect or engine
    if type_.is_json and promise.field.steps:
        return physical if physical and parse_type(physical, written_for).logical is None else None
    if promise.field.steps[-1:] == (m.MAP_KEYS,):
        return None
    # A type of the user's own is shown with its schema when that is not on the search path.
    declared = {value.spelled_type, re.sub(r'^(\w+|"[^"]*")\.', "", value.spelled_type)}
    if physical and not any(fits_physical_type(physical, written_for, type_, name, engine) for name in declared):
        return physical
    # Text is a date when the contract says how it is written, and the rule on that format checks it.
    written_date = logical in TIME_TYPES and type_.is_text and promise.field in scope.date_formats
    if logical and not written_date and not fits_logical_type(logical, type_, standard, engine):
        return logical
    if promise.timezone is not None and type_.logical in TIME_TYPES and promise.timezone != type_.name.endswith("tz"):
        return f"{logical or type_.logical} {'with' if promise.timezone else 'without'} a time zone"
    return None
