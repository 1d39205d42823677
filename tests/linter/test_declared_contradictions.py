"""A new kind of rule that declares `contradicts` is linted with no change to the linter."""

from dataclasses import dataclass, replace

import pytest

from studio.contract import Threshold, read_contract
from studio.contract.measures import MultipleOf, ValueMeasure
from studio.linter.run import lint_contract
from tests.support.contracts import contract

TEXT = """
schema:
  - name: t
    properties:
      - name: c
        logicalType: integer
        logicalTypeOptions: {multipleOf: 2}
        quality:
          - {metric: nullValues, mustBe: 0}
"""


@dataclass(frozen=True)
class Odd(ValueMeasure):
    promise = "odd"

    def contradicts(self, other):
        return isinstance(other, MultipleOf) and other.step % 2 == 0


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(
    ("step", "changes", "levels"),
    [
        (2, {}, ["error"]),
        (2, {"severity": "warning"}, ["warning"]),
        (2, {"threshold": Threshold("mustBeLessThan", 9)}, []),
        (3, {}, []),
    ],
)
def test_a_declared_contradiction_is_one_problem(order, step, changes, levels):
    read = read_contract(contract(TEXT.replace("multipleOf: 2", f"multipleOf: {step}")))
    rules = [replace(r, measure=Odd(r.measure.field), **changes) if "quality" in r.path else r for r in read.rules]
    problems = lint_contract(replace(read, rules=tuple(order(rules))))
    assert [(each.level, each.code) for each in problems] == [(level, "contradiction") for level in levels]
