"""Run by Soda's own Python. For each line of input it verifies a batch, and prints how many checks failed.

A line has a contract, a file of records, and whether to load them into DuckDB afresh, with tabs between.
"""

import logging
import sys

import duckdb
from soda_core.contracts import verify_contract_locally
from soda_duckdb import DuckDBDataSource

logging.disable(logging.CRITICAL)
answers, sys.stdout = sys.stdout, sys.stderr
connection = duckdb.connect()
for line in sys.stdin:
    contract, records, load = line.rstrip("\n").split("\t")
    if load == "True":
        connection.execute("CREATE OR REPLACE TABLE orders AS FROM read_json(?, sample_size = 100)", [records])
    source = DuckDBDataSource.from_existing_cursor(connection.cursor(), name="batch")
    result = verify_contract_locally(data_sources=[source], contract_file_path=contract)
    assert not result.has_errors, result.get_errors_str()
    print(result.number_of_checks_failed, file=answers, flush=True)
