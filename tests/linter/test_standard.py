"""Verdicts against the published schemas, with jsonschema as an independent judge."""

import json
from random import Random

import jsonschema
import jsonschema_rs
import pytest

import studio
from studio.contract.versions import (
    LATEST,
    PUBLISHED,
)
from studio.document import Document
from studio.linter.fixes.quick_fixes import fix_all
from studio.linter.run import lint
from studio.linter.schema import validation
from studio.linter.schema.api_version import standard_problems
from studio.linter.schema.standard import schema_for
from studio.locations import shipped
from tests.linter.mutations import entries, misspelt, mutated


@pytest.fixture(scope="module")
def published(public_data):
    files = {
        str(version): public_data / "odcs-schemas" / f"odcs-json-schema-{version}.json" for version in PUBLISHED[:-1]
    }
    return {version: json.loads(file.read_bytes()) for version, file in files.items()} | {
        str(LATEST): schema_for(LATEST)
    }


@pytest.fixture(scope="module")
def documents(public_data):
    folders = ("contracts", "odcs-examples", "near-odcs")
    return [studio.load(file) for folder in folders for file in sorted((public_data / folder).iterdir())]


def has_errors(problems):
    return any(problem.level == "error" for problem in problems)


def test_public_contracts_get_the_published_verdict(published, documents):
    assert len(documents) > 40
    for document in documents:
        schema = published.get(document.data["apiVersion"])
        valid = schema is not None and jsonschema.Draft201909Validator(schema).is_valid(document.data)
        assert has_errors(lint(document)) != valid, document.path


def test_mutations_get_the_published_verdict_and_a_reason(published, documents, monkeypatch):
    monkeypatch.setattr(validation, "_unexplained", lambda *_: pytest.fail("The walk missed an error."))
    judges = {v: jsonschema_rs.validator_for(schema, validate_formats=False) for v, schema in published.items()}
    small = [fix_all(document).document for document in documents if len(document.text) < 9000]
    random, verdicts = Random(3), []
    for _ in range(1200):
        data, change = mutated(random.choice(small).data, random)
        judge, document = judges.get(str(data.get("apiVersion"))), Document(json.dumps(data))
        verdicts.append(judge is not None and judge.is_valid(data))
        assert has_errors(standard_problems(document)) != verdicts[-1], change
        assert verdicts[-1] or has_errors(lint(document)), change
    assert 200 < sum(verdicts) < 1000


def test_any_misspelt_key_of_a_sample_is_one_problem_and_is_mended():
    random = Random(5)
    for file in sorted(shipped("sample_db").glob("contracts/*.yaml")):
        document = studio.load(file)
        paths = [path for path, _ in entries(document.data) if isinstance(path[-1], str) and len(path[-1]) > 4]
        for path in random.sample(paths, 15):
            slipped = document.rename(path, misspelt(path[-1], random))
            assert [problem.line for problem in lint(slipped)] == [document.position(path).line], path
            assert fix_all(slipped).document.text == document.text, path
