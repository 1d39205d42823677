"""Whatever stands in a file, an import or a splice gives a valid result or a clear error."""

import copy
import random
from contextlib import suppress

import pytest

import studio
from studio.api.conversions import export, import_
from studio.document import Document
from studio.errors import StudioError
from studio.locations import shipped

ORDERS = shipped("sample_db") / "contracts" / "orders.odcs.yaml"
JUNK = [None, 1, -1.5, True, "", "x y", "{{", "${X}", "a'b", [], {}, [None], [[1]], [{"a": 1}], {"name": 1}]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("to", ["dbt", "dbt-source", "soda"])
def test_any_value_in_any_place(tmp_path, to):
    chance, file, orders = random.Random(to), tmp_path / "damaged.yml", studio.load(ORDERS)
    sound, imported = Document(export(orders, to).text).data, 0
    for _ in range(25):
        data = copy.deepcopy(sound)
        for holder, key in chance.sample(list(places(data)), 4):
            holder[key] = copy.deepcopy(chance.choice(JUNK))
        file.write_text(Document.from_data(data).text, encoding="utf-8")
        with suppress(StudioError):
            assert [problem for problem in studio.lint(import_(file).documents) if problem.level == "error"] == []
            imported += 1
            assert Document(export(orders, to, output=file).text).error is None
    assert imported > 15
