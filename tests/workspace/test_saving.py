"""Nothing is lost: not the old file, not another's change to it, and not unsaved text."""

import errno
import json
import os
import pty
import select
import signal
import stat
import subprocess
import sys

import pytest

from studio.document import Document
from studio.document.merge import merge
from studio.errors import ChangedOnDisk, StudioError
from studio.locations import data_folder
from studio.tui.features.save.disk_changes import FileWatch
from studio.workspace.recovery import Recovery, UnsavedText, find_recovery_files
from tests.support.app import running
from tests.support.contracts import contract

BODY = "name: orders\nschema:\n  - name: orders\n    properties:\n      - name: id\n        required: true\ndomain: a\n"


@pytest.fixture
def saved(tmp_path):
    return contract(BODY).save(tmp_path / "orders.odcs.yaml")


def test_saving_keeps_the_mode_and_the_symlink(saved, tmp_path):
    saved.path.chmod(0o640)
    (link := tmp_path / "link.yaml").symlink_to(saved.path.name)
    Document.load(link).set(("domain",), "b").save()
    assert link.is_symlink() and stat.S_IMODE(saved.path.stat().st_mode) == 0o640
    assert saved.path.read_text().endswith("domain: b\n")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["link.yaml", "orders.odcs.yaml"]


def test_a_file_that_changed_on_disk_is_not_overwritten(saved):
    saved.path.write_text("theirs: 1\n")
    with pytest.raises(ChangedOnDisk):
        saved.set(("domain",), "b").save()
    assert saved.path.read_text() == "theirs: 1\n"


@pytest.mark.parametrize(
    ("call", "number", "words"),
    [("fsync", errno.ENOSPC, "No space left"), ("open", errno.EROFS, "Read-only file system")],
)
def test_a_full_disk_or_read_only_folder_leaves_the_old_file_whole(saved, monkeypatch, call, number, words):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    with monkeypatch.context() as patch, pytest.raises(StudioError, match=f"{words}.*Choose another path"):
        patch.setattr(os, call, fail)
        saved.set(("domain",), "b").save()
    assert (saved.path.read_text(), list(saved.path.parent.iterdir())) == (saved.text, [saved.path])


def test_a_read_only_file_is_not_replaced(saved):
    saved.path.chmod(0o444)
    with pytest.raises(StudioError, match="read-only"):
        saved.set(("domain",), "b").save()
    assert saved.path.read_text() == saved.text


@pytest.mark.parametrize(
    ("mine", "theirs", "merged", "conflicts"),
    [
        ("A\nb\nc\n", "a\nB\nc\n", "A\nB\nc\n", 0),
        ("A\nb\nc\n", "A\nb\nc\nd\n", "A\nb\nc\nd\n", 0),
        ("a\nB\nc\n", "a\r\nb\r\nc", "a\r\nB\r\nc", 0),
        ("a\nB\nc\n", "a\nX\nc\n", "a\n<<<<<<< yours\nB\n=======\nX\n>>>>>>> on disk\nc\n", 1),
        # What was added below a line that has gone would fall to the line above.
        ("a\nb\n  x\nc\n", "a\nc\n", "a\n<<<<<<< yours\nb\n  x\n=======\n>>>>>>> on disk\nc\n", 1),
    ],
)
def test_merging(mine, theirs, merged, conflicts):
    assert merge("a\nb\nc\n", mine, theirs) == (merged, conflicts)


async def test_the_app_reloads_or_merges_or_asks(saved):
    def change_on_disk(old, new):
        saved.path.write_text(saved.path.read_text().replace(old, new))

    async with running(saved.path) as app:
        change_on_disk("domain: a", "domain: sales")
        await FileWatch(app.app).look()
        assert "domain: sales" in app.text and not app.app.selection.opened.unsaved

        await app.press("space")
        change_on_disk("name: orders\nschema", "name: Orders\nschema")
        await FileWatch(app.app).look()
        assert "Orders" not in app.text
        await app.press("s", "enter")
        assert "name: Orders" in saved.path.read_text() and "required" not in saved.path.read_text()

        app.app.selection.opened.apply(
            app.app.selection.opened.document.set(("domain",), "mine").set(("status",), "draft"), "edit"
        )
        change_on_disk("domain: sales", "domain: theirs")
        await app.press("s")
        assert "Changed on disk" in app.words
        await app.press("escape")
        assert "domain: theirs" in saved.path.read_text() and "domain: mine" in app.text
        await app.press("s", "d", "enter")
        assert (Document.load(saved.path).data["domain"], Document.load(saved.path).data["status"]) == (
            "theirs",
            "draft",
        )
    assert find_recovery_files(saved.path) == []


def test_two_runs_on_one_file_keep_their_texts_apart(saved):
    first, second = Recovery(), Recovery()
    one, two = ([UnsavedText(saved.path.resolve(), text, saved.text)] for text in ("a: 1\n", "a: 2\n"))
    first.keep(one)
    second.keep(two)
    assert find_recovery_files(saved.path) == []
    first.keep(one, last_time=True)
    (orphan,) = find_recovery_files(saved.path.parent)
    assert orphan.unsaved == one[0] and stat.S_IMODE(orphan.file.stat().st_mode) == 0o600
    assert json.loads(orphan.file.read_text()).keys() == {"format", "path", "writtenAt", "text", "savedText"}
    assert find_recovery_files(saved.path.with_name("other.odcs.yaml")) == []
    orphan.discard()
    second.keep([], last_time=True)
    assert list((data_folder() / "recovery").iterdir()) == []


async def test_a_closed_terminal_loses_nothing(saved):
    terminal, side = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "80", "LINES": "24"}
    command = [sys.executable, "-m", "studio", str(saved.path)]
    child = subprocess.Popen(command, stdin=side, stdout=side, stderr=side, env=environment, start_new_session=True)
    os.close(side)
    try:
        for shown, key in ((b"never null", b" "), (b"dropped", b"")):
            screen = b""
            while shown not in screen:
                assert select.select([terminal], [], [], 60)[0], screen
                screen += os.read(terminal, 65536)
            os.write(terminal, key)
        os.close(terminal)
        child.send_signal(signal.SIGHUP)
        child.wait(30)
    finally:
        child.kill()

    saved.path.write_text(saved.text.replace("status: active", "status: draft"))
    async with running(saved.path) as app:
        assert "Unsaved work was found" in app.words
        await app.press("r")
        assert app.text == saved.path.read_text().replace("        required: true\n", "")
        await app.press("q", "d")
    assert find_recovery_files(saved.path) == []


async def test_a_crash_loses_nothing(saved):
    with pytest.raises(ZeroDivisionError):
        async with running(saved.path) as app:
            await app.press("space")
            app.app.call_next(lambda: 1 / 0)
            await app.settle()
    assert ["required" in orphan.unsaved.text for orphan in find_recovery_files(saved.path)] == [False]
