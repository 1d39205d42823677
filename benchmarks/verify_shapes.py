"""Tables of other shapes than the orders, each with the same rules in ODCS and in Soda's format."""

from dataclasses import dataclass, field


@dataclass
class Shape:
    """Each table's columns are (name, SQL type, SQL of row `i`, rules). A rule is `required`, `unique` or an option."""

    title: str
    tables: dict
    rows: int
    queries: list = field(default_factory=list)  # on the first table; each must give 0


def wide(scale):
    def column(number):
        if number % 3:
            return f"n{number}", "integer", f"(i * {number}) % 1000", {"required": True, "minimum": int(number == 7)}
        return f"s{number}", "text", f"'v' || (i + {number}) % 50", {"required": True, "maxLength": 3}

    return Shape("300 columns", {"wide": [column(number) for number in range(300)]}, int(50_000 * scale))


def many_tables(scale):
    def columns(number):
        return [
            ("id", "integer", f"least(i, {499 if number == 7 else 500})", {"required": True, "unique": True}),
            ("code", "text", "'C' || i % 100", {"required": True, "pattern": "^C[0-9]+$"}),
            ("amount", "integer", "i % 70", {"minimum": 0, "maximum": 100}),
        ]

    count = int(200 * scale)
    return Shape(f"{count} small tables", {f"small_{number}": columns(number) for number in range(count)}, 500)


def long_text(scale):
    body = "'https://example.org/' || repeat(md5(i::text), 12) || CASE WHEN i = 7 THEN ' ' ELSE '' END"
    rules = {"required": True, "unique": True, "maxLength": 500, "pattern": "^https://[a-z0-9./]+$"}
    return Shape("long unique text", {"pages": [("address", "text", body, rules)]}, int(300_000 * scale))


def many_queries(scale):
    columns = [(name, "integer", f"(i * {step}) % 1000", {}) for name, step in (("a", 7), ("b", 13), ("c", 31))]
    queries = [f"SELECT COUNT(*) FROM events WHERE a + b > {1900 + 2 * n} AND c < {n}" for n in range(70)]
    queries += [f"SELECT CASE WHEN MAX(a) > {1000 + n} THEN 1 ELSE 0 END FROM events" for n in range(20)]
    queries += [
        f"SELECT COUNT(*) FROM (SELECT a FROM events WHERE b = {n} GROUP BY a) x WHERE a = 7" for n in range(10, 20)
    ]
    return Shape("100 SQL rules", {"events": columns}, int(300_000 * scale), queries)


SHAPES = {"wide": wide, "tables": many_tables, "text": long_text, "queries": many_queries}


def create(shape):
    for name, columns in shape.tables.items():
        values = ", ".join(f"CAST({sql} AS {type_name}) AS {column}" for column, type_name, sql, _ in columns)
        yield f"CREATE TABLE {name} AS SELECT {values} FROM generate_series(1, {shape.rows}) AS i"


def odcs(shape, header):
    def column(name, type_name, _, rules):
        flags = {key: value for key, value in rules.items() if key in ("required", "unique")}
        options = {key: value for key, value in rules.items() if key not in flags}
        types = {"logicalType": "string" if type_name == "text" else "integer", "physicalType": type_name}
        return {"name": name, **types, **flags, **({"logicalTypeOptions": options} if options else {})}

    tables = [{"name": name, "properties": [column(*each) for each in own]} for name, own in shape.tables.items()]
    if shape.queries:
        tables[0]["quality"] = [
            {"id": f"q{n}", "description": f"q{n}", "type": "sql", "query": query, "mustBe": 0}
            for n, query in enumerate(shape.queries)
        ]
    return {**header, "schema": tables}


def soda(shape):
    """One contract for each table."""

    def check(rule, value):
        if rule in ("required", "unique"):
            return {"missing" if rule == "required" else "duplicate": None}
        if rule == "pattern":
            return {"invalid": {"qualifier": rule, "valid_format": {"name": rule, "regex": value}}}
        key = {"minimum": "valid_min", "maximum": "valid_max", "maxLength": "valid_max_length"}[rule]
        return {"invalid": {"qualifier": rule, key: value}}

    queries = [
        {"metric": {"name": f"q{n}", "qualifier": f"q{n}", "query": query, "threshold": {"must_be": 0}}}
        for n, query in enumerate(shape.queries)
    ]
    for table, columns in shape.tables.items():
        listed = [
            {
                "name": name,
                "data_type": type_name,
                **({"checks": [check(*rule) for rule in rules.items()]} if rules else {}),
            }
            for name, type_name, _, rules in columns
        ]
        yield (
            table,
            {"dataset": f"bench/bench/public/{table}", "checks": [{"schema": None}, *queries], "columns": listed},
        )
