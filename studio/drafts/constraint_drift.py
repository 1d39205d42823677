"""Finds the keys and required columns of a contract that no database constraint enforces."""

from collections.abc import Iterable, Iterator

from studio.contract import Contract, Rule, Spelling, Table, read_contract
from studio.contract import measures as m
from studio.contract.write.add_drop import drop_rule
from studio.document import Document
from studio.sources import TableInfo

_SPELLINGS = (Spelling.REQUIRED, Spelling.UNIQUE, Spelling.PRIMARY_KEY, Spelling.RELATIONSHIP)


def unenforced_rules(
    contract: Contract, table: Table, actual: TableInfo, declared: Iterable[m.Measure]
) -> Iterator[Rule]:
    """Those on columns that the table still has."""
    constraints = [(each.kind, set(each.reads)) for each in declared]
    for rule in contract.rules:
        if rule.table != table.physical_name or rule.spelling not in _SPELLINGS or not rule.measure.counts_rows:
            continue
        columns = [None if field.steps else actual.column(field.column) for field in rule.measure.reads]
        fields = {m.Field(column.name) for column in columns if column}
        # A narrower key implies a wider one.
        if all(columns) and not any(kind == rule.measure.kind and on <= fields for kind, on in constraints):
            yield rule


def without_rule(rule: Rule, contract: Contract) -> Document:
    """A primary key goes with the `required` that it implies."""
    while held := next((each for each in contract.rules if each == rule and each.spelling in _SPELLINGS), None):
        contract = read_contract(drop_rule(contract, held))
    return contract.document
