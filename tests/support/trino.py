"""A throw-away Trino with the `memory` and `tpch` catalogs, from the copy that `.ci/install-trino` fetches."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import trino

from tests.support.postgres import free_port

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "contract-studio"
HOME = CACHE / "trino" / "opt" / "trino-server"
_JVM = ["-Xmx3G", "-XX:+UseG1GC", "-XX:+ExitOnOutOfMemoryError", "-Djdk.attach.allowAttachSelf=true"]
# A server that lives for a minute gains less from the optimising compiler than it costs.
_QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=512M"]
_PATIENCE = 600


class TrinoServer:
    """With `worker`, the coordinator only plans, and a second process does the work."""

    def __init__(self, worker=False, quick_start=True):
        self.flags = _JVM + _QUICK_START if quick_start else _JVM
        self.worker, self.port, self.processes = worker, free_port(), []

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="studio-trino-"))
        # Loading all fifty plugins would take most of the start-up time.
        for name in ("memory", "tpch"):
            shutil.copytree(HOME / "plugin" / name, self.folder / "plugin" / name, copy_function=os.symlink)
        alone = str(not self.worker).lower()
        self._start("coordinator", self.port, "coordinator=true", f"node-scheduler.include-coordinator={alone}")
        if self.worker:
            self._start("worker", free_port(), "coordinator=false")
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline and all(process.poll() is None for process in self.processes):
            # `SELECT 1` passes before any node takes work.
            with suppress(trino.exceptions.Error, trino.exceptions.HttpError):
                self.run("SELECT COUNT(*) FROM tpch.tiny.nation")
                return self
            with suppress(subprocess.TimeoutExpired):
                self.processes[0].wait(1)
        logs = "\n".join(log.read_text()[-3000:] for log in self.folder.glob("*/log"))
        self.__exit__()
        raise RuntimeError(f"Trino did not start:\n{logs}")

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()
        shutil.rmtree(self.folder)

    def url(self, path=""):
        return f"trino://test@127.0.0.1:{self.port}/{path}"

    def run(self, *statements):
        """The rows of the last statement."""
        with closing(trino.dbapi.connect("127.0.0.1", self.port, "test", timezone="UTC")) as connection:
            return [list(map(tuple, connection.cursor().execute(each).fetchall())) for each in statements][-1]

    def _start(self, name, port, *settings):
        folder = self.folder / name
        (folder / "etc" / "catalog").mkdir(parents=True)
        for catalog, own in {"memory": "memory.max-data-per-node=1GB\n", "tpch": ""}.items():
            (folder / "etc" / "catalog" / f"{catalog}.properties").write_text(f"connector.name={catalog}\n{own}")
        settings += (f"http-server.http.port={port}", f"discovery.uri=http://127.0.0.1:{self.port}")
        settings += ("node.environment=test", f"node.id={name}", f"plugin.dir={self.folder / 'plugin'}")
        settings += ("node.bind-ip=127.0.0.1", "node.internal-address=127.0.0.1", "http-server.log.enabled=false")
        (folder / "config").write_text("\n".join(settings) + "\n")
        java = CACHE / "java" / "bin" / "java"
        command = [java if java.exists() else "java", *self.flags, "-cp", f"{HOME}/lib/*", f"-Dconfig={folder}/config"]
        with (folder / "log").open("w") as log:
            process = subprocess.Popen([*command, "io.trino.server.TrinoServer"], cwd=folder, stdout=log, stderr=log)
        self.processes.append(process)
