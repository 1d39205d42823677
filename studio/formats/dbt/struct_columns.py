"""Turns dbt's dotted column names, such as `address.zip`, into nested properties."""

from studio.contract import measures as m
from studio.contract.types.type_names import parse_type
from studio.diff.rule_pairs import moved
from studio.formats.imports.outline import FoundCheck, FoundTable


def nest(table: FoundTable, dotted: list[str], checks: list[FoundCheck], dialect: str | None) -> None:
    """Move those columns, and the rules on them, inside their parents."""
    fields = {m.Field(name): _field(table, name, dialect) for name in dotted}
    for flat, field in fields.items():
        table.members[field] = table.columns.pop(flat.column)
    for check in checks:
        on_members = [rule for rule in check.rules if fields.keys() & rule.measure.reads]
        if any(isinstance(rule.measure, m.Query) for rule in on_members):
            check.keep_as_custom("It needs SQL, which cannot stand on a nested column.")
        check.rules = [moved(rule, table.name, fields) for rule in check.rules]


def _field(table: FoundTable, name: str, dialect: str | None) -> m.Field:
    parent, _, member = name.rpartition(".")
    field = _field(table, parent, dialect) if "." in parent else m.Field(table.column(parent))
    stated = table.columns.get(parent, {}).get("physicalType") or ""
    return (field.child(m.ITEMS) if parse_type(stated, dialect).logical == "array" else field).child(member)
