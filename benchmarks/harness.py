"""Timing side by side. Runs alternate, and the figure to quote is the ratio of medians."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STUDIO = [sys.executable, "-m", "studio"]
# Peers are installed apart from the project, and are never its dependencies.
PEERS = {"soda": ["soda-postgres", "soda-duckdb"], "datacontract": ["datacontract-cli[postgres,duckdb]"]}
PEER_HOME = Path(os.environ.get("STUDIO_PEERS", ROOT / ".venv-peers"))
QUIET_PEERS = {
    "DO_NOT_TRACK": "1",
    "SODA_CORE_TELEMETRY_ENABLED": "false",
    "DATACONTRACT_POSTGRES_USERNAME": "postgres",
    "DATACONTRACT_POSTGRES_PASSWORD": "unused",
}


@dataclass
class Finished:
    status: int
    output: str
    peak_mib: float


def peer(name, program=None):
    """The path of a peer's program, installed on first use."""
    environment = PEER_HOME / name
    if not (environment / "bin" / name).exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin" / "pip", "install", "--quiet", *PEERS[name]], check=True)
    return str(environment / "bin" / (program or name))


def public_data():
    if not os.environ.get("STUDIO_TEST_DATA"):
        sys.exit("Set STUDIO_TEST_DATA to the folder of public test data.")
    return Path(os.environ["STUDIO_TEST_DATA"])


def process(*command, cwd=None):
    """Run a whole process, with bytecode caching on, as on a user's machine."""
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    environment |= {**QUIET_PEERS, "PYTHONPATH": str(ROOT)}
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, env=environment, cwd=cwd)
        ended, peaks = threading.Event(), [0]
        threading.Thread(target=_watch_memory, args=(child.pid, ended, peaks)).start()
        child.wait()
        ended.set()
        output.seek(0)
        return Finished(child.returncode, output.read(), max(peaks) / 1024)


def _watch_memory(pid, ended, peaks):
    # `ru_maxrss` starts at the parent's size, so it would report the benchmark's own memory.
    while not ended.wait(0.02):
        with suppress(OSError):
            peaks += map(int, re.findall(r"VmHWM:\s+([0-9]+)", Path(f"/proc/{pid}/status").read_text()))


def side_by_side(contenders, rounds=5):
    """Median seconds of each function, by name, after one run of each to warm up."""
    seconds = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, run in contenders.items():
            start = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(taken[1:]) for name, taken in seconds.items()}


def report(title, medians, ours="studio"):
    """Print each time, and how many times ours each of the others takes."""
    print(title)
    for name, seconds in medians.items():
        ratio = f"{seconds / medians[ours]:6.2f}× {ours}" if name != ours and ours in medians else ""
        print(f"  {name:<34}{seconds * 1000:10,.1f} ms  {ratio}", flush=True)
