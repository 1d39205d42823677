"""Taking measures straight from a database, with the failing rows beside each count."""

import json

from studio.contract import Rule, read_contract
from studio.document import Document
from studio.sources import open_source
from studio.sources.adapters.postgres.session import PostgresSession
from studio.verification import MeasurementKey, Options
from studio.verification.catalog.tables import find_scopes
from studio.verification.execute.measurer import measure_rules
from studio.verification.sql.bad_rows import select_bad_rows


def document(*tables, **more):
    """A valid contract from data."""
    header = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "test", "version": "1.0.0", "status": "active"}
    return Document(json.dumps({**header, "schema": list(tables), **more}, indent=1, ensure_ascii=False))


def sql_rule(name, query, **threshold):
    return {"id": name, "type": "sql", "query": query, **(threshold or {"mustBe": 0})}


def by_id(report):
    return {result.id: result for result in report.results}


def bad_ids(database, measures, **options):
    """For each measure on table `t`, the sorted `id`s of its failing rows, or its error. The count must agree."""
    contract, settings = read_contract(document({"name": "t"})), Options(**options)
    rules = [Rule("t", measure) for measure in measures]
    found = {}
    with open_source(database.url).session() as session:
        seen = {key: each for batch in measure_rules(session, contract, rules, settings) for key, each in batch.items()}
        scope = find_scopes(session, contract, rules, settings)["t"]
        for measure in measures:
            taken = seen[MeasurementKey("t", measure)]
            if taken.error:
                found[measure] = taken.error
            else:
                found[measure] = sorted(row[0] for row in session.rows(select_bad_rows(measure, scope, ["id"])))
                assert taken.bad_rows == len(found[measure]), measure
    return found


def literal(value):
    if value is None:
        return "NULL"
    return "'" + (json.dumps(value) if isinstance(value, dict | list) else str(value)).replace("'", "''") + "'"


def fill(database, columns, rows, table="t"):
    """A table with an `id` that counts from 0, then these columns."""
    values = ", ".join(f"({', '.join([str(i), *map(literal, row)])})" for i, row in enumerate(rows))
    database.run(
        f"CREATE TABLE {table} (id int, {columns});" + (f"INSERT INTO {table} VALUES {values}" if rows else "")
    )


def before_statement(monkeypatch, part, act):
    """Runs `act` once, just before the first statement that holds `part`."""
    execute, pending = PostgresSession.execute, [act]

    def watched(session, sql, limit):
        if part in sql and pending:
            pending.pop()()
        return execute(session, sql, limit)

    monkeypatch.setattr(PostgresSession, "execute", watched)
