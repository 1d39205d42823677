"""Finds the changes to a contract's tables, columns, rules and metadata."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from studio.contract import Column, Contract, Rule, Table
from studio.contract import measures as m
from studio.contract.mappings import entries_of, text_of
from studio.contract.measures.base import Bump, Direction
from studio.contract.measures.queries import query_words
from studio.contract.tables import Element
from studio.diff.change import Change, largest_first
from studio.diff.metadata_changes import COLUMN_KEYS, CONTRACT_KEYS, TABLE_KEYS, differences
from studio.diff.rule_changes import rule_changes
from studio.diff.rule_pairs import Paired, group_by, moved, pair
from studio.diff.type_changes import type_changes

_IDENTIFYING_KEYS = ("logicalType", "physicalType", "description", "required", "unique", "primaryKey")


@dataclass
class _Columns:
    """One table's renamed, removed and added columns."""

    names: dict[m.Field, m.Field] = field(default_factory=dict)
    removed: set[m.Field] = field(default_factory=set)
    added: set[m.Field] = field(default_factory=set)


def find_changes(old: Contract, new: Contract) -> tuple[Change, ...]:
    before, after = _rules_by_table(old), _rules_by_table(new)
    tables = _pair_elements(old.tables, new.tables)
    changes = [Change(t.physical_name, None, Bump.MAJOR, Direction.LOOSER, "table removed") for t in tables.only_first]
    for table in tables.only_second:
        name = table.physical_name
        changes.append(Change(name, None, Bump.MINOR, Direction.NEUTRAL, "table added", demands=tuple(after[name])))
    # Service levels are rules of a table, and are written outside it.
    same_levels = old.settings.get("slaProperties") == new.settings.get("slaProperties")
    for was, now in tables.pairs:
        rules = before[was.physical_name], after[now.physical_name]
        if was.settings != now.settings or rules[0] != rules[1] or not same_levels:
            changes += _table_changes(old, was, rules[0], new, now, rules[1])
    changes += rule_changes(old, before[""], new, after[""])
    changes += _moves(old, new)
    joined = ", ".join(name for name in new.consumers if name not in old.consumers)
    for words in differences(old.settings, new.settings, CONTRACT_KEYS):
        changes.append(
            _patch(None, None, f"{words}; new consumer: {joined}" if joined and words.startswith("`team`") else words)
        )
    return largest_first(changes)


def _moves(old: Contract, new: Contract) -> Iterator[Change]:
    """Reports a changed id or server schema, since consumers refer to the contract and its tables by these."""
    if old.id and old.id != new.id:
        yield Change(None, None, Bump.MAJOR, Direction.NEUTRAL, f"contract renamed from {old.id}")
    for was, now in pair(old.servers, new.servers, lambda server: text_of(server, "server")).pairs:
        before, after = (text_of(server, "schema") or text_of(server, "dataset") for server in (was, now))
        if before and after and before.casefold() != after.casefold():
            message = f"tables moved from the schema {before} to {after} on the server {now['server']}"
            yield Change(None, None, Bump.MAJOR, Direction.NEUTRAL, message)


def _rules_by_table(contract: Contract) -> dict[str, list[Rule]]:
    return group_by((r for r in contract.rules if not isinstance(r.measure, m.ColumnType)), lambda rule: rule.table)


def _pair_elements(old: Sequence[Element], new: Sequence[Element]) -> Paired[Element]:
    return pair(
        old,
        new,
        lambda each: each.physical_name,
        lambda each: text_of(each.settings, "id"),
        lambda each: text_of(each.settings, "id") or each.name,
        lambda each: each.name,
        lambda each: each.physical_name.casefold(),
    )


def _pair_columns(old: Sequence[Column], new: Sequence[Column]) -> Paired[Column]:
    """A column in another's position, with the same type, description and number of rules, counts as renamed."""
    paired = _pair_elements(old, new)
    if not (paired.only_first and paired.only_second):
        return paired
    stayed = {id(column): number for number, both in enumerate(paired.pairs) for column in both}
    below: dict[int, int | None] = {}
    for columns in (old, new):
        above = None
        for column in columns:
            below[id(column)] = above = stayed.get(id(column), above)

    def signature(column: Column) -> Hashable:
        said = {key: value for key, value in column.settings.items() if key in _IDENTIFYING_KEYS}
        rules = len(entries_of(column.settings, "quality"))
        identifiable = rules or said.keys() & {"description", "physicalType"}
        return (below[id(column)], repr(sorted(said.items())), rules) if identifiable else None

    renamed = pair(paired.only_first, paired.only_second, signature)
    return renamed._replace(pairs=paired.pairs + renamed.pairs)


def _with_same_queries(before: list[Rule], after: list[Rule], new_names: dict[str, str], table: str) -> list[Rule]:
    """A query that only follows a new name, or spells out its table's, has not changed."""
    ours, theirs = ({r.measure for r in rules if isinstance(r.measure, m.Query)} for rules in (before, after))
    if ours <= theirs or theirs <= ours:
        return before
    plain = {name.lower(): name.lower() for name in new_names.values()} | {"{object}": table.lower()}
    renaming = plain | {was.lower(): now.lower() for was, now in new_names.items()}

    def words(query: m.Query, names: Mapping[str, str]) -> Hashable:
        return query.field, tuple(names.get(word.strip('"`').lower(), word) for word in query_words(query))

    new = {words(query, plain): query for query in theirs - ours}
    same: dict[m.Measure, m.Query] = {query: new.get(words(query, renaming), query) for query in ours - theirs}
    return [replace(r, measure=same[r.measure]) if r.measure in same else r for r in before]


def _patch(table: str | None, column: str | None, message: str) -> Change:
    return Change(table, column, Bump.PATCH, Direction.NEUTRAL, message)


def _renamed(was: Element, now: Element, table: str, column: str | None) -> Iterator[Change]:
    if was.physical_name != now.physical_name:
        message = f"{'column' if column else 'table'} renamed from {was.physical_name}"
        yield Change(table, column, Bump.MAJOR, Direction.NEUTRAL, message)
    elif was.name != now.name:
        yield _patch(table, column, f"`name` changed from {was.name} to {now.name}; the physical name stays")


def _table_changes(
    old: Contract, was: Table, before: list[Rule], new: Contract, now: Table, after: list[Rule]
) -> Iterator[Change]:
    table, columns = now.physical_name, _Columns()

    def column_changes(olds: Sequence[Column], news: Sequence[Column]) -> Iterator[Change]:
        paired = _pair_columns(olds, news)
        for column in paired.only_first:
            columns.removed |= {each.field for each in column.walk()}
            yield Change(table, str(column.field), Bump.MAJOR, Direction.LOOSER, "column removed")
        for column in paired.only_second:
            columns.added |= {each.field for each in column.walk()}
            demands = tuple(rule for each in column.walk() for rule in by_subject[(each.field,)])
            yield Change(table, str(column.field), Bump.MINOR, Direction.NEUTRAL, "column added", demands=demands)
        for first, second in paired.pairs:
            name = str(second.field)
            if first.field != second.field:
                columns.names[first.field] = second.field
            elif first.settings == second.settings:
                continue
            yield from _renamed(first, second, table, name)
            if second.is_computed and not first.is_computed:
                yield Change(table, name, Bump.MAJOR, Direction.LOOSER, "now a measure, which the table need not hold")
            yield from (Change(table, name, *classed) for classed in type_changes(old, first, new, second))
            yield from (_patch(table, name, w) for w in differences(first.settings, second.settings, COLUMN_KEYS))
            yield from column_changes(first.children + first.entries, second.children + second.entries)

    by_subject = group_by(after, lambda rule: rule.subject)
    yield from _renamed(was, now, table, None)
    yield from column_changes(was.columns, now.columns)
    yield from (_patch(table, None, words) for words in differences(was.settings, now.settings, TABLE_KEYS))
    # The rules of a column that came or went are part of that change.
    before = [rule for rule in before if len(rule.subject) != 1 or rule.subject[0] not in columns.removed]
    after = [rule for rule in after if len(rule.subject) != 1 or rule.subject[0] not in columns.added]
    if columns.names or was.physical_name != table:
        before = [moved(rule, table, columns.names) for rule in before]
    new_names = {first.column: second.column for first, second in columns.names.items() if not first.steps}
    before = _with_same_queries(before, after, new_names | {was.physical_name: table}, table)
    yield from rule_changes(old, before, new, after)
