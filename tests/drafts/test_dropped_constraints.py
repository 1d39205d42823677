"""An update tells of constraints that the database has lost, and gives up a promise only when asked."""

from pathlib import Path

import pytest

import studio
from studio.cli.commands import draft as command


@pytest.fixture
def loosened(postgres, cli):
    postgres.run("""
        CREATE TABLE shops (id int PRIMARY KEY); INSERT INTO shops VALUES (1);
        CREATE TABLE orders (id int PRIMARY KEY, code text UNIQUE, shop int REFERENCES shops, fee int NOT NULL);
        INSERT INTO orders VALUES (1, 'a', 1, 1)""")
    cli("draft", "--db", postgres.url, "--no-profile", "-o", "c.yaml")
    assert "enforce" not in cli("draft", "--update", "c.yaml", "--db", postgres.url).stderr
    postgres.run("""
        ALTER TABLE orders DROP CONSTRAINT orders_pkey, DROP CONSTRAINT orders_code_key,
            DROP CONSTRAINT orders_shop_fkey, ALTER fee DROP NOT NULL""")
    return postgres


@pytest.mark.parametrize("option", ["--yes", "--no-profile"])
def test_each_dropped_constraint_is_named(loosened, cli, option):
    said = cli("draft", "--update", "c.yaml", "--db", loosened.url, option).stderr
    lost = "orders.id primary key; orders.code unique; orders.shop exists in shops.id; orders.fee never null"
    assert f"No constraint in the database enforces: {lost}." in said


def test_a_rule_that_rows_break_goes_only_when_someone_agrees(loosened, cli, monkeypatch):
    loosened.run("INSERT INTO orders VALUES (1, 'b', 9, NULL)")
    before, update = Path("c.yaml").read_text(), ("draft", "--update", "c.yaml", "--db", loosened.url)
    said = cli(*update, "--yes").stderr
    assert "kept    rule on orders.fee: the table does not enforce `never null`, and it fails on 1 row" in said
    monkeypatch.setattr(command, "_can_ask", lambda: True)
    cli(*update, input="\n" * 3)
    assert Path("c.yaml").read_text() == before
    cli(*update, input="y\n" * 3)
    assert studio.verify("c.yaml", loosened.url).ok
    assert "unique: true" in Path("c.yaml").read_text()
