import os
import shutil
import uuid
from pathlib import Path
from textwrap import dedent, indent

import pytest
from click.testing import CliRunner

import studio
from studio.cli import studio as studio_command
from studio.demo.database import build_duckdb, build_postgres
from studio.locations import shipped
from studio.sources import open_source
from tests.support.contracts import contract
from tests.support.databases import Database
from tests.support.git import new_repo
from tests.support.postgres import HOW_TO_INSTALL, PostgresServer, find_programs

pytest.register_assert_rewrite("tests.sources.adapters.conformance")


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("STUDIO_HOME", str(tmp_path_factory.mktemp("home")))
    for name in ("STUDIO_DB", "NO_COLOR", "PGPASSWORD", "PGHOST", "PGSERVICE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def postgres_programs():
    programs = find_programs()
    if programs is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(HOW_TO_INSTALL)
    return programs


@pytest.fixture(scope="session")
def postgres_server(postgres_programs):
    with PostgresServer(postgres_programs) as server:
        yield server


def _new_postgres_database(server):
    name = f"test_{uuid.uuid4().hex[:10]}"
    Database("postgres", server.url()).run(f"CREATE DATABASE {name}")
    return Database("postgres", server.url(name))


@pytest.fixture
def postgres(postgres_server):
    database = _new_postgres_database(postgres_server)
    yield database
    Database("postgres", postgres_server.url()).run(f"DROP DATABASE {database.url.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture
def reader(postgres, postgres_server):
    """A role with no privileges yet, and its URL for the `postgres` database."""
    role = f"reader_{uuid.uuid4().hex[:8]}"
    postgres.run(f"CREATE ROLE {role} LOGIN")
    return role, postgres_server.url(postgres.url.rpartition("/")[2], role)


@pytest.fixture
def duck(tmp_path):
    database = Database("duckdb", str(tmp_path / "test.duckdb"))
    database.run("SELECT 1")
    return database


@pytest.fixture(params=["duck", "postgres"])
def db(request):
    """An empty database, on each engine."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def dairy_duck(tmp_path_factory):
    path = tmp_path_factory.mktemp("dairy") / "dairy.duckdb"
    build_duckdb(path)
    return Database("duckdb", str(path))


@pytest.fixture(scope="session")
def dairy_postgres(postgres_server):
    database = _new_postgres_database(postgres_server)
    build_postgres(open_source(database.url))
    database.run(f"ALTER DATABASE {database.url.rpartition('/')[2]} SET search_path = dairy")
    return database


@pytest.fixture(params=["dairy_duck", "dairy_postgres"])
def dairy(request):
    """The sample database, on each engine. Shared, so do not change it."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def public_data():
    """Other people's contracts and databases, which are not part of the project."""
    if not os.environ.get("STUDIO_TEST_DATA"):
        pytest.skip("Set STUDIO_TEST_DATA to the folder of public test data.")
    return Path(os.environ["STUDIO_TEST_DATA"])


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs `studio` with arguments, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, **more: CliRunner().invoke(
        studio_command, list(map(str, arguments)), catch_exceptions=False, **more
    )


@pytest.fixture
def demo(tmp_path, dairy_duck):
    """A folder with the sample contracts and the DuckDB file that they name."""
    folder = shutil.copytree(shipped("sample_db") / "contracts", tmp_path / "demo")
    shutil.copy(dairy_duck.url, folder / "dairy.duckdb")
    return folder


@pytest.fixture
def repo(tmp_path, monkeypatch):
    return new_repo(tmp_path, monkeypatch)


@pytest.fixture
def check(db):
    """Verifies the body of table `t` on each engine."""

    def run(body, version="v3.1.0", head="", **options):
        table = "schema:\n  - name: t\n" + indent(dedent(body).lstrip("\n"), "    ")
        return studio.verify(contract(dedent(head).lstrip("\n") + table, version), db.url, **options)

    return run
