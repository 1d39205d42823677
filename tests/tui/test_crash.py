"""What a crash of the app prints."""

import subprocess
import sys

CRASH = """
import sys
from pathlib import Path
from studio.tui.app import StudioApp
from studio.tui.features import startup

def start(app):
    url = app.workspace.first_source
    raise RuntimeError("a planted fault")

startup.start = start
StudioApp(Path(sys.argv[1]), sys.argv[2]).run(headless=True)
"""


def test_a_crash_prints_no_password(tmp_path):
    url = "postgresql://someone:hunter2@127.0.0.1:1/shop"
    ended = subprocess.run([sys.executable, "-c", CRASH, tmp_path, url], capture_output=True, text=True)
    printed = ended.stdout + ended.stderr
    assert "a planted fault" in printed and "hunter2" not in printed
