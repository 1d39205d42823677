"""Many rules are edited in excerpts, and must come out as they do one by one."""

from dataclasses import replace

import pytest

from studio.contract import Spelling, read_contract
from studio.document import Document
from studio.workspace import rule_edits
from studio.workspace.excerpts import split
from tests.support.contracts import contract

COLUMN = """\
  # About c{0}.
  - name: c{0}
    logicalType: integer
    required: true  # always
    logicalTypeOptions: {{minimum: 0}}
    quality:
    - metric: duplicateValues
      mustBeLessOrEqualTo: 5
      description: |
        Few repeats.

"""
TIED = """\
  - name: parent
    primaryKey: true
    unique: true
    relationships: [{to: b.c0}]
  - {name: seen, logicalType: timestamp, required: true}
"""
COLUMNS = "".join(map(COLUMN.format, range(23)))
TEXT = contract(
    "slaProperties: [{property: latency, value: 1, unit: d, element: a.seen}]\n"
    f"schema:\n- name: a\n  properties:\n{TIED}{COLUMNS}  quality: [{{metric: rowCount, mustBeGreaterThan: 0}}]\n"
    f"- name: flat\n  properties: [{{name: x, required: true}}]\n- properties:\n{COLUMN.format(0)}  name: b\n"
).text


def edited(text):
    start = read_contract(Document(text))
    rules = [rule for rule in start.rules if rule.spelling is not Spelling.DECLARATION]
    assert len(split(start, rules)[0]) == 3
    warned = rule_edits.change_rules(start, (), rules, lambda rule: replace(rule, severity="warning"))
    out = rule_edits.drop_rules(start, (), rules)
    back = rule_edits.keep_rules(read_contract(out.document), out.dropped, [each.rule for each in out.dropped])
    return [(each.document.text, each.done) for each in (warned, out, back)]


@pytest.mark.parametrize("text", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n").rstrip()], ids=["unix", "windows"])
def test_excerpts_give_the_same_bytes_as_the_whole(text, monkeypatch):
    in_excerpts = edited(text)
    monkeypatch.setattr(rule_edits, "_FEW", 10_000)
    assert in_excerpts == edited(text)
