from studio.sources import Constraints, ForeignKey, open_source


def test_domains_partitions_and_types_in_other_schemas(postgres):
    postgres.run("""
        CREATE SCHEMA kinds; CREATE TYPE kinds.mood AS ENUM ('calm', 'cross');
        CREATE DOMAIN short AS varchar(5) NOT NULL CHECK (VALUE <> 'VALUE');
        CREATE DOMAIN code AS short CHECK (length(VALUE) > 1);
        CREATE TABLE parent (id int PRIMARY KEY) PARTITION BY HASH (id);
        CREATE TABLE even PARTITION OF parent FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE odd PARTITION OF parent FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO parent SELECT generate_series(1, 100); ANALYZE even, odd;
        CREATE TABLE child ("The Code" code, mood kinds.mood, parent int UNIQUE REFERENCES parent);
        CREATE TABLE bare ()""")
    with open_source(postgres.url).session() as session:
        tables = session.describe("PUBLIC", ["Parent", "child", "bare"])
        declared = session.constraints("public", ["child", "bare"])
    code, mood, _ = tables["child"].columns
    assert (code.type_name, code.type.name, code.type.parameters, code.nullable) == ("code", "varchar", (5,), False)
    assert (mood.type.name, mood.labels) == ("enum", ("calm", "cross"))
    assert (tables["parent"].entry.estimated_rows, tables["bare"].columns) == (100, ())
    checks = ('length("The Code"::text) > 1', "\"The Code\"::text <> 'VALUE'::text")
    child = Constraints((), (("parent",),), (ForeignKey(("parent",), "parent", ("id",)),), checks)
    assert declared == {"child": child, "bare": Constraints()}
