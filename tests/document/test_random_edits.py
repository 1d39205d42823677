"""Seeded random edits, checked with ruamel.yaml as an independent reader."""

import copy
import os
import random
import re

import pytest
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor

from studio.document import Document
from studio.document.lines import shared_ends
from studio.document.parse import parse

ROUNDS = int(os.environ.get("STUDIO_FUZZ_ROUNDS", "1"))

HAND_WRITTEN = """\
# A header.
---
name:   'Größe 注文 😀'   # aligned
empty:
flags: [ 1,2 , True ]

# About the tables.
tables:
- name: "orders"  # the first
  note: >
    folded by
    hand

  columns:
      -   name: id
          tags: {a: 1, "b c": [x, y], d: }
          # a closing remark

      # About the second.
      -   name: two
            lines
          sql: |-
            SELECT 1
            # not a comment
-
  - - deep
    - er
  - []
- {}
wide: [
  one,  # 1
  # 2
  two,
  {three: 3}
]
kept: |+
  text

tagged: !!str 12
last: |
  end
"""
SHARED = """\
base: &base
  required: true  # always
  tags: &tags [a, b]
  options: {min: 1}
word: &word hello
columns:
  - <<: *base
    name: one
  - &two
    name: two
    <<: [*base, {extra: 1}]
    required: false
  - *two
  - tags: *tags
    note: *word
flow: {copy: *base, list: [*word, &n 5, *n]}
"""
UNUSUAL = """\
%YAML 1.2
--- # the start
  indented: root
  "quoted key" : 'two
    lines'
  below:
    # why
    on the next line
  explicit: |2
      starts with spaces
    x
# column 0
  folded: >-  # header

    after a blank

  \x20
  list:
  -     far: 1
        apart:   [a, b, ]
# between

  - # first
    key: !!str
  - !!map
    tagged: {
      a: 1, b: [
        x ],   # odd
    }
  - [pair: 1, {"json":true}]
  -
  - >
   text
  # deep
  url: http://x/#y
...
"""
JSON = '{\n  "name": "x",\n  "list": [\n    {"a": 1},\n    "two"\n  ],\n  "map": {"b": null}\n}\n'
SCALARS = [
    *(None, True, False, 0, -7, 1.5, 1e-7, 1e22, "", " ", "plain", "no", "null", "1.10", "0x1F", "12:30", "2025-03-09"),
    *("a: b", "a #b", "- x", "*star", "it's", '"q"', "^[a-z]{2}\\d$", "注文 😀", "x, y", "two\nlines", "ends\n", "<<"),
    *("\n\nodd\n\n", "  lead\nx", "tab\there", "bell\x07", "sep\u2028x", "cr\r\nlf", "x\n# y\n", "---", "a\n \n", "?"),
]


class DatesAsText(SafeConstructor):
    pass


DatesAsText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def independent(text):
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = DatesAsText
    return unshared(reader.load(text))


def unshared(value):
    if isinstance(value, dict):
        return {key: unshared(item) for key, item in value.items()}
    return [unshared(item) for item in value] if isinstance(value, list) else value


def typed(value):
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    return [typed(item) for item in value] if isinstance(value, list) else (type(value), value)


def paths(value, path=()):
    yield path
    for step in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield from paths(value[step], (*path, step))


def at(value, path):
    for step in path:
        value = value[step]
    return value


def random_value(rng, depth=0):
    shape = rng.random()
    if shape < 0.6 or depth > 1:
        return rng.choice(SCALARS)
    items = [random_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    return items if shape < 0.8 else {f"k{index}": item for index, item in enumerate(items)}


def new_place(rng, data):
    path = rng.choice([path for path in paths(data) if isinstance(at(data, path), dict | list)])
    parent = at(data, path)
    if isinstance(parent, list):
        return (*path, rng.randint(0, len(parent)))
    return (*path, rng.choice(["new", "on", "a: b", "ü"]) + "x" * len(parent) + str(rng.randrange(10**6)))


def put(data, path, value):
    parent = at(data, path[:-1])
    if isinstance(parent, list):
        parent.insert(path[-1], value)
    else:
        parent[path[-1]] = value


def random_edit(rng, document):
    """The edit as (method, path, arguments), and the data that it must give."""
    data = unshared(document.data)
    existing = list(paths(data))[1:]
    verb = rng.choice(["set", "set", "add", "add", "remove", "rename", "move"]) if len(existing) > 3 else "add"
    value = random_value(rng)
    if verb == "add":
        path = new_place(rng, data)
        put(data, path, copy.deepcopy(value))
        return ("insert" if isinstance(path[-1], int) else "set", path, value), data
    path = rng.choice(existing)
    parent = at(data, path[:-1])
    if verb == "set":
        parent[path[-1]] = value
        return ("set", path, value), data
    taken = parent.pop(path[-1])
    if verb == "move":
        put(data, target := new_place(rng, data), taken)
        return ("move", path, target), data
    if verb == "rename" and isinstance(parent, dict):
        parent[name := f"renamed{rng.randrange(10**6)}"] = taken
        return ("rename", path, name), data
    return ("remove", path), data


def shape(parsed):
    return parsed.error or [
        (place.path, place.start, place.end, place.node.style, place.width and place.head(0, parsed.text))
        for place in (parsed.root.walk() if parsed.root else ())
    ]


def assert_local(before, after, verb, path):
    """Only lines of the entry changed: of its parent if that was, or becomes, empty or is written in brackets."""
    while path and not (before.written(path) is not None and before.get(path[:-1]) and after.get(path[:-1])):
        path = path[:-1]
    old, new = (re.findall(r"[^\r\n]+", document.text) for document in (before, after))
    head, tail = shared_ends(old, new)
    lost = [line for line in old[head : len(old) - tail] if line not in new]
    lines = re.split(r"\r?\n", before.text)
    last = before.value_position(path).line + (before.written(path) or "").count("\n")
    own = lines[max(before.position(path).line - 2, 0) : last + 1]
    strangers = [line for line in lost if line not in own and not line.lstrip().startswith("#")]
    assert not [line for line in strangers if line.strip()], (verb, path)
    if verb == "insert":
        assert before.text.count("#") <= after.text.count("#")


def check_edits(document, seed, count, local=True):
    rng = random.Random(seed)
    for _ in range(count):
        (verb, path, *arguments), intended = random_edit(rng, document)
        story = f"{verb} {path} {arguments!r} on\n{document.text}"
        try:
            edited = getattr(document, verb)(path, *arguments)
            story += f"\ngave\n{edited.text}"
            assert typed(independent(edited.text)) == typed(intended)
            assert typed(edited.data) == typed(intended)
            assert shape(edited.parsed) == shape(parse(edited.parsed.text))
            assert edited.text.startswith("\ufeff") == document.text.startswith("\ufeff")
            if "\r\n" in document.text:
                assert "\n" not in edited.text.replace("\r\n", "")
            if local and verb != "move":
                assert_local(document, edited, verb, path)
        except BaseException as failure:
            failure.add_note(story)
            raise
        document = edited


@pytest.mark.parametrize("seed", range(3 * ROUNDS))
@pytest.mark.parametrize(
    "saved",
    [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.rstrip("\n")],
    ids=["lf", "windows", "no final newline"],
)
@pytest.mark.parametrize(
    "text", [HAND_WRITTEN, SHARED, JSON, UNUSUAL], ids=["hand-written", "anchors", "json", "unusual"]
)
def test_edits_give_the_intended_data_and_touch_nothing_else(text, saved, seed):
    check_edits(Document(saved(text)), f"{seed}{len(saved(text))}", 10, local=text is not SHARED)


def test_edits_to_public_contracts(public_data):
    files = [file for name in ("contracts", "odcs-examples") for file in sorted((public_data / name).rglob("*.y*ml"))]
    assert len(files) > 40
    for file in files:
        document = Document.load(file)
        if len(document.text) < 4000 * ROUNDS and not document.error and not document.duplicate_keys:
            check_edits(document, file.name, 2 * ROUNDS)


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
def test_reading_only_what_was_typed_equals_reading_everything(seed):
    rng = random.Random(seed)
    keys = [
        "a",
        " ",
        "  ",
        "\n",
        "\n  ",
        "- ",
        ": ",
        "#",
        "'",
        "[",
        "|",
        "k: v\n",
        "  - x\n",
        "&x ",
        "*x",
        "...\n",
        "? ",
    ]
    for text in (HAND_WRITTEN, SHARED, HAND_WRITTEN.replace("\n", "\r\n")):
        document = Document(text)
        for _ in range(60):
            _ = document.data
            text = document.text
            start = rng.randrange(len(text) + 1)
            end = start + rng.choice([0, 0, 1, 3, 30])
            if rng.random() < 0.4:
                start, end = (text.rfind("\n", 0, offset) + 1 for offset in (start, end))
            edited = document.with_text(text[:start] + rng.choice([*keys, "", ""]) + text[end:])
            whole = Document(edited.text)
            assert shape(edited.parsed) == shape(whole.parsed), (text, edited.text)
            assert (typed(edited.data), edited.duplicate_keys) == (typed(whole.data), whole.duplicate_keys)
            document = document if edited.error else edited
