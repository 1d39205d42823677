import json

import studio
from studio.document import Document


def test_an_emoji_as_json_writes_it_is_read_and_kept():
    data = {"😀": ["a😀b🐄", "\\ud83d\\ude00"], "version": "1"}
    document = Document(json.dumps(data, indent=2))
    assert document.data == data
    assert document.set(("version",), "2").text == document.text.replace('"1"', '"2"')
    assert Document("a: '\\uD83D\\uDE00'\nb: | # \\ud83d\\ude01\n  \\ud83d\\ude00\n").data == {
        "a": "\\uD83D\\uDE00",
        "b": "\\ud83d\\ude00\n",
    }


def test_an_invisible_line_break_is_named():
    (problem,) = studio.lint(Document("kind: DataContract\nname: one\u2028two\nid: a\n"))
    assert (problem.line, problem.column) == (2, 10)
    assert "U+2028" in problem.message
