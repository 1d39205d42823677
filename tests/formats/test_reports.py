import json
import threading
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler, HTTPServer
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import studio
from studio.verification.inspect.failing_rows import as_csv
from studio.verification.results import Rows
from tests.support.contracts import contract

ODD = "<b>*a|b*</b> %0A"
CONTRACT = f"""
    team: {{name: '<!channel> shop'}}
    schema:
      - name: people
        properties:
          - {{name: id, logicalType: string}}
          - {{name: email, logicalType: string, classification: personal, unique: true}}
          - {{name: odd, physicalName: '{ODD}', logicalType: string, required: true}}
        quality:
          - {{id: few, metric: rowCount, mustBeGreaterThan: 10, severity: warning}}
          - {{id: words, type: text, description: Kept with care.}}
          - {{id: cast, type: sql, query: 'SELECT MAX(CAST(email AS INT)) FROM people', mustBe: 0}}
"""


@pytest.fixture
def verify(duck, cli):
    duck.run(f"""CREATE TABLE people (id int, email text, "{ODD}" text);
                 INSERT INTO people VALUES (1, 'ann@example.org', '<i>x'), (2, 'ann@example.org', NULL)""")
    contract(CONTRACT).save("people.odcs.yaml")
    return lambda *more: cli("verify", "people.odcs.yaml", "--db", duck.url, *more)


@pytest.fixture
def webhook():
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200 if self.path == "/hook" else 404)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", posts
        server.shutdown()


def elements_and_text(page):
    tags, text = set(), []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), text.append
    parser.feed(page)
    return tags, "".join(text)


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("", 2),
        ("--only email", 1),
        ("--only few", 0),
        ("--only few --strict", 1),
        ("--only words", 2),
        ("--only no", 2),
    ],
)
def test_exit_statuses(verify, options, status):
    assert verify(*options.split()).exit_code == status


def test_text_keeps_failures_and_errors_apart_and_says_who_to_tell(verify):
    text = verify().stdout
    assert text.index("Could not run (1)") < text.index("Failed (3)") < text.index("Warnings (1)")
    assert "1 of 2 rows is null (50%); none are allowed.\n" in text
    assert "Owner: <!channel> shop  people.odcs.yaml:11" in text
    assert ["people", "id", "string", "INTEGER"] in [line.split()[:4] for line in text.splitlines()]
    assert "\x1b" not in text


def test_json_has_every_rule_and_rows_only_on_request(verify):
    report = json.loads(verify("--format", "json").stdout)
    few = next(result for result in report["results"] if result["id"] == "few")
    assert (report["outcome"], len(report["results"]), report["problems"]) == ("error", 8, [])
    assert (few["outcome"], few["value"], few["line"], few["threshold"]) == ("warn", 2, 14, {"mustBeGreaterThan": 10})
    assert not any("samples" in result for result in report["results"])
    sampled = json.loads(verify("--format", "json", "--samples", 5, "--only", "nulls").stdout)
    assert sampled["results"][-1]["samples"] == [{ODD: None, "id": 2, "email": "•••"}]


def test_junit_counts_and_keeps_names_as_text(verify):
    root = ElementTree.fromstring(verify("--format", "junit").stdout)
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["8", "3", "1", "1"]
    assert f"people.{ODD}" in [case.get("classname") for case in root.iter("testcase")]
    assert ElementTree.fromstring(verify("--format", "junit", "--only", "no").stdout).get("errors") == "1"


@pytest.mark.parametrize("format_", ["html", "markdown"])
def test_pages_keep_names_and_values_as_text(verify, format_):
    page = verify("--format", format_, "--samples", 5, "--where", "id > 0").stdout
    tags, text = elements_and_text(page if format_ == "html" else MarkdownIt("js-default", {"html": True}).render(page))
    assert f"people.{ODD}" in text
    assert not tags & {"b", "i", "em", "a", "script", "link", "img"}


def test_github_annotations_stand_on_the_rules_line(verify):
    lines = verify("--format", "github").stdout.splitlines()
    assert (
        "::error file=people.odcs.yaml,line=12,title=fail%3A people.<b>*a|b*</b> %250A never null::1 of 2"
        in "\n".join(lines)
    )
    assert [line.split()[0] for line in lines[:-1]].count("::error") == 4


def test_a_report_never_replaces_a_contract(verify):
    assert "would replace" in verify("-o", "people.odcs.yaml").stderr
    assert studio.load("people.odcs.yaml").data["id"] == "test"


def test_notify_posts_failures_with_owners_and_no_values(verify, webhook):
    address, posts = webhook
    verify("--notify", f"{address}/hook", "--only", "few")
    assert posts == []
    verify("--notify", f"{address}/hook", "--samples", 5)
    assert "people.email, unique" in posts[0]["text"]
    assert "Owner: &lt;!channel&gt; shop" in posts[0]["text"]
    assert "example.org" not in posts[0]["text"]
    refused = verify("--notify", f"{address}/secret-token", "--only", "email")
    assert (refused.exit_code, "404" in refused.stderr, "secret-token" in refused.output) == (2, True, False)
    assert "Failed (1)" in refused.stdout


def test_assert_ok_raises_with_the_full_report(verify, duck):
    with pytest.raises(AssertionError, match=r"(?s)people.email  unique.*Owner.*3 failed, 1 could not run"):
        studio.verify("people.odcs.yaml", duck.url).assert_ok()


def test_a_misspelt_filter_is_named(verify):
    assert "Nothing was checked. No rule matches `emial`. Did you mean `email`?" in verify("--only", "emial").stdout


def test_a_misspelt_redirect_is_refused(verify):
    assert "Did you mean `people`?" in verify("--table", "peple=staging").stderr


def test_exported_cells_are_never_formulas():
    rows = Rows(("=a",), [("=1+1",), (" @x",), (-5,), ("-5 kg",), ("plain",)])
    assert as_csv(rows).split("\r\n") == ["\ufeff'=a", "'=1+1", "' @x", "-5", "'-5 kg", "plain", ""]


def test_notify_also_tells_of_a_database_that_cannot_be_reached(verify, webhook):
    address, posts = webhook
    assert verify("--db", "gone.duckdb", "--notify", f"{address}/hook").exit_code == 2
    assert ["nothing was checked, because its database could not be reached" in post["text"] for post in posts] == [
        True
    ]
