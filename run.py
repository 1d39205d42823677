"""Run Contract Studio from a checkout, setting up `.venv` first if need be.

python3 run.py demo     any `studio` arguments
python3 run.py test     the tests; further arguments go to pytest
python3 run.py check    ruff, mypy and import-linter
"""

import os
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
CHECKS = (["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"], ["lint-imports"])


def install(extras: str) -> None:
    stamp = ENVIRONMENT / f"installed{extras}"
    wanted = (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT} ...", file=sys.stderr)
    # Debian's Python cannot put pip into an environment, but its own pip can install into one.
    own_pip = find_spec("ensurepip") is not None
    if not (ENVIRONMENT / "pyvenv.cfg").exists():
        venv.create(ENVIRONMENT, with_pip=own_pip, symlinks=os.name != "nt")
    python = str(PROGRAMS / "python")
    pip = [python, "-m", "pip"] if own_pip else [sys.executable, "-m", "pip", "--python", python]
    if subprocess.call([*pip, "install", "--quiet", "--disable-pip-version-check", "-e", f".{extras}"], cwd=ROOT):
        sys.exit("The install failed; pip's message is above.")
    stamp.write_bytes(wanted)


def run(program: str, *arguments: str, folder: Path = ROOT) -> int:
    process = subprocess.Popen([PROGRAMS / program, *arguments], cwd=folder)
    while True:
        try:
            return process.wait()
        except KeyboardInterrupt:
            continue  # The child got the same signal, and is cancelling its queries.


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Contract Studio needs Python 3.11 or later.")
    if arguments[:1] == ["test"]:
        install("[test]")
        return run("pytest", "-q", "--numprocesses=auto", "--maxprocesses=4", *arguments[1:])
    if arguments == ["check"]:
        install("[test,check]")
        return max(run(*check) for check in CHECKS)
    install("")
    return run("studio", *arguments, folder=Path.cwd())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
