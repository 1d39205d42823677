"""Empty databases that a test fills with its own SQL."""

from contextlib import closing
from dataclasses import dataclass


@dataclass
class Database:
    engine: str
    url: str

    def run(self, sql):
        """Run statements, and return the rows of the last."""
        if self.engine == "duckdb":
            import duckdb

            with duckdb.connect(self.url) as connection:
                return connection.execute(sql).fetchall()
        import psycopg2

        with closing(psycopg2.connect(self.url)) as connection:
            connection.autocommit = True
            with connection.cursor() as cursor:
                cursor.execute(sql)
                return cursor.fetchall() if cursor.description else []
