"""The engines that need no more than the README's test command does. `.ci/checks` runs the others."""

import pytest

from tests.sources.adapters import rows
from tests.sources.adapters.conformance import Conformance
from tests.support.databases import Database


@pytest.fixture(scope="class")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("rows")


class TestPostgres(Conformance):
    @pytest.fixture(scope="class")
    @classmethod
    def place(cls, postgres_server):
        Database("postgres", postgres_server.url()).run("CREATE DATABASE conformance")
        Database("postgres", postgres_server.url("conformance")).run(";".join(rows.statements("postgres")))
        return postgres_server.url("conformance")


class TestDuckDb(Conformance):
    orphan_towns = ("Geneve", "Lyon ")

    @pytest.fixture(scope="class")
    @classmethod
    def place(cls, folder):
        return rows.write_duckdb(folder / "rows.db")


class TestSqlite(Conformance):
    unwritten = ("median",)
    orphan_towns = ("Geneve", "Lyon ")

    @pytest.fixture(scope="class")
    @classmethod
    def place(cls, folder):
        return "sqlite:///" + rows.write_sqlite(folder / "rows.db")


class TestParquet(Conformance):
    @pytest.fixture(scope="class")
    @classmethod
    def place(cls, folder):
        return rows.write_parquet(folder)


class TestCsv(Conformance):
    @pytest.fixture(scope="class")
    @classmethod
    def place(cls, folder):
        return rows.write_csv(folder)
