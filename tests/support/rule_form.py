"""Rules as the form makes them, without the app."""

from dataclasses import replace

from studio.contract import Rule, labels, read_contract
from studio.contract import measures as m
from studio.contract.write.add_drop import add_rule
from studio.workspace.rule_form import KINDS, Fields, TypedScope, rule_of


def typed_rule(contract, kind, column=None, *settings, threshold=None, **scope):
    """On the contract's first table. `scope` has `where`, `each`, `fewest_rows`, `over` and `time_column`."""
    table, offered = contract.tables[0], KINDS[kind]
    settings = (*settings, *[""] * len(offered.settings))[: len(offered.settings)]
    limit = threshold or labels.limit(offered.threshold, offered.unit)
    fields = Fields(kind, column and table.column(column), settings, limit, False, "", TypedScope(**scope))
    return rule_of(fields, Rule(table.physical_name, m.RowCount()), contract, table, is_new=True)


def with_rules(contract, rules):
    """`rules` are by id."""
    for id_, rule in rules.items():
        contract = read_contract(add_rule(contract, replace(rule, id=id_)))
    return contract
