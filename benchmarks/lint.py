"""Validation after a keystroke, and `studio lint`, on the standard's largest example and on ten times as much."""

import argparse
import itertools
import json
import re
import tempfile
from pathlib import Path

import jsonschema
from ruamel.yaml import YAML

from benchmarks.harness import STUDIO, peer, process, public_data, report, side_by_side
from studio.document import Document
from studio.linter.fixes.quick_fixes import fix_all
from studio.linter.run import lint

EXAMPLE = "odcs-examples/postgresql-adventureworks-contract.odcs.yaml"


def enlarged(document, times):
    """The tables again and again, under new names."""
    lines = document.text.splitlines(keepends=True)
    first = document.position(("schema", 0)).line - 1
    last = document.value_position(("schema",)).line + document.written(("schema",)).count("\n")
    tables, indent = "".join(lines[first:last]), " " * (len(lines[first]) - len(lines[first].lstrip("- ")))
    name = re.compile(rf"^((?:{indent[2:]}- |{indent})(?:name|physicalName): \"?)", re.MULTILINE)
    copies = (name.sub(rf"\g<1>copy{copy}_", tables) for copy in range(1, times))
    return "".join([*lines[:last], *copies, *lines[last:]])


def typing(text, before, keys):
    """Each call gives the text with one more key typed, in the middle of the file."""
    at = text.index(before, len(text) // 2)
    count = itertools.count(1)
    return lambda: text[:at] + (keys * 99)[: next(count)] + text[at:]


def validating(text, before, errors):
    state, typed = [Document(text)], typing(text, before, "x")

    def run():
        state[0] = state[0].with_text(typed())
        assert sum(problem.level == "error" for problem in lint(state[0])) == errors

    return run


def keystrokes(text, large, schema, rounds):
    validator = jsonschema.Draft201909Validator(schema)
    for title, before, errors in (
        ("leaves it valid", '"\n      logicalType', 0),
        ("misspells a key", "ogicalType:", 1),
    ):
        typed = typing(text, before, "x")
        contenders = {
            "studio": validating(text, before, errors),
            "studio, ten times the size": validating(large, before, errors),
            "studio, reading all afresh": lambda typed=typed: lint(Document(typed())),
            "ruamel.yaml and jsonschema": lambda typed=typed: list(validator.iter_errors(YAML().load(typed()))),
        }
        report(f"Validation after a keystroke that {title}", side_by_side(contenders, rounds))


def command(*arguments, status=0):
    def run():
        finished = process(*arguments)
        assert finished.status == status, finished.output

    return run


def commands(text, large, folder, contracts, rounds):
    small = (Path(__file__).parent.parent / "sample_db/contracts/orders.odcs.yaml").read_text(encoding="utf-8")
    files = {"example": text, "large": large, "small": small} | {f"many/{n}": small for n in range(contracts)}
    (folder / "many").mkdir()
    for name, content in files.items():
        (folder / f"{name}.odcs.yaml").write_text(content, encoding="utf-8")
    datacontract = peer("datacontract")
    for name, title in (("example", "the example"), ("small", "a sample contract with SQL rules")):
        file = folder / f"{name}.odcs.yaml"
        contenders = {"studio": command(*STUDIO, "lint", file), "datacontract": command(datacontract, "lint", file)}
        if name == "example":
            contenders["studio, ten times the size"] = command(*STUDIO, "lint", folder / "large.odcs.yaml")
        else:
            contenders[f"studio, {contracts} of them"] = command(*STUDIO, "lint", folder / "many")
        report(f"`lint` on {title}", side_by_side(contenders, rounds))


def fixes(text):
    slipped = text.replace("physicalType:", "physicalTyp:")

    def run():
        assert fix_all(Document(slipped)).document.text == text

    report(f"Fixing {text.count('physicalType:')} misspelt keys in the example", side_by_side({"studio": run}, 1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--contracts", type=int, default=500, help="how many files the folder holds")
    given = parser.parse_args()
    example = Document.load(public_data() / EXAMPLE)
    schema = public_data() / "odcs-schemas" / f"odcs-json-schema-{example.data['apiVersion']}.json"
    large = enlarged(example, 10)
    keystrokes(example.text, large, json.loads(schema.read_bytes()), 2 * given.rounds + 1)
    with tempfile.TemporaryDirectory() as folder:
        commands(example.text, large, Path(folder), given.contracts, given.rounds)
    fixes(example.text)


if __name__ == "__main__":
    main()
