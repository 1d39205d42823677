from textwrap import dedent, indent

import pytest

import studio
from tests.support.contracts import contract


@pytest.fixture
def check(db):
    """Verifies the body of table `t` on each engine."""

    def run(body, version="v3.1.0", head="", **options):
        table = "schema:\n  - name: t\n" + indent(dedent(body).lstrip("\n"), "    ")
        return studio.verify(contract(dedent(head).lstrip("\n") + table, version), db.url, **options)

    return run
