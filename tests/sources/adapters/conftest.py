import pytest


@pytest.fixture(autouse=True)
def no_logins_of_this_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("MYSQL_USER", "MYSQL_PWD", "TRINO_USER", "TRINO_PASSWORD", "TRINO_ACCESS_TOKEN", "SQLCMDPASSWORD"):
        monkeypatch.delenv(name, raising=False)
