"""Every kind of rule is in each back end, so a new kind cannot be forgotten by one."""

import pytest

import studio
from studio.contract import measures as m
from studio.contract import read_contract
from studio.document import Document
from studio.formats.exports.targets import TARGETS
from studio.formats.records.shape import CONSTRAINTS
from studio.verification.sql.value_tests import VALUE_TESTS
from tests.formats.samples import EVERY_RULE

VALUE_KINDS = {kind for kind in m.KINDS.values() if issubclass(kind, m.ValueMeasure)}


@pytest.mark.parametrize("table", [VALUE_TESTS, CONSTRAINTS], ids=["sql", "records"])
def test_a_back_end_has_every_kind_of_value_rule(table):
    assert VALUE_KINDS - set(table) == set()


@pytest.mark.parametrize("to", sorted(set(TARGETS) - {"grants", "markdown", "html"}))
def test_an_export_accounts_for_every_rule(to):
    document = Document.load(EVERY_RULE)
    contract = read_contract(document)
    accounted = {entry.line for entry in studio.export(document, to).entries}
    assert {contract.line(rule) for rule in contract.rules} <= accounted
