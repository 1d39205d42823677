"""The benchmark table and its rules, on a throw-away PostgreSQL."""

import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.databases import Database
from tests.support.postgres import HOW_TO_INSTALL, PostgresServer, find_programs

FILES = Path(__file__).with_name("orders_files")


@dataclass
class Bench:
    """A database `bench`, and a folder with the rules in each tool's format, pointing at it."""

    server: PostgresServer
    folder: Path

    @property
    def url(self):
        return self.server.url("bench")

    @property
    def contract(self):
        return self.folder / "orders.odcs.yaml"

    @property
    def soda_contract(self):
        return self.folder / "orders.soda.yml"

    @property
    def soda_source(self):
        return self.folder / "soda-source.yml"

    def run(self, sql):
        return Database("postgres", self.url).run(sql)

    def fill(self, rows):
        """Make the table `orders` afresh."""
        create, vacuum, _ = (FILES / "orders.sql").read_text().replace(":rows", str(int(rows))).rsplit(";", 2)
        self.run(create)
        self.run(vacuum)


@contextmanager
def bench(rows=None):
    """With the table `orders` if `rows` is given."""
    if (programs := find_programs()) is None:
        sys.exit(HOW_TO_INSTALL)
    # Without a write-ahead log the tables fill sooner. Reading them is the same.
    quick_to_fill = "-c wal_level=minimal -c max_wal_senders=0"
    with PostgresServer(programs, settings=quick_to_fill) as server, tempfile.TemporaryDirectory() as folder:
        Database("postgres", server.url()).run("CREATE DATABASE bench")
        for file in FILES.glob("*.y*ml"):
            (Path(folder) / file.name).write_text(file.read_text().replace("55432", str(server.port)))
        made = Bench(server, Path(folder))
        if rows:
            made.fill(rows)
        yield made
