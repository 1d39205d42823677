"""Suggests unique keys and foreign keys that the database does not declare."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

from studio.contract import measures as m
from studio.drafts import name_hints
from studio.drafts.personal_data import holds_people
from studio.drafts.profile import ColumnProfile, TableProfile
from studio.drafts.suggested_rules import Candidate, DraftedTable, confidence_from, propose
from studio.sources import ColumnInfo, TableInfo

_REPEATS = ("repeats an earlier value", "repeat an earlier value")
_OWN_KIND = name_hints.vocabulary("parent manager supervisor")
_POSITIONS = name_hints.vocabulary("line position index seq sequence item")
_MOST_PAIRS = 3


def single_keys(subject: DraftedTable, profile: TableProfile) -> Iterator[Candidate]:
    for column in _single_keys(subject, profile):
        rule = subject.rule(m.Duplicates((column.field,)), "unique", "No two rows share a value.")
        reason = f"All {column.filled:,} values differ."
        yield propose(rule, "data", confidence_from(column.filled), reason, _REPEATS)


def composite_keys(subject: DraftedTable, profile: TableProfile) -> Iterator[Candidate]:
    """Pairs such as a product and a day. Where most possible pairs are unused, being unique proves nothing."""
    if subject.constraints.primary_key or profile.rows < 100 or any(_single_keys(subject, profile)):
        return
    parts = [column for column in profile.columns[:12] if _may_be_part_of_key(column)]
    found = []
    for size in (2, 3):
        for key in combinations(parts, size):
            rows = list(zip(*(column.sample for column in key), strict=False))
            # How many sampled rows would repeat if the columns had nothing to do with each other.
            by_chance = len(rows) ** 2 / 2
            for column in key:
                by_chance *= sum(n * (n - 1) for n in column.tally.values()) / len(rows) ** 2
            if len(set(rows)) == len(rows) and by_chance * (profile.rows / len(rows)) ** 2 >= 20:
                found.append((-by_chance, key))
        if found:
            break
    for _, key in sorted(found, key=lambda each: each[0])[:_MOST_PAIRS]:
        measure = m.Duplicates(tuple(column.field for column in key))
        rule = subject.rule(measure, "unique", "No two rows share these values.")
        yield propose(rule, "data", "medium", f"All {profile.rows:,} combinations differ.")


def foreign_keys(subject: DraftedTable, profile: TableProfile) -> Iterator[Candidate]:
    declared = {name for key in subject.constraints.foreign_keys for name in key.columns}
    for column in profile.columns:
        if column.name in subject.parents and column.name not in declared and column.filled:
            parent, key = subject.parents[column.name]
            rule = subject.rule(m.Orphans((column.field,), parent.name, (key,)), "exists", f"Exists in {parent.name}.")
            reason = f"Its name points to {parent.name}.{key}, and all {column.filled:,} values are there."
            fault = (f"has no match in {parent.name}", f"have no match in {parent.name}")
            yield propose(rule, "relation", "high" if column.filled >= 50 else "medium", reason, fault)


def tables_by_entity(tables: Iterable[str]) -> dict[tuple[str, ...], str]:
    """Of `customers` and `stg_customers`, the one with the shorter name."""
    return {name_hints.entity(name): name for name in sorted(tables, key=lambda name: (-len(name), name))}


def parent_table(table: str, column: str, tables: Mapping[tuple[str, ...], str]) -> str | None:
    """The table that a name such as `billing_customer_id` points to."""
    *stem, last = name_hints.words(column)
    if not stem or last not in name_hints.IDENTIFIERS:
        return None
    for start in range(len(stem)):
        if found := tables.get((*stem[start:-1], name_hints.singular(stem[-1]))):
            return None if found == table and start == 0 else found
    return table if len(stem) == 1 and stem[0] in _OWN_KIND else None


def parent_key(column: ColumnInfo, parent: TableInfo) -> str | None:
    last = name_hints.words(column.name)[-1]
    for wanted in ((*name_hints.entity(parent.name), last), (last,)):
        for key in parent.columns:
            comparable = key.type.name == column.type.name or (key.type.is_text and column.type.is_text)
            comparable = comparable or key.type.logical == column.type.logical == "integer"
            if name_hints.words(key.name) == wanted and comparable and key is not column and key.readable:
                return key.name
    return None


def _single_keys(subject: DraftedTable, profile: TableProfile) -> Iterator[ColumnProfile]:
    for place, column in enumerate(profile.columns):
        if column.filled < 30 or not (column.is_text or column.type.name == "uuid" or column.is_integer):
            continue
        # A sample holds both rows of a repeat less often than either.
        allowed = 0.01 * len(column.values) * min(profile.sampled / profile.rows, 1) + 1
        if len(column.values) - len(column.tally) > allowed or len(column.values) < 30:
            continue
        stem = name_hints.words(column.name)[:-1]
        is_identifier = name_hints.is_identifier(column.name)
        own = is_identifier and (place == 0 or stem in ((), name_hints.entity(subject.table.name)))
        own = own or (holds_people(subject.table.name) and name_hints.words(column.name) in (("email",), ("username",)))
        coded = is_identifier or column.type.name == "uuid" or column.shape is not None
        # A reference to something else can go without repeats for a while by chance.
        if (own and column.name not in subject.parents) or (
            coded and column.filled >= 1000 and _chance_would_repeat(column)
        ):
            yield column


def _chance_would_repeat(column: ColumnProfile) -> bool:
    """Whether values drawn by chance would have repeated by now. Random tokens never do, but are made to be keys."""
    if column.is_number:
        return bool(column.filled**2 / 2 > 20 * (column.ordered[-1] - column.ordered[0]))
    return not (column.shape and column.shape.plural.startswith(("ISO", "URL", "IP")))


def _may_be_part_of_key(column: ColumnProfile) -> bool:
    naming = (
        name_hints.is_identifier(column.name)
        or name_hints.has_word(column.name, _POSITIONS)
        or column.counts
        or column.shape
    )
    return column.nulls == 0 and bool(column.is_time or naming) and 1 < len(column.tally) < len(column.values)
