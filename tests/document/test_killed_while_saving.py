import signal
import subprocess
import sys

import pytest

# Dies at the chosen step of the save, as a power cut or the kernel would make it.
SAVE = """
import os, signal, sys
import studio

edited = studio.load(sys.argv[1]).set(("version",), "2.0.0")
step = getattr(os, sys.argv[2])

def die(*arguments):
    if sys.argv[3] == "after":
        step(*arguments)
    os.kill(os.getpid(), signal.SIGKILL)

setattr(os, sys.argv[2], die)
edited.save()
"""


@pytest.mark.parametrize(
    ("step", "when", "version"),
    [("fsync", "before", "1.2.0"), ("replace", "before", "1.2.0"), ("replace", "after", "2.0.0")],
)
def test_the_file_is_whole_and_the_folder_still_verifies(demo, cli, step, when, version):
    path = demo / "orders.odcs.yaml"
    before = path.read_text()
    assert subprocess.run([sys.executable, "-c", SAVE, path, step, when]).returncode == -signal.SIGKILL
    assert path.read_text() == before.replace("version: 1.2.0", f"version: {version}")
    assert cli("verify", demo, "--metadata-only").exit_code == 0
