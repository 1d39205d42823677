"""Batches of JSON messages, dicts and frames against Soda on DuckDB, and the memory of a long `studio stream`."""

import argparse
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import studio
from benchmarks.harness import QUIET_PEERS, STUDIO, peer, process, report, side_by_side
from tests.stream.cluster import Cluster, said, studio_process

EMAIL, STATUSES = r"^[^@ ]+@[^@ ]+\.[a-z]+$", ["pending", "paid", "shipped", "refunded"]
# Each column's logical type and rules. The first contract is the first five.
COLUMNS = {
    "order_id": ("integer", {"required": True, "unique": True}),
    "email": ("string", {"pattern": EMAIL}),
    "status": ("string", {"values": STATUSES}),
    "amount": ("number", {"minimum": 0}),
    "created_at": ("timestamp", {"required": True}),
    "order_ref": ("string", {"required": True, "minLength": 36, "maxLength": 36}),
    "customer_id": ("integer", {"required": True, "minimum": 1}),
    "currency": ("string", {"required": True, "values": ["EUR", "USD", "GBP"]}),
    "country": ("string", {"required": True, "pattern": "^[A-Z]{2}$"}),
    "sku": ("string", {"required": True, "pattern": "^SKU-[0-9]{5}$"}),
    "quantity": ("integer", {"required": True, "minimum": 1, "maximum": 100}),
    "coupon": ("string", {"maxLength": 20}),
}
SODA_OPTIONS = {"minimum": "valid_min", "maximum": "valid_max", "values": "valid_values"}
SODA_OPTIONS |= {"minLength": "valid_min_length", "maxLength": "valid_max_length"}


def message(i, names):
    """About one in fifty is bad."""
    record = {
        "order_id": i,
        "email": "not an address" if i % 97 == 50 else f"user{i * 7919 % 50000}@example.org",
        "status": STATUSES[i % 4],
        "amount": (-1 if i % 101 == 60 else 1) * (1 + i * 104729 % 99999) / 100,
        "created_at": f"2026-03-{1 + i % 28:02}T{i % 24:02}:{i % 60:02}:00Z",
        "order_ref": f"ref-{i:032}",
        "customer_id": 1 + i * 7919 % 50000,
        "currency": ("EUR", "USD", "GBP")[i % 3],
        "country": ("FR", "DE", "BR", "US")[i % 4],
        "sku": f"SKU-{i * 31 % 5000:05}",
        "quantity": 1 + i % 9,
        "coupon": None if i % 10 < 7 else f"PROMO{i % 40}",
    }
    return json.dumps({name: record[name] for name in names}).encode()


def odcs_column(name):
    logical, rules = COLUMNS[name]
    column = {"name": name, "logicalType": logical, "logicalTypeOptions": {}}
    for rule, value in rules.items():
        if rule == "values":
            column["quality"] = [{"metric": "invalidValues", "arguments": {"validValues": value}, "mustBe": 0}]
        else:
            (column if value is True else column["logicalTypeOptions"])[rule] = value
    return column


def soda_check(rule, value):
    if value is True:
        return {"missing" if rule == "required" else "duplicate": None}
    option = {"valid_format": {"name": rule, "regex": value}} if rule == "pattern" else {SODA_OPTIONS[rule]: value}
    return {"invalid": {"qualifier": rule, **option}}


def write_contracts(folder, names):
    """The same rules in both formats. JSON is YAML."""
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "orders", "version": "1.0.0", "status": "active"}
    ours, theirs = folder / "orders.odcs.yaml", folder / "orders.soda.yml"
    ours.write_text(json.dumps(head | {"schema": [{"name": "orders", "properties": list(map(odcs_column, names))}]}))
    columns = [{"name": name, "checks": [soda_check(*rule) for rule in COLUMNS[name][1].items()]} for name in names]
    theirs.write_text(json.dumps({"dataset": "batch/main/orders", "columns": columns}))
    return ours, theirs


def write_messages(path, count, names):
    with path.open("wb") as file:
        file.writelines(message(i, names) + b"\n" for i in range(count))
    return path


def time_batch(folder, soda, names, size):
    import polars  # only now, since a child's peak memory starts at its parent's size

    contract, theirs = write_contracts(folder, names)
    records = write_messages(folder / f"{len(names)}x{size}.jsonl", size, names)
    messages, checker = records.read_bytes().splitlines(), studio.BatchChecker(contract)

    dicts, frame = list(map(json.loads, messages)), polars.read_ndjson(records)
    frame = frame.with_columns(polars.col("created_at").str.to_datetime(time_zone="UTC"))

    # A stream checks batch after batch, so each turn is a run of them.
    turn = range(1 if size > 10_000 else 10)

    def with_studio(given):
        for _ in turn:
            assert len(checker.check(given).report.failures) == 2

    def with_soda(load):
        for _ in turn:
            print(theirs, records, load, sep="\t", file=soda.stdin, flush=True)
            assert soda.stdout.readline() == "2\n"

    # Soda gives a verdict on the batch, and none on a record. A loaded table is its best case for dicts and frames.
    forms = {"studio": messages, "studio, on dicts": dicts, "studio, on a Polars frame": frame}
    ours = {name: partial(with_studio, given) for name, given in forms.items()}
    peers = {"Soda on DuckDB": partial(with_soda, True), "Soda, on a table already loaded": partial(with_soda, False)}
    medians = side_by_side(ours | peers, rounds=7)
    rules = sum(len(COLUMNS[name][1]) for name in names)
    title = f"{size:,} records, {len(names)} columns, {rules} checks"
    report(title, {name: seconds / len(turn) for name, seconds in medians.items()})


def measure_memory(folder, most):
    names = list(COLUMNS)[:5]
    contract, _ = write_contracts(folder, names)
    print("studio stream, from a file to files, whole process")
    for count in (most // 10, most):
        given = write_messages(folder / "in.jsonl", count, names)
        good, bad = folder / f"good{count}.jsonl", folder / f"bad{count}.jsonl"
        start = time.perf_counter()
        ran = process(*STUDIO, "stream", contract, "-i", given, "-o", good, "--dead-letter", bad)
        seconds = time.perf_counter() - start
        assert f"{count:,} records read" in ran.output, ran.output
        show_run(count, seconds, ran.peak_mib)


def measure_kafka(folder, most):
    """The test cluster keeps only a few megabytes, so the topic is fed in steps. Only the reading is timed."""
    names, step = list(COLUMNS)[:5], min(most // 10, 50_000)
    contract, _ = write_contracts(folder, names)
    print("studio stream, from a topic to topics, on librdkafka's test cluster")
    with closing(Cluster()) as kafka:
        topic, seconds = kafka.topic(), 0
        places = ["--topic", topic, "--clean-topic", kafka.topic(), "--dead-letter-topic", kafka.topic()]
        pace = ["--status-seconds", 0.001, "--batch-seconds", 0.05]
        with studio_process("stream", contract, "--brokers", kafka.brokers, *places, *pace) as running:
            said(running, "Reading partitions")
            for count in range(step, most + 1, step):
                running.send_signal(signal.SIGSTOP)
                kafka.send(topic, (message(i, names) for i in range(count - step, count)))
                running.send_signal(signal.SIGCONT)
                start = time.perf_counter()
                said(running, f"{count:,} read")
                seconds += time.perf_counter() - start
                if count in (most // 10 // step * step, most // step * step):
                    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{running.pid}/status").read_text())
                    show_run(count, seconds, int(peak[1]) / 1024)


def show_run(count, seconds, peak_mib):
    print(f"  {count:>11,} messages {seconds:7.1f} s {count / seconds:10,.0f} a second {peak_mib:6.0f} MiB peak")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, nargs="+", default=[100, 1000, 100_000], help="sizes, from 100")
    parser.add_argument("--messages", type=int, default=1_000_000, help="the length of the long stream")
    options = parser.parse_args()
    worker = [peer("soda", "python"), "-P", Path(__file__).with_name("soda_in_process.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with tempfile.TemporaryDirectory() as scratch:
        # First, since a child's peak memory starts at its parent's size.
        measure_memory(Path(scratch), options.messages)
        measure_kafka(Path(scratch), options.messages)
        with subprocess.Popen(worker, env=os.environ | QUIET_PEERS, **pipes) as soda:
            for columns in (5, len(COLUMNS)):
                for size in options.batches:
                    time_batch(Path(scratch), soda, list(COLUMNS)[:columns], size)


if __name__ == "__main__":
    main()
