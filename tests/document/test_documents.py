"""Splices write what a person would have, and bad input is named."""

import datetime
import os
import subprocess
import sys
from decimal import Decimal

import pytest
import yaml

from studio.document import Document, limits
from studio.errors import EditRefused, StudioError
from studio.linter.run import lint
from studio.workspace import OpenContract
from tests.document.test_random_edits import SCALARS, independent, typed
from tests.support.app import running
from tests.support.contracts import contract

EDITS = {
    "quotes stay": ('a: "x"  # c\n', ("set", ("a",), "y"), 'a: "y"  # c\n'),
    "a flag is spelt as its neighbours": ("a: True\n", ("set", ("b",), False), "a: True\nb: False\n"),
    "true is not 1": ("a: 1\n", ("set", ("a",), True), "a: true\n"),
    "folded stays folded": ("a: >\n    old\nb: 1\n", ("set", ("a",), "new\n"), "a: >\n    new\nb: 1\n"),
    "a comment moves to the header": ("a: x # c\n", ("set", ("a",), "1\n2"), "a: |- # c\n  1\n  2\n"),
    "indents follow": (
        "a:\n    b:\n    - x: 1\n",
        ("set", ("c",), {"d": [{"e": 1}]}),
        "a:\n    b:\n    - x: 1\nc:\n    d:\n    - e: 1\n",
    ),
    "flow items follow": ("- {a: 1}\n", ("insert", (1,), {"a": 2}), "- {a: 1}\n- {a: 2}\n"),
    "tight commas follow": ("a: [ 1,2 ]\n", ("insert", ("a", 2), 3), "a: [ 1,2,3 ]\n"),
    "blank lines follow": ("- a: 1\n\n- a: 2\n", ("insert", (2,), {"a": 3}), "- a: 1\n\n- a: 2\n\n- a: 3\n"),
    "above the comment of the next": ("- a\n# b\n- b\n", ("insert", (1,), "x"), "- a\n- x\n# b\n- b\n"),
    "comments go with their item": (
        "l:\n  # a\n  - a\n\n  # loose\n\n  # b\n  - b  # b\n    # b\n  # c\n  - c\n",
        ("remove", ("l", 1)),
        "l:\n  # a\n  - a\n\n  # loose\n\n  # c\n  - c\n",
    ),
    "the file's header stays": ("# licence\na: 1\nb: 2\n", ("remove", ("a",)), "# licence\nb: 2\n"),
    "the last item": ("l:  # c\n  - a\nb: 1\n", ("remove", ("l", 0)), "l: []  # c\nb: 1\n"),
    "the key beside a dash": ("- a: 1\n  b: 2\n", ("remove", (0, "a")), "- b: 2\n"),
    "a commented flow list": ("l: [\n  a,  # a\n  b  # b\n]\n", ("remove", ("l", 1)), "l: [\n  a  # a\n]\n"),
    "json stays json": ('{\n  "a": 1\n}', ("set", ("b",), "x"), '{\n  "a": 1,\n  "b": "x"\n}'),
    "a new list keeps what stays": ("l:\n- a # a\n- b # b\n", ("set", ("l",), ["b", "c"]), "l:\n- b # b\n- c\n"),
    "no final newline": ("a: |\n  x", ("set", ("b",), 1), "a: |-\n  x\nb: 1"),
    "classic Mac OS": ("a: 1\rb: 2\r", ("set", ("c",), 3), "a: 1\rb: 2\rc: 3\r"),
    "no text at all": ("", ("set", ("a",), 1), "a: 1\n"),
    "an empty file": ("# new\n", ("set", ("a", "b"), 1), "# new\na:\n  b: 1\n"),
    "through an alias": ("a: &x {k: 1}\nb: *x\n", ("set", ("b", "k"), 2), "a: &x {k: 1}\nb:\n  k: 2\n"),
    "at an anchor": ("a: &x 1\nb: *x\nc: *x\n", ("set", ("a",), 2), "a: 2\nb: &x 1\nc: *x\n"),
    "a merged key": ("a: &x {k: 1}\nb:\n  <<: *x\n", ("set", ("b", "k"), 2), "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n"),
    "a repeated key": ("a: 1\nb: 2\na: 3\n", ("remove", ("a",)), "b: 2\n"),
    "an explicit key": ("m:\n  ? a\n  : 1\n", ("set", ("m", "a"), [{"b": 1}]), "m:\n  a:\n    - b: 1\n"),
    "rename": ("'a': 1 # c\n", ("rename", ("a",), "b"), "'b': 1 # c\n"),
    "move": (
        "t:\n  - n: 1\n# why\nq:  # c\n- a: 0x10 # d\n",
        ("move", ("q",), ("t", 0, "q")),
        "t:\n  - n: 1\n    # why\n    q:  # c\n    - a: 0x10 # d\n",
    ),
}


@pytest.mark.parametrize(("before", "edit", "after"), EDITS.values(), ids=EDITS)
def test_an_edit_writes(before, edit, after):
    assert getattr(Document(before), edit[0])(*edit[1:]).text == after


@pytest.mark.parametrize(
    "edit",
    [
        ("set", ("a", "b"), 1),
        ("set", ("zero", "b"), 1),
        ("set", ("a",), object()),
        ("insert", ("l", 2), 1),
        ("insert", ("l", -1), 1),
        ("remove", ("nothing",)),
        ("rename", ("a",), "l"),
        ("move", ("a",), ("l",)),
    ],
)
def test_an_impossible_edit_is_refused(edit):
    with pytest.raises(EditRefused):
        getattr(Document("a: 1\nzero: 0\nl: [x]\n"), edit[0])(*edit[1:])


def test_new_text_reads_the_same_by_yaml_1_1_and_1_2():
    texts = [*SCALARS, "Yes", "off", "0o7", "010", "1_000", "1e3", ".5", "=", "~", "2025-3-9 10:00:00", "1.2.0", "-"]
    data = {
        "block": [{"v": each} for each in texts],
        "flow": [[each] for each in texts],
        **dict.fromkeys(map(str, texts)),
    }
    data["short"] = {str(index): [each] for index, each in enumerate(texts)}
    document = Document.from_data(data)
    assert (
        typed(document.data) == typed(yaml.safe_load(document.text)) == typed(independent(document.text)) == typed(data)
    )
    odd = Document.from_data([Decimal("1.50"), datetime.date(2025, 3, 9), (1,)])
    assert odd.data == [1.5, "2025-03-09", [1]]


def test_data_that_was_changed_in_place_can_be_set():
    document = Document("t:\n  a: 1  # c\n")
    table = document.get(("t",))
    table.update(a=2, b=3)
    assert document.set(("t",), table).text == "t:\n  a: 2  # c\n  b: 3\n"
    assert document.set(("t", "a"), 2).text == "t:\n  a: 2  # c\n"


def test_positions_and_repeated_keys():
    document = Document("\ufeffé: 1\r\nl:\r\n  - {k: 1.10, k: 2}\r\né: 3\r\n")
    assert document.duplicate_keys == [(("l", 0, "k"), (3, 15), (3, 6)), (("é",), (4, 1), (1, 1))]
    assert (document.position(("l", 0, "absent")), document.value_position(("é",))) == ((3, 5), (4, 4))
    assert (document.path_at(3), document.written(("l", 0))) == (("l", 0, "k"), "{k: 1.10, k: 2}")
    assert document.remove_shadowed(("l", 0, "k")).written(("l", 0)) == "{k: 2}"


def test_only_the_line_of_the_version_differs():
    text = "---\nversion: 1.0.0\na:\n  - x\nb:\n- required: True\n  l: [ 1,2 ]\n  n: null\n"
    assert Document(text).set(("version",), "1.1.0").text == text.replace("1.0.0", "1.1.0")


def test_a_comment_above_a_hand_wrapped_block_is_saved_as_it_was(tmp_path):
    content = b"a: 1\n\n# Why.\n\nb: >\n  wrapped\n  by   hand\n\n\n"
    (file := tmp_path / "c.yaml").write_bytes(content)
    Document.load(file).save()
    assert file.read_bytes() == content


def test_text_is_literal_utf_8_in_any_locale(tmp_path):
    (file := tmp_path / "c.yaml").write_bytes("name: é\n".encode())
    code = f"import studio; studio.load({str(file)!r}).set(('description',), {'Größe 注文'!a}).save()"
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run([sys.executable, "-c", code], env=ascii_only, check=True)
    assert file.read_bytes() == "name: é\ndescription: Größe 注文\n".encode()


def test_an_unquoted_date_is_valid_and_stays():
    document = contract("team:\n  members:\n    - username: sales\n      dateIn: 2025-03-09\n")
    assert [problem for problem in lint(document) if problem.level == "error"] == []
    assert document.set(("status",), "draft").text == document.text.replace("active", "draft")


def test_sections_that_no_form_was_opened_on_are_kept():
    body = """
    price: {priceAmount: 9.90, priceCurrency: EUR}
    support: [{channel: '#orders', tool: slack}]
    schema:
      - name: orders
        description: old
        synonyms: [{synonym: sales}]
        quality:
          - {type: custom, engine: acme, implementation: {a: 1}}
    """
    document = contract(body, "v3.2.0")
    assert document.set(("schema", 0, "description"), "new").text == document.text.replace("old", "new")


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(30))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(900))
BROKEN = {
    "deep brackets": ("[" * 500_000, "nests deeper", 1),
    "deep dashes": ("- " * 500_000, "nests deeper", 1),
    "deep aliases": (CHAIN, "nests deeper", 100),
    "an alias bomb": (BOMB, "aliases in this YAML expand", 10),
    "a circle": ("a: &x [*x]\n", "inside the value that it names", 1),
    "no anchor": ("a: 1\nb: *x\n", "has no `&x`", 2),
    "a tab": ("a:\n\tb: 1\n", "with a tab", 2),
    "a colon": ("a: 1\nb: note: this\n", "needs quotes", 2),
    "an open quote": ("a: 'x\nb: 1\nc: 2\n", "never closed", 1),
    "an open bracket": ("a: [x\nb: 1\nc: 2\n", "`[` is not closed", 1),
    "a backslash": ('a: "\\d+"\n', "Use single quotes", 1),
    "a template": ("a: 1\nb: {{ env }}\n", "`{{ x }}` needs quotes", 2),
    "a conflict": ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\n", "git merge conflict", 2),
    "a control character": ("é: 1\nb: \x1b\n", "U+001B", 2),
    "two documents": ("a: 1\n---\nb: 2\n", "more than one YAML document", 2),
    "a no-break space": ("a: 1\nb:\xa02\nc: 3\n", "no-break space", 2),
    "one on the first line": ("a:\xa01\nb: 2\n", "no-break space", 1),
    "a code fence": ("```yaml\na: 1\n```\n", "Markdown code fence", 1),
    "a wrong tag": ("a: !!int x\n", "does not fit its tag", 1),
}


@pytest.mark.parametrize(("text", "words", "line"), BROKEN.values(), ids=BROKEN)
def test_what_cannot_be_read_is_named_at_its_line(text, words, line):
    error = Document(text).error
    assert words in error.message and error.position.line == line
    with pytest.raises(EditRefused):
        Document(text).set(("a",), 1)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a: 1\n".encode("utf-16"), "is UTF-16"),
        ("a: 1\n".encode("utf-16-le"), "or UTF-16"),
        ("a: 1\nb: é\n".encode("cp1252"), "not UTF-8 text .see line 2"),
        (None, "larger than the limit of 20 MB"),
    ],
)
def test_a_file_that_is_not_utf_8_or_too_large_is_named(tmp_path, content, words):
    (file := tmp_path / "c.yaml").write_bytes(content or b"#" * (limits.MAX_BYTES + 1))
    with pytest.raises(StudioError, match=words):
        Document.load(file)


async def test_every_public_contract_opens_in_the_app_and_saves_to_the_same_bytes(public_data, tmp_path):
    files = [file for name in ("contracts", "odcs-examples") for file in sorted((public_data / name).rglob("*.y*ml"))]
    assert len(files) > 40
    contract("").save(tmp_path / "first.odcs.yaml")
    async with running(tmp_path) as app:
        for file in files:
            (copy := tmp_path / file.name).write_bytes(file.read_bytes())
            opened = OpenContract.of_file(copy)
            app.app.workspace.contracts.clear()
            app.app.workspace.add(opened)
            app.app.selection.select(opened)
            assert app.app.main.yaml.editor.take_typing() == opened.document.text
            copy.unlink()
            opened.save()
            assert copy.read_bytes() == file.read_bytes(), file
