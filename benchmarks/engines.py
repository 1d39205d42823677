"""Draft and verify on every tested engine, small and large, with the same rows and the same verdicts.

MariaDB needs Debian's `mariadb-server`, and Trino `.ci/install-trino`. An engine that is not installed is left out.
"""

import argparse
import csv
import json
import sqlite3
from contextlib import closing, contextmanager, nullcontext

import duckdb

from benchmarks.files import write_files
from benchmarks.harness import STUDIO, process, report, side_by_side
from benchmarks.orders import bench
from tests.support import mariadb, trino

COLUMNS = {
    "order_id": "bigint",
    "order_ref": "varchar(36)",
    "customer_id": "integer",
    "email": "varchar(60)",
    "status": "varchar(10)",
    "currency": "varchar(3)",
    "country": "varchar(2)",
    "sku": "varchar(9)",
    "quantity": "integer",
    "amount": "decimal(12,2)",
    "coupon": "varchar(10)",
    "created_at": "timestamp",
}
CREATE = f"CREATE TABLE orders ({', '.join(f'{name} {type_}' for name, type_ in COLUMNS.items())})"
# Trino is sent no rows: it makes them, by the formulas of orders_files/orders.sql.
IN_TRINO = """
    CREATE TABLE memory.bench_{rows}.orders AS
    SELECT i AS order_id, CAST(CAST(MD5(TO_UTF8(CAST(i AS varchar))) AS uuid) AS varchar) AS order_ref,
           CAST(IF(i % 997 = 0, NULL, 1 + i * 7919 % 50000) AS integer) AS customer_id,
           IF(i % 5003 = 0, 'not an address', FORMAT('user%s@example.org', i * 7919 % 50000)) AS email,
           IF(i % 10007 = 0, 'lost', ARRAY['pending', 'paid', 'shipped', 'refunded'][1 + i % 4]) AS status,
           ARRAY['EUR', 'USD', 'GBP'][1 + i % 3] AS currency,
           ARRAY['FR', 'DE', 'BR', 'US', 'GB', 'ES', 'IT'][1 + i % 7] AS country,
           FORMAT('SKU-%05d', i * 31 % 5000) AS sku, CAST(1 + i % 9 AS integer) AS quantity,
           CAST(IF(i % 20011 = 0, -1, 1) * (1 + i * 104729 % 99999) * 0.01 AS decimal(12, 2)) AS amount,
           IF(i % 10 < 7, NULL, IF(i % 101 = 0, 'N/A', FORMAT('PROMO%s', i % 40))) AS coupon,
           DATE_ADD('second', 7776000 * (i - {rows}) / {rows}, DATE_TRUNC('hour', NOW())) AS created_at
    FROM (SELECT a * 1000 + b AS i FROM UNNEST(SEQUENCE(0, {rows} / 1000)) AS x(a), UNNEST(SEQUENCE(1, 1000)) AS y(b))
    WHERE i <= {rows}"""


def file_places(table, rows):
    """Exports PostgreSQL's table, and loads the engines that need no server from that."""
    list(write_files(table))
    text, parquet = table.folder / "orders.csv", table.folder / "orders.parquet"
    duck, lite = table.folder / f"{rows}.duckdb", table.folder / f"{rows}.sqlite"
    with duckdb.connect(duck) as connection:
        connection.execute(f"CREATE TABLE orders AS FROM '{parquet}'")
    with closing(sqlite3.connect(lite)) as connection, connection, text.open(newline="") as stream:
        connection.execute(CREATE)
        records = csv.reader(stream)
        next(records)
        # SQLite reads an offset only with its minutes.
        values = ([cell or None for cell in (*record[:-1], record[-1] + ":00")] for record in records)
        connection.executemany(f"INSERT INTO orders VALUES ({', '.join('?' * len(COLUMNS))})", values)
    return {"postgres": table.url, "duckdb": duck, "parquet": parquet, "csv": text, "sqlite": lite}


def in_mariadb(server, table, rows):
    server.run(f"CREATE DATABASE bench_{rows}")
    load = f"""LOAD DATA LOCAL INFILE '{table.folder}/orders.csv' INTO TABLE orders FIELDS TERMINATED BY ','
        IGNORE 1 LINES ({", ".join(f"@{name}" for name in COLUMNS)})
        SET {", ".join(f"{name} = NULLIF(@{name}, '')" for name in COLUMNS)}"""
    server.run(CREATE, load, "ANALYZE TABLE orders", database=f"bench_{rows}")
    return server.url(f"bench_{rows}")


def in_trino(server, rows):
    server.run(f"CREATE SCHEMA memory.bench_{rows}", IN_TRINO.format(rows=rows))
    return server.url(f"memory/bench_{rows}")


@contextmanager
def servers(wanted):
    has_mariadb, has_trino = (
        "mariadb" in wanted and mariadb.find_program("mariadbd"),
        "trino" in wanted and trino.HOME.exists(),
    )
    with (
        mariadb.MariaDbServer() if has_mariadb else nullcontext() as maria,
        trino.TrinoServer(quick_start=False) if has_trino else nullcontext() as cluster,
    ):
        yield maria, cluster


def measure(contract, places, rows, rounds):
    verdicts = {}

    def verify(name):
        done = process(*STUDIO, "verify", contract, "--db", places[name], "--format", "json")
        results = json.loads(done.output)["results"]
        verdicts[name] = {(r["column"], r["value"]) for r in results if r["outcome"] != "pass"}

    def draft(name):
        done = process(*STUDIO, "draft", "orders", "--db", places[name])
        assert done.status == 0, done.output

    for job in (verify, draft):
        medians = side_by_side({name: lambda job=job, name=name: job(name) for name in places}, rounds)
        report(f"{job.__name__.title()} {rows:,} rows, whole process", medians, ours="postgres")
    assert all(found == verdicts["postgres"] for found in verdicts.values()), verdicts


def main():
    engines = ["duckdb", "parquet", "csv", "sqlite", "mariadb", "trino"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 500_000], help="default: %(default)s")
    parser.add_argument("--engines", nargs="+", choices=engines, default=engines, help="to set beside PostgreSQL")
    parser.add_argument("--rounds", type=int, default=1, help="after one to warm up; default: %(default)s")
    arguments = parser.parse_args()
    with bench() as table, servers(arguments.engines) as (maria, cluster):
        for rows in arguments.rows:
            table.fill(rows)
            places = {
                name: place
                for name, place in file_places(table, rows).items()
                if name in ("postgres", *arguments.engines)
            }
            places |= {"mariadb": in_mariadb(maria, table, rows)} if maria else {}
            places |= {"trino": in_trino(cluster, rows)} if cluster else {}
            measure(table.contract, places, rows, arguments.rounds)


if __name__ == "__main__":
    main()
