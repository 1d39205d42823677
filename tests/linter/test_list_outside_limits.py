import pytest

import studio
from tests.support.contracts import contract


def problems(logical, options, values, more="mustBe: 0"):
    listed = f"{{metric: invalidValues, arguments: {{validValues: [{values}]}}, {more}}}"
    column = f"{{name: c, logicalType: {logical}, logicalTypeOptions: {{{options}}}, quality: [{listed}]}}"
    return [(each.level, each.code) for each in studio.lint(contract(f"schema: [{{name: t, properties: [{column}]}}]"))]


@pytest.mark.parametrize(
    ("logical", "options", "outside", "inside"),
    [
        ("integer", "minimum: 10", "1, 2", "10"),
        ("integer", "exclusiveMaximum: 1", "1, '2'", "0"),
        ("number", "minimum: 1, maximum: 2", "0.5, 3", "1.5"),
        ("date", "minimum: '2020-01-01'", "'2019-12-31'", "'2020-01-01'"),
        ("string", "maxLength: 2", "abc, defg", "éa"),
        ("string", "minLength: 9", "abc", "'${X}'"),
    ],
)
def test_a_list_wholly_outside_its_limits(logical, options, outside, inside):
    assert problems(logical, options, outside) == [("error", "contradiction")]
    assert problems(logical, options, outside, "mustBe: 0, severity: warning") == [("warning", "contradiction")]
    assert problems(logical, options, outside, "mustBeLessThan: 9") == []
    assert problems(logical, options, f"{outside}, {inside}") == []
