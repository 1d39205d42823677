"""Adds, drops, retypes and renames a contract's column in place, keeping the user's edits and comments."""

import re
from collections.abc import Callable
from typing import Any

from studio.contract import Column, Contract, Rule, Spelling, Table, read_contract
from studio.contract import measures as m
from studio.contract.types.type_names import parse_type
from studio.contract.write.add_drop import drop_rule, key_above
from studio.contract.write.placement import plain_name
from studio.document import Document, KeyPath
from studio.drafts.late_suggestions import with_suggestions
from studio.drafts.new_contract import OutlineFacts, column_outline, unused
from studio.drafts.suggestion import SqlKind, Suggestion
from studio.errors import EditRefused
from studio.sources import ColumnInfo, TableInfo

_NAME = r'"(?:[^"]|"")+"|`[^`]+`|\$?\{\w+\}|\w+'
# A string, or a name with what qualifies it. A name before a bracket is a function.
_SQL_NAME = re.compile(rf"'(?:[^']|'')*'|(?:(?P<owner>{_NAME})\.)?(?P<name>{_NAME})(?P<call>\s*\()?")
_ALIKE = ({"integer", "number"}, {"date", "timestamp"})  # a change within one of these keeps the rules


def add(
    name: str, actual: TableInfo, column: ColumnInfo, learned: OutlineFacts, rules: list[Suggestion], contract: Contract
) -> Document:
    table = _table(contract, name)
    if m.Field(column.name) in table.fields:
        return contract.document
    above = (table.column(each.name) for each in reversed(actual.columns[: actual.columns.index(column)]))
    index = next((int(each.path[-1]) + 1 for each in above if each), 0)
    own_name = unused(plain_name(column.name), {each.name for each in table.columns})
    stated = _outline(contract, name, column, own_name, learned)
    return with_suggestions(read_contract(contract.document.insert((*table.path, "properties", index), stated)), rules)


def drop(name: str, field: m.Field, contract: Contract) -> Document:
    while column := (table := _table(contract, name)).fields.get(field):
        if not (dependent := rules_that_need(contract, table, column)):
            return contract.document.remove(column.path)
        if (document := drop_rule(contract, dependent[0])).text == contract.document.text:
            raise EditRefused(f"A rule on line {contract.line(dependent[0])} needs `{field}`. Remove it first.")
        contract = read_contract(document)
    return contract.document


def rules_that_need(contract: Contract, table: Table, column: Column) -> list[Rule]:
    """The rules written outside the column that cannot run without it."""

    def needs(rule: Rule) -> bool:
        measure = rule.measure
        parent = measure if isinstance(measure, m.Orphans) and not measure.parent_schema else None
        if parent and parent.parent == table.physical_name and column.physical_name in parent.parent_columns:
            return True
        if rule.table != table.physical_name:
            return False
        return _names_in_sql(measure, table, column) or column.field in measure.reads

    outside = (r for r in contract.rules if r.path[: len(column.path)] != column.path or len(r.subject) > 1)
    return list(filter(needs, outside))


def rules_of_the_old_type(contract: Contract, table: Table, column: Column, actual: ColumnInfo) -> list[Rule]:
    """The rules that cannot run on the column's new type. SQL that a user wrote is left alone."""
    kinds = {column.logical_type or parse_type(column.physical_type or "").logical, actual.type.logical or "string"}
    if None in kinds or len(kinds) == 1 or kinds in _ALIKE:
        return []

    def is_typed(rule: Rule) -> bool:
        drafted = SqlKind.of(rule) in (SqlKind.TYPICAL, SqlKind.NOT_FUTURE)
        # A pattern is matched against any value's text.
        typed = rule.measure.logical_types and not isinstance(rule.measure, m.Invalid)
        return bool(drafted or typed or isinstance(rule.measure, m.ServiceLevel))

    return [
        r for r in contract.rules if r.table == table.physical_name and r.subject == (column.field,) and is_typed(r)
    ]


def retype(name: str, field: m.Field, actual: ColumnInfo, contract: Contract) -> Document:
    table = _table(contract, name)
    for _ in rules_of_the_old_type(contract, table, table.fields[field], actual) if field in table.fields else ():
        if unfit := rules_of_the_old_type(contract, table := _table(contract, name), table.fields[field], actual):
            contract = read_contract(drop_rule(contract, unfit[0]))
    document, column = contract.document, _table(contract, name).fields.get(field)
    if column is None:
        return document
    new = _outline(contract, name, actual, column.name, OutlineFacts())
    kinds = {column.logical_type or new["logicalType"], new["logicalType"]}
    if len(kinds) > 1:
        # These are only valid on the old type.
        for key in ("items", "properties", *(() if kinds in _ALIKE else ("logicalTypeOptions",))):
            if key in column.settings:
                document = document.remove((*column.path, key))
    elif f"({column.options.get('maxLength')})" in (column.physical_type or ""):
        path = (*column.path, "logicalTypeOptions", "maxLength")
        if actual.type.parameters:
            document = document.set(path, actual.type.parameters[0])
        else:
            document = document.remove(path if len(column.options) > 1 else path[:-1])
    for key in ("logicalType", "physicalType"):
        if key in column.settings and new.get(key) not in (None, column.settings[key]):
            document = document.set((*column.path, key), new[key])
    return document


def rename(name: str, field: m.Field, new: str, contract: Contract) -> Document:
    document, table = contract.document, _table(contract, name)
    if (column := table.fields.get(field)) is None:
        return document
    renames_both = "physicalName" not in column.settings and plain_name(new) == new and not table.column(new)
    path = (*column.path, "name" if renames_both else "physicalName")
    document = document.set(path, new, after=key_above(document, path))
    if renames_both and "id" not in column.settings and contract.standard.has_ids:
        # By this, a comparison sees a rename, and a consumer's proposal still finds the column.
        document = document.set((*column.path, "id"), plain_name(column.name), after="name")
    old_names, now = {column.name, column.physical_name}, new if renames_both else column.name
    tables = "|".join(map(re.escape, {table.name, table.physical_name}))
    qualifier = rf"(?:{tables})(?:\.|/properties/)" + ("|(?<![./])" if len(contract.tables) == 1 else "")
    reference = re.compile(rf"(?<![\w-])({qualifier})(?:{'|'.join(map(re.escape, old_names))})(?![\w.-])")
    word = re.compile(rf"(?<!\w){re.escape(column.physical_name)}(?!\w)")

    def in_reference(text: str) -> str:
        return reference.sub(lambda found: found[1] + now, text)

    places: list[tuple[KeyPath, Callable[[str], str]]] = [(("slaDefaultElement",), in_reference)]
    places += [
        (("slaProperties", i, "element"), in_reference) for i in range(len(document.get(("slaProperties",)) or ()))
    ]
    for rule in contract.rules:
        if rule.spelling is Spelling.RELATIONSHIP:
            places += [((*rule.path, key), in_reference) for key in ("from", "to")]
        elif rule.spelling is Spelling.QUALITY and rule.table == table.physical_name:
            places.append(((*rule.path, "query"), lambda sql: _renamed_in_sql(sql, table, column, new)))
            if _names_in_sql(rule.measure, table, column):
                places.append(((*rule.path, "description"), lambda text: word.sub(lambda _: new, text)))
            places.append(((*rule.path, "arguments", "properties"), lambda each: now if each in old_names else each))
    for place, change in places:
        written = document.get(place)
        items = (
            [((*place, i), each) for i, each in enumerate(written)] if isinstance(written, list) else [(place, written)]
        )
        for at, text in items:
            if isinstance(text, str) and change(text) != text:
                document = document.set(at, change(text))
    return document


def _names_in_sql(measure: m.Measure, table: Table, column: Column) -> bool:
    return isinstance(measure, m.Query) and _renamed_in_sql(measure.sql, table, column, "?") != measure.sql


def _renamed_in_sql(sql: str, table: Table, column: Column, new: str) -> str:
    own = {None, "{object}", "${object}", "{table}", "${table}", table.physical_name.casefold()}

    def replacement(found: re.Match[str]) -> str:
        written, owner = found["name"], found["owner"] and _bare(found["owner"])
        if not written or found["call"] or owner not in own or _bare(written) != column.physical_name.casefold():
            return found[0]
        quote = written[0] if written[0] in '"`' else "" if re.fullmatch("[a-z_][a-z0-9_]*", new) else '"'
        spelled = quote + (new.replace(quote, quote * 2) if quote else new) + quote
        return found[0].removesuffix(written) + spelled

    return _SQL_NAME.sub(replacement, sql)


def _bare(name: str) -> str:
    return (name[1:-1].replace('""', '"') if name[0] in '"`' else name).casefold()


def _outline(contract: Contract, table: str, column: ColumnInfo, name: str, learned: OutlineFacts) -> dict[str, Any]:
    settings = column_outline(table, column, name, learned)
    if settings.get("logicalType") in ("timestamp", "time") and not contract.standard.has_time_types:
        settings["logicalType"] = "date"
    return settings


def _table(contract: Contract, name: str) -> Table:
    if (table := contract.table(name)) is None:
        raise EditRefused(f"This contract no longer has a table `{name}`.")
    return table
