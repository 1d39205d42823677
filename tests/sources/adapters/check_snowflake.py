"""Run by `.ci/checks/snowflake`, on fakesnow. Its patch replaces the connector's `connect`, so no client starts."""

import os

import pytest
import sqlglot

from studio.sources import open_source
from studio.sources.adapters.snowflake import SnowflakeSession
from tests.sources.adapters import rows
from tests.sources.adapters.conformance import CASES, Conformance

os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"
URL = "snowflake://test:unused@fake.invalid/db/conformance"


@pytest.fixture(scope="module", autouse=True)
def cursor():
    import fakesnow
    import snowflake.connector

    with fakesnow.patch():
        cursor = snowflake.connector.connect(database="db", schema="conformance").cursor()
        for statement in rows.statements("snowflake"):
            cursor.execute(statement)
        yield cursor


@pytest.fixture(scope="module", autouse=True)
def what_fakesnow_lacks():
    """Unlike Snowflake, it cannot share a connection between threads, and merges result columns of one name."""
    run = SnowflakeSession.run

    def with_distinct_names(session, connection, sql, limit):
        query = sqlglot.parse_one(sql, "snowflake") if sql.startswith("SELECT") else None
        if query and len(set(query.selects)) < len(query.selects):
            query.set("expressions", [each.as_(f"c{index}") for index, each in enumerate(query.selects)])
            sql = query.sql("snowflake")
        return run(session, connection, sql, limit)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SnowflakeSession, "parallelism", 1)
        patch.setattr(SnowflakeSession, "run", with_distinct_names)
        yield


class TestSnowflake(Conformance):
    # fakesnow can neither cancel nor time out.
    test_cancel_stops_the_statement = test_a_timeout_leaves_the_session_working = None

    # Nor does it run FILTER or TRANSFORM on an array inside a VARIANT.
    @pytest.mark.parametrize("name", [name for name in CASES if name not in ("unique items", "each item")])
    def test_value(self, results, name):
        super().test_value(results, name)

    @pytest.fixture(scope="class")
    @classmethod
    def place(cls):
        return URL


def test_names_without_quotes_are_found_in_upper_case(cursor):
    cursor.execute("CREATE SCHEMA sales")
    cursor.execute("CREATE TABLE sales.orders (id int PRIMARY KEY, note varchar(9), total number(8,2))")
    with open_source(URL).session() as session:
        table = session.describe("sales", ["orders"])["ORDERS"]
        assert session.constraints("SALES", ["ORDERS"])["ORDERS"].primary_key == ("ID",)
    assert [(column.type_name, column.type.logical) for column in table.columns] == [
        ("NUMBER(38,0)", "integer"),
        ("VARCHAR(9)", "string"),
        ("NUMBER(8,2)", "number"),
    ]
