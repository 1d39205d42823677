"""`--where` narrows the rows that a SQL rule is about, and keeps whole what they are looked up in."""

import studio
from tests.support.measuring import by_id, document, sql_rule

# On day 2, row 3 has its parent on day 1 and row 4 has none. Row 2, on day 1, has none either.
TABLES = """
    CREATE TABLE t (id int, parent int, day int); INSERT INTO t VALUES (1, 1, 1), (2, 8, 1), (3, 1, 2), (4, 9, 2);
    CREATE TABLE other (id int); INSERT INTO other VALUES (1), (3), (7)"""
ONE_ORPHAN = [
    "WITH p AS (SELECT id FROM {object}) SELECT COUNT(*) FROM {object} WHERE parent NOT IN (SELECT id FROM p)",
    "WITH p AS (SELECT * FROM t) SELECT COUNT(*) FROM p WHERE p.parent NOT IN (SELECT id FROM p)",
    "WITH p AS (SELECT * FROM t), q AS (SELECT * FROM p) SELECT COUNT(*) FROM q c LEFT JOIN q ON q.id = c.parent"
    " WHERE q.id IS NULL",
    "WITH p(a, b) AS (SELECT id, parent FROM t) SELECT COUNT(*) FROM p c WHERE NOT EXISTS"
    " (SELECT 1 FROM p WHERE p.a = c.b)",
    "SELECT COUNT(*) FROM other LEFT JOIN {object} o ON o.id = other.id WHERE o.id IS NULL",
    "SELECT COUNT(*) FROM {object} o RIGHT JOIN other ON o.id = other.id WHERE o.id IS NULL",
    "SELECT COUNT(*) FROM other FULL JOIN t ON t.id = other.id WHERE t.id IS NULL",
    "SELECT COUNT(*) FROM other LEFT JOIN (SELECT id FROM t GROUP BY id) o USING (id) WHERE o.id IS NULL",
    "SELECT COUNT(*) FROM (other LEFT JOIN t ON t.id = other.id) WHERE t.id IS NULL",
    "SELECT COUNT(*) FROM t p RIGHT JOIN t c ON p.id = c.parent WHERE p.id IS NULL",
    "SELECT COUNT(*) FROM (SELECT * FROM t) c LEFT JOIN t p ON p.id = c.parent WHERE p.id IS NULL",
    "SELECT COUNT(*) FROM (SELECT parent FROM t EXCEPT SELECT id FROM t) x",
    "SELECT COUNT(*) FROM (SELECT id FROM other EXCEPT (SELECT id FROM t UNION SELECT 0)) x",
    "SELECT COUNT(*) FROM (SELECT parent IN (SELECT id FROM t) AS found FROM t) x WHERE NOT found",
    "SELECT COUNT(*) - COUNT(p) FROM (SELECT (SELECT id FROM t WHERE id = c.parent) AS p FROM t c) x",
    "SELECT COUNT(*) FROM (SELECT parent FROM t GROUP BY parent HAVING parent NOT IN (SELECT id FROM t)) x",
    "SELECT COUNT(*) FILTER (WHERE parent NOT IN (SELECT id FROM t)) + 0 FROM t",
]
OTHERS = {
    "SELECT COUNT(*) FROM (SELECT parent FROM t INTERSECT SELECT id FROM t) x": 1,
    "SELECT COUNT(*) FROM (SELECT id FROM t UNION ALL SELECT id FROM t) x": 4,
    "SELECT COUNT(*) FROM (SELECT * FROM t) c, t p WHERE p.id = c.parent": 1,
    "SELECT COUNT(*) FROM other JOIN t c ON c.id = other.id JOIN t p ON p.id = c.parent": 1,
    "SELECT COUNT(*) FROM (SELECT AVG(id) AS mean FROM t) s, t WHERE id > mean": 2,
    "SELECT 100 * COUNT(*) / (SELECT COUNT(*) FROM t) FROM t WHERE parent = 9": 50,
    "WITH a AS (SELECT COUNT(*) n FROM t WHERE parent = 9), b AS (SELECT COUNT(*) n FROM t)"
    " SELECT 100 * a.n / b.n FROM a, b": 50,
    "SELECT CASE WHEN EXISTS (SELECT 1 FROM t WHERE parent = 8) THEN 1 ELSE 0 END": 0,
    "WITH RECURSIVE up AS (SELECT id, parent FROM t UNION SELECT t.id, t.parent FROM t JOIN up ON t.id = up.parent)"
    " SELECT SUM(up.id) FROM up": 8,
}


def test_the_side_that_is_looked_up_stays_whole(db):
    db.run(TABLES)
    expected = dict.fromkeys(ONE_ORPHAN, 1) | OTHERS
    rules = [sql_rule(f"q{number}", query) for number, query in enumerate(expected)]
    seen = by_id(studio.verify(document({"name": "t", "quality": rules}), db.url, where="day = 2"))
    results = {rule["query"]: seen[rule["id"]] for rule in rules}
    assert {query: each.message for query, each in results.items() if each.value != expected[query]} == {}
