from tests.drafts.drafted import drafted, series


def test_keys_comments_and_checks_become_native_rules(db):
    db.run("""
        CREATE TABLE sizes (qty numeric(6, 2) PRIMARY KEY);
        CREATE TABLE slots (shop int, day int, PRIMARY KEY (day, shop));
        CREATE TABLE lines (
            qty numeric(6, 2) CHECK (qty > 0) REFERENCES sizes (qty),
            shop int NOT NULL CHECK (shop IS NOT NULL), day int CHECK (day BETWEEN -7 AND 7 AND day >= -9),
            size varchar(3) CHECK (size IN ('S', 'M', 'L')), code text CHECK (length(code) = 4 AND code ~ '^[A-Z]+$'),
            packs int CHECK (packs % 6 = 0), low int, high int, since date CHECK (since >= DATE '2020-01-01'),
            CHECK (low <= high OR high IS NULL), UNIQUE (low, high),
            FOREIGN KEY (day, shop) REFERENCES slots (day, shop));
        COMMENT ON COLUMN lines.qty IS 'How many.'""")
    found = drafted(db.url)
    qty = found.column("qty")
    assert (qty["logicalType"], qty["description"]) == ("number", "How many.")
    assert qty["logicalTypeOptions"] == {"exclusiveMinimum": 0}
    assert qty["relationships"] == [{"to": "sizes.qty"}]
    assert found.column("day")["logicalTypeOptions"] == {"minimum": -7, "maximum": 7}
    assert found.column("packs")["logicalTypeOptions"] == {"multipleOf": 6}
    assert found.column("since")["logicalTypeOptions"] == {"minimum": "2020-01-01"}
    assert found.rules("code") >= {"length ≥ 4", "length ≤ 4"}
    assert "validValues: [S, M, L]" in found.text
    assert found.rules("size") == {"one of L, M, S"}
    assert found.rules("low, high") == {"unique"}
    assert found.rules("day, shop") == {"primary key", "exists in slots.(day, shop)"}
    assert "customProperties" not in found.text
    [check] = [each for each in found.draft.document.data["schema"][0]["quality"] if each.get("type") == "sql"]
    assert (check["id"], check["dimension"], check["mustBe"]) == ("lines_low_high_check", "consistency", 0)


def test_a_list_from_the_data_replaces_the_declared_length(postgres):
    postgres.run(f"CREATE TABLE t AS SELECT CAST(i % 2 = 0 AS varchar(5)) AS answer FROM {series(60)}")
    assert drafted(postgres.url).rules("answer") == {"never null", "one of false, true"}


def test_what_only_postgres_declares(postgres):
    postgres.run("""
        CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
        CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
        CREATE TABLE visits (id int, mood mood, rooms positive, code varchar(8), live boolean, tags text[], ref uuid,
                             seen timestamp(3), n int8, "unit price" int, "a:b" int) PARTITION BY RANGE (id);
        CREATE TABLE visits_1 PARTITION OF visits FOR VALUES FROM (0) TO (10);
        CREATE UNIQUE INDEX ON visits (id, code) WHERE live;
        CREATE TABLE waived (amount int);
        INSERT INTO waived VALUES (-1), (2);
        ALTER TABLE waived ADD CHECK (amount >= 0) NOT VALID""")
    found = drafted(postgres.url)
    assert [table["name"] for table in found.draft.document.data["schema"]] == ["visits", "waived"]
    assert "validValues: [sad, fine, glad]" in found.text
    assert found.rules("rooms") == {"never null", "> 0"}
    assert found.rules("code") == {"length ≤ 8"}
    assert "unique" not in found.text
    assert found.column("tags")["items"] == {"logicalType": "string"}
    assert found.findings == ["waived.amount: 1 of 2 values breaks what the database declares."]
