"""Each feature at a usual size and at ten times that: the longest that a key holds the screen, and whole commands."""

import argparse
import asyncio
import os
import tempfile
import time
from pathlib import Path

import duckdb

from benchmarks.harness import STUDIO, process
from studio.cli import spare_the_collector
from studio.document import Document
from tests.support.app import running

KEYS = "2 down pagedown space space r + - u U end 4 down enter o down escape i S p escape 3 down x ctrl+z escape"
KEYS += " / c backspace escape enter escape a escape s escape : escape 1 down pagedown R / t escape"


def column(index):
    return {
        "name": f"c{index}",
        "logicalType": "integer",
        "required": True,
        "logicalTypeOptions": {"minimum": 0, "maximum": 90},
        "quality": [
            {"metric": "nullValues", "unit": "percent", "mustBeLessThan": 5},
            {"metric": "invalidValues", "arguments": {"validValues": list(range(index % 7 + 4))}, "mustBe": 0},
        ],
    }


def build(folder, files, tables, columns, spare_tables=0):
    """Contracts with five rules a column, and their DuckDB database."""
    folder.mkdir()
    with duckdb.connect(folder / "data.duckdb") as database:
        values = ", ".join(f"CAST((i + {n}) % 6 AS INTEGER) AS c{n}" for n in range(columns))
        names = [f"t{n}" for n in range(files * tables + spare_tables)]
        database.execute(
            "BEGIN;" + "".join(f"CREATE TABLE {n} AS SELECT {values} FROM range(200) r(i);" for n in names)
        )
        database.commit()
    for file in range(files):
        schema = [
            {"name": f"t{file * tables + n}", "properties": list(map(column, range(columns)))} for n in range(tables)
        ]
        head = {
            "apiVersion": "v3.1.0",
            "kind": "DataContract",
            "id": f"c{file}",
            "version": "1.0.0",
            "status": "active",
        }
        Document.from_data({**head, "schema": schema}).save(folder / f"c{file}.odcs.yaml")
    return folder


SHAPES = {
    "columns": lambda folder, scale: build(folder, 1, 1, 100 * scale),
    "tables in a contract": lambda folder, scale: build(folder, 1, 10 * scale, 10, 190 * scale),
    "contracts": lambda folder, scale: build(folder, 50 * scale, 1, 8),
}


async def stalls(folder):
    """For each key, the longest that the app's own thread went without looking for input, in seconds."""
    worst, gaps = {}, []

    async def beat():
        while True:
            start = time.thread_time()
            await asyncio.sleep(0.001)
            gaps.append(time.thread_time() - start)

    async with running(folder, str(folder / "data.duckdb")) as app:
        heart = asyncio.create_task(beat())
        for place, key in enumerate(KEYS.split()):
            gaps.clear()
            await app.press(key)
            worst[f"{key} ({place})"] = max(gaps)
        heart.cancel()
    return worst


def commands(folder):
    db, first = ("--db", folder / "data.duckdb"), folder / "c0.odcs.yaml"
    edited = (
        Document.load(first).set(("schema", 0, "properties", 0, "required"), False).save(folder.parent / "new.yaml")
    )
    return {
        "lint": ("lint", folder),
        "verify": ("verify", folder, *db),
        "verify as HTML": ("verify", folder, *db, "--format", "html"),
        "gate": ("gate", "t0", folder, *db),
        "draft": ("draft", *db),
        "diff": ("diff", first, edited.path),
        "export to dbt": ("export", first, "--to", "dbt"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--only", choices=["keys", "commands"])
    options = parser.parse_args()
    spare_the_collector()
    for shape in options.shapes:
        seconds = {}
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as name:
                os.environ["STUDIO_HOME"] = name
                folder = SHAPES[shape](Path(name, "contracts"), scale)
                if options.only != "commands":
                    slowest = sorted(asyncio.run(stalls(folder)).items(), key=lambda pair: -pair[1])[:8]
                    print(
                        f"{shape} ×{scale}, slowest keys in ms:",
                        *(f"{k} {s * 1000:.0f}," for k, s in slowest),
                        flush=True,
                    )
                for title, arguments in commands(folder).items() if options.only != "keys" else ():
                    start, finished = time.perf_counter(), process(*STUDIO, *arguments)
                    assert finished.status < 2, finished.output[-500:]
                    seconds.setdefault(title, []).append(time.perf_counter() - start)
        for title, (usual, tenfold) in seconds.items():
            print(f"  {title:<16}{usual:6.2f} s, at ten times {tenfold:6.2f} s: {tenfold / usual:4.1f}×", flush=True)


if __name__ == "__main__":
    main()
