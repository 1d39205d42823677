"""A throw-away PostgreSQL, from the machine's own programs."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

HOW_TO_INSTALL = (
    "PostgreSQL's programs were not found. Install them: `apt install postgresql` or `brew install postgresql`."
)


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
