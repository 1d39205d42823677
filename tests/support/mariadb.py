"""A throw-away MariaDB, from the machine's own programs."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import pymysql

from tests.support.postgres import free_port


def find_program(name):
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")


class MariaDbServer:
    """`root` needs no password."""

    def __enter__(self):
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp(prefix="studio-maria-"))
        common = ["--no-defaults", f"--datadir={self.folder}/data", *(["--user=root"] if os.geteuid() == 0 else [])]
        install = [find_program("mariadb-install-db"), *common, "--auth-root-authentication-method=normal"]
        subprocess.run([*install, "--skip-test-db"], check=True, stdout=subprocess.DEVNULL)
        place = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder}/socket"]
        quick = ["--innodb-flush-log-at-trx-commit=0", "--innodb-buffer-pool-size=1G", "--character-set-server=utf8mb4"]
        log = self.folder / "log"
        with log.open("w") as stream:
            self.process = subprocess.Popen([find_program("mariadbd"), *common, *place, *quick], stderr=stream)
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and self.process.poll() is None:
            if "ready for connections" in log.read_text():
                return self
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(0.1)
        said = log.read_text()[-3000:]
        self.__exit__()
        raise RuntimeError(f"MariaDB did not start:\n{said}")

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)

    def url(self, database, login="root"):
        return f"mysql://{login}@127.0.0.1:{self.port}/{database}"

    def connect(self, database=None):
        place = {"host": "127.0.0.1", "port": self.port, "user": "root", "database": database}
        return pymysql.connect(**place, autocommit=True, local_infile=True, init_command="SET time_zone = '+00:00'")

    def run(self, *statements, database=None):
        """The rows of the last statement."""
        with closing(self.connect(database)) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall())
