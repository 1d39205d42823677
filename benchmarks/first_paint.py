"""Time to first paint in a terminal, beside an empty Textual app, and the tree of a 2,000-table schema."""

import fcntl
import os
import pty
import shutil
import struct
import subprocess
import sys
import tempfile
import termios
from pathlib import Path

from benchmarks.harness import ROOT, STUDIO, report, side_by_side
from studio.locations import shipped
from tests.support.databases import Database
from tests.support.postgres import PostgresServer, find_programs

EMPTY_APP = """
from textual.app import App
from textual.containers import Horizontal
from textual.widgets import DataTable, Input, Static, TextArea, Tree

class Empty(App):
    def compose(self):
        yield Static("header")
        yield Horizontal(Input(), Tree("Tables"), DataTable(), TextArea(show_line_numbers=True))
        yield DataTable()
        yield Static("help")

Empty().run()
"""
TABLES = 2000


def until_drawn(command, word, home):
    """Run in a 160×48 terminal until the word is on the screen."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 48, 160, 0, 0))
    environment = {"PYTHONPATH": str(ROOT), "TERM": "xterm-256color", "LANG": "C.UTF-8", "STUDIO_HOME": str(home)}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as child:
        os.close(theirs)
        drawn = b""
        while word.encode() not in drawn:
            drawn += os.read(ours, 65536)
        child.kill()
    os.close(ours)


def main():
    with tempfile.TemporaryDirectory() as name, PostgresServer(find_programs()) as server:
        home = Path(name)
        contracts = shutil.copytree(shipped("sample_db") / "contracts", home / "contracts")
        (empty := home / "empty").mkdir()
        contenders = {
            "studio, first paint": lambda: until_drawn([*STUDIO, contracts], "help", home),
            "studio, contracts read and shown": lambda: until_drawn([*STUDIO, contracts], "never null", home),
            "empty Textual app": lambda: until_drawn([sys.executable, "-c", EMPTY_APP], "help", home),
        }
        report("First paint", side_by_side(contenders, rounds=31), "empty Textual app")

        for database, count in (("few", 10), ("many", TABLES)):
            Database("postgres", server.url()).run(f"CREATE DATABASE {database}")
            create = "".join(f"CREATE TABLE table_{n:04} (a int, b text); COMMIT;" for n in range(count))
            Database("postgres", server.url(database)).run(f"DO $$ BEGIN {create} END $$")
        contenders = {
            "10 tables": lambda: until_drawn([*STUDIO, empty, "--db", server.url("few")], "table_0009", home),
            f"{TABLES:,} tables": lambda: until_drawn([*STUDIO, empty, "--db", server.url("many")], "table_0009", home),
        }
        report("From start to the tree, on PostgreSQL", side_by_side(contenders), "10 tables")


if __name__ == "__main__":
    main()
