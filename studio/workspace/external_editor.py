import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from studio.document.files import read_text, write_text
from studio.errors import StudioError

_TAKE_A_LINE = {"vi", "vim", "nvim", "nano", "emacs", "emacsclient", "micro", "kak", "joe"}
# These return at once unless they are told to wait.
_MUST_WAIT = {"code", "codium", "cursor", "subl", "zed"}


def run_editor(text: str, name: str, line: int) -> str:
    """Blocks until the editor ends. It works on a private copy, so the file itself changes only by saving."""
    command = _command(line)
    try:
        copy = Path(tempfile.mkdtemp(prefix="studio-")) / name
        write_text(copy, text)
        status = subprocess.run([*command, str(copy)], check=False).returncode
    except OSError as error:
        raise StudioError(f"Cannot start `{command[0]}`: {error.strerror}.") from None
    # A copy that cannot be read stays, and the message names it.
    edited = read_text(copy, limited=True)
    if status and edited != text:
        raise StudioError(f"`{command[0]}` ended with status {status}, so nothing changed. Its text is in {copy}.")
    shutil.rmtree(copy.parent, ignore_errors=True)
    return edited


def _command(line: int) -> list[str]:
    chosen = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    try:
        words = [chosen] if shutil.which(chosen) else [w.strip('"') for w in shlex.split(chosen, posix=os.name != "nt")]
    except ValueError:
        words = []
    if not words or (program := shutil.which(words[0])) is None:
        raise StudioError(f"Cannot find the editor `{chosen}`. Set EDITOR to the one that you use.")
    name = Path(words[0]).stem
    wait = ["--wait"] if name in _MUST_WAIT and not {"-w", "--wait"} & set(words) else []
    return [program, *words[1:], *wait, *([f"+{line}"] if name in _TAKE_A_LINE else [])]
