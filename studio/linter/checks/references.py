"""Reports rules that name an unknown table, column or file."""

import re
from collections.abc import Iterator

from studio.contract import Contract, Rule, Spelling, Table
from studio.contract import measures as m
from studio.contract.mappings import text_of
from studio.contract.proposal_mark import is_proposal
from studio.linter.guesses import closest, hint_for
from studio.linter.message_words import shown
from studio.linter.problem import Level, Problem, at_rule

_CODE = "unknown-reference"
_NAMED_IN: dict[Spelling | None, tuple[str, ...]] = {
    Spelling.SLA: ("element",),
    Spelling.RELATIONSHIP: ("from",),
    Spelling.QUALITY: ("arguments", "properties"),
}


def unknown_references(contract: Contract) -> Iterator[Problem]:
    # A proposal lists only the columns that it asks something of.
    if is_proposal(contract.document):
        return
    tables = tuple(table.name for table in contract.tables)
    for rule in contract.rules:
        measure = rule.measure
        if isinstance(measure, m.Unchecked) and rule.spelling is Spelling.SLA:
            yield from _elements(contract, rule, tables)
        elif isinstance(measure, m.KeyMeasure | m.ServiceLevel) and rule.spelling in _NAMED_IN:
            table = contract.table(rule.table)
            absent = [field.column for field in measure.reads if table and field not in table.fields]
            if table and absent and rule.spelling is Spelling.SLA and contract.table(absent[0]) is table:
                message = (
                    f"The element names a table. To be checked it needs a column, as in `{table.name}.created_at`."
                )
                yield at_rule(contract, rule, _CODE, message, "element", level="warning")
            elif table and absent:
                yield from _no_column(contract, rule, table, absent, *_NAMED_IN[rule.spelling])
            elif isinstance(measure, m.Orphans) and rule.spelling is Spelling.RELATIONSHIP:
                yield from _parent(contract, rule, measure, tables)


def _no_column(
    contract: Contract, rule: Rule, table: Table, names: list[str], *keys: str, level: Level = "error"
) -> Iterator[Problem]:
    """Reports the first unknown column, unless the table lists no columns at all."""
    name = next((name for name in names if m.Field(name) not in table.fields and table.column(name) is None), None)
    if name and table.columns:
        hint = hint_for(closest(name, (column.name for column in table.columns)))
        yield at_rule(
            contract, rule, _CODE, f"{shown(table.name)} has no column {shown(name)}.{hint}", *keys, level=level
        )


def _parent(contract: Contract, rule: Rule, measure: m.Orphans, tables: tuple[str, ...]) -> Iterator[Problem]:
    """A parent may be in another contract or only in the database, so one that is not here is at most a warning."""
    home, file = contract.document.path, measure.parent_file
    if file:
        if home and "://" not in file and not (home.parent / file).is_file():
            yield at_rule(
                contract, rule, _CODE, f"There is no file {shown(file)} beside this one.", "to", level="warning"
            )
    elif measure.parent_schema:
        return
    elif parent := contract.table(measure.parent):
        yield from _no_column(contract, rule, parent, list(measure.parent_columns), "to")
    elif (meant := _misspelt_table(contract, rule, measure, tables)) is not None:
        message = f"This contract has no table {shown(measure.parent)}. Did you mean `{meant.name}`?"
        yield at_rule(contract, rule, _CODE, message, "to", level="warning")


def _misspelt_table(contract: Contract, rule: Rule, measure: m.Orphans, tables: tuple[str, ...]) -> Table | None:
    # Tables that differ only by a number are a series.
    if re.search("[0-9]", measure.parent) or len(tables) < 2:
        return None
    guess = closest(measure.parent, tables)
    table = contract.table(guess.word) if guess and guess.sure else None
    if table and table.physical_name != rule.table and all(map(table.column, measure.parent_columns)):
        return table
    return None


def _elements(contract: Contract, rule: Rule, tables: tuple[str, ...]) -> Iterator[Problem]:
    """Checks the `element` of a service level that `verify` skips, so these are only warnings."""
    for element in (text_of(contract.document.get(rule.path), "element") or "").split(","):
        table_name, dot, column = element.strip().partition(".")
        if not dot or not contract.tables:
            continue
        if table := contract.table(table_name):
            yield from _no_column(contract, rule, table, [column.partition(".")[0]], "element", level="warning")
        else:
            hint = hint_for(closest(table_name, tables))
            message = f"This contract has no table {shown(table_name)}.{hint}"
            yield at_rule(contract, rule, _CODE, message, "element", level="warning")
