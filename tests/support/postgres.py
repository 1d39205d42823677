"""A throw-away PostgreSQL, from the machine's own programs."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

HOW_TO_INSTALL = (
    "PostgreSQL's programs were not found. Install them: `apt install postgresql` or `brew install postgresql`."
)


OURS = "FROM pg_stat_activity WHERE application_name = 'contract-studio' AND datname = current_database()"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def find_programs():
    folders = [Path(found).resolve().parent for found in [shutil.which("initdb")] if found]
    if shutil.which("pg_config"):
        folders.append(Path(subprocess.run(["pg_config", "--bindir"], capture_output=True, text=True).stdout.strip()))
    folders += sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return next((f for f in folders if all((f / name).exists() for name in ("initdb", "pg_ctl", "postgres"))), None)


class PostgresServer:
    """Trusts every role but `guarded`, which needs its password."""

    def __init__(self, programs, port=None, settings=""):
        self.programs, self.port, self.settings = programs, port or free_port(), settings
        self.folder = Path(tempfile.mkdtemp(prefix="studio-pg-"))
        # PostgreSQL refuses to run as root.
        self.user = None
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            import pwd

            self.user = "postgres" if any(entry.pw_name == "postgres" for entry in pwd.getpwall()) else "nobody"
            shutil.chown(self.folder, self.user)

    def __enter__(self):
        self._run("initdb", "-A", "trust", "-E", "UTF8", "-U", "postgres", "--no-sync", "--no-locale")
        rules = self.folder / "data" / "pg_hba.conf"
        rules.write_text("host all guarded 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off {self.settings}"
        self._run("pg_ctl", "-w", "-l", str(self.folder / "log"), "-o", options, "start")

    def stop(self):
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


def wait_for(condition):
    """Asks until the answer is true, and returns it. Each question is a round trip to a server."""
    deadline = time.monotonic() + 60
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it never happened"
    return answer


@contextmanager
def stopped(*pids):
    """Processes of a server that the test started, frozen as by a hung machine."""
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def find_pgbouncer():
    return shutil.which("pgbouncer", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")


@contextmanager
def pgbouncer(server, database, size):
    """The URL of a pool in transaction mode."""
    port = free_port()
    settings = server.folder / f"pgbouncer-{port}.ini"
    settings.write_text(
        f"[databases]\n{database} = host=127.0.0.1 port={server.port} user=postgres\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        f"pool_mode = transaction\ndefault_pool_size = {size}\nlog_connections = 0\nlog_disconnections = 0\n"
    )
    with subprocess.Popen([find_pgbouncer(), settings], user=server.user, stderr=subprocess.PIPE, text=True) as pool:
        try:
            assert any("process up" in line for line in pool.stderr)
            yield f"postgresql://postgres@127.0.0.1:{port}/{database}"
        finally:
            pool.kill()
