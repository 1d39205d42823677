"""Adds and removes terms in a proposal, which lists only the tables and columns that its terms need."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from studio.contract import Column, Contract, Rule, Table, read_contract
from studio.contract import measures as m
from studio.contract.read.reader import read_outline
from studio.contract.write.add_drop import drop_rule
from studio.diff.rule_pairs import moved
from studio.document import Document, KeyPath
from studio.errors import EditRefused
from studio.negotiation.new_columns import is_new_column
from studio.negotiation.proposal import Position, counterparts, table_like
from studio.negotiation.reasons import IMPACT, is_named_by_description
from studio.negotiation.term_edits import rule_finder, with_position


def without_terms(document: Document, written: Sequence[Rule]) -> Document:
    """The rules must have been read from this document."""
    proposal = read_outline(document)
    for rule in sorted(written, key=lambda rule: proposal.document.position(rule.path), reverse=True):
        document = document.remove(rule.path) if is_new_column(rule) else drop_rule(proposal, rule, document)
    return document


def with_terms(
    contract: Contract, document: Document, positions: Sequence[Position], skip_refused: bool = False
) -> Document:
    wanted = [(position.rule, position) for position in positions if position.rule]
    document = _with_names(contract, document, [rule for rule, _ in wanted])
    proposal = read_outline(document)
    tables = {ours.physical_name: (ours, theirs) for ours in contract.tables if (theirs := table_like(proposal, ours))}
    names = {
        name: {field: column.field for field, column in counterparts(*both).items()} for name, both in tables.items()
    }
    warned = {(rule.table, rule.subject) for rule in contract.rules if rule.only_warns}
    explained = []
    for rule, position in wanted:
        # Left out, a severity would be no request.
        rule = replace(rule, severity=rule.severity or ("error" if (rule.table, rule.subject) in warned else None))
        if rule.table in tables:
            rule = moved(rule, tables[rule.table][1].physical_name, names[rule.table])
        try:
            document = with_position(proposal, document, None, replace(position, rule=rule), position.reason)
        except EditRefused:
            if not skip_refused:
                raise
        if position.reason and is_named_by_description(rule):
            explained.append((rule, position.reason))
    find = rule_finder(read_contract(document))
    for rule, reason in explained:
        if placed := find(rule):
            document = document.set((*placed.path, IMPACT if placed.table else "description"), reason)
    return document


def _with_names(contract: Contract, document: Document, rules: Sequence[Rule]) -> Document:
    """Adds the tables and columns that the rules need. They are appended, so existing paths stay valid."""
    proposal = read_outline(document)
    needed: dict[str, set[m.Field]] = defaultdict(set)
    for rule in rules:
        needed[rule.table] |= {m.Field(f.column, f.steps[:n]) for f in rule.subject for n in range(len(f.steps) + 1)}
    for table in (table for table in contract.tables if table.physical_name in needed):
        fields = needed.pop(table.physical_name)
        if (theirs := table_like(proposal, table)) is None:
            document = document.append(("schema",), _outline(table, fields))
            continue
        known = counterparts(table, theirs)
        parents: list[tuple[Table | Column, KeyPath]] = [(table, theirs.path)]
        parents += [(table.fields[field], column.path) for field, column in known.items()]
        for parent, path in parents:
            for column in (each for each in _columns_of(parent) if each.field in fields and each.field not in known):
                *keys, last = column.path[len(parent.path) :]
                outline = _outline(column, fields)
                if isinstance(last, int):
                    document = document.append((*path, *keys), outline)
                else:
                    document = document.set((*path, *keys, last), outline)
    return document


def _columns_of(element: Table | Column) -> tuple[Column, ...]:
    return element.columns if isinstance(element, Table) else element.children + element.entries


def _outline(element: Table | Column, fields: Collection[m.Field]) -> dict[str, Any]:
    keys = ("name", "physicalName", "logicalType") if isinstance(element, Column) else ("name", "physicalName")
    outline = {key: element.settings[key] for key in keys if key in element.settings} or {"name": element.name}
    for column in (each for each in _columns_of(element) if each.field in fields):
        match column.path[len(element.path) :]:
            case ("properties", _):
                outline.setdefault("properties", []).append(_outline(column, fields))
            case ("map", key):
                outline.setdefault("map", {})[key] = _outline(column, fields)
            case _:
                outline["items"] = _outline(column, fields)
    return outline
