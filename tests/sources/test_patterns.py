"""Patterns and formats mean the same on every engine. The verdicts are those of ECMA-262."""

import re
from datetime import date, timedelta

import pytest

from studio.contract import measures as m
from studio.contract.types.patterns import parse_pattern
from studio.contract.types.value_formats import text_pattern
from studio.errors import StudioError
from studio.sources.sql import patterns
from tests.support.measuring import bad_ids, fill

# A pattern, texts that match, and texts that do not.
EVERYWHERE = [
    ("b", ["abc"], ["B", ""]),
    ("^a$", ["a"], ["a\n", "\na", "a "]),
    (r"\bcat\b", ["a cat.", "écaté"], ["cats", "_cat"]),
    (r"a\B", ["ab"], ["a b", "aé"]),
    (r"^\d+$", ["42"], ["٤٢", "４"]),
    (r"^\w+$", ["a_1"], ["é"]),
    (r"^\s$", ["\u00a0", "\ufeff", "\v"], ["\x85", "\x1f"]),
    (r"^[\S]$", ["é"], ["\u2003"]),
    (r"^[^\W\d]$", ["a"], ["1", "-"]),
    ("^.$", ["😀", "\x85"], ["\n", "\r", "\u2028"]),
    ("^[^]$", ["\n"], [""]),
    ("[]|x", ["x"], ["]", ""]),
    (r"^[\b]$", ["\b"], ["b"]),
    (r"^[a\-z]$", ["-"], ["b"]),
    (r"^[\w-.]+$", ["a-b.c"], ["a,b"]),
    ("^[[&&~]$", ["[", "&"], ["a"]),
    (r"^\u00e9\x41\u{1F600}\uD83D\uDE00\cJ$", ["éA😀😀\n"], ["é"]),
    (r"^\p{Lu}\p{Ll}+$", ["Élan"], ["élan", "E1"]),
    (r"^[\p{L}\d]\P{L}$", ["注1"], ["1注"]),
    ("^(?<year>[0-9]{4})-a+?$", ["2024-aa"], ["24-a"]),
    ("^a{300,310}$", ["a" * 300, "a" * 310], ["a" * 299, "a" * 311]),
    ("^a{1001,}$", ["a" * 1001], ["a" * 1000]),
    ("^a{x}$", ["a{x}"], ["a"]),
    (r"^\/\'\\$", ["/'\\"], ["/'"]),
    ("^(?i:ab)c$", ["ABc"], ["ABC"]),
    (r"^(?!test)(?=.*\d).{3,}$", ["ab1"], ["test1", "abc", "a1"]),
    ("***=a".replace("*", r"\*"), ["***=a"], ["a"]),
    ("", ["", "a"], []),
]
NOT_ON_DUCKDB = [
    ("(?<!a)b(?!c)", ["bb"], ["ab", "bc"]),
    (r"^(x)(?<n>[ab])\k<n>1$", ["xaa1"], ["xab1"]),
    ("(?m:^b$)", ["a\nb\nc"], ["ab"]),
]
FORMATS = [
    ("email", ["a.b+c@example.org"], ["x", "a@b", "a b@c.d", "a@b@c.d", "a@b.c\n"]),
    ("uuid", ["123E4567-e89b-12d3-a456-426614174000"], ["123e4567e89b12d3a456426614174000"]),
    ("uri", ["urn:isbn:1", "https://example.org/a?b"], ["/a", "http://a b"]),
    ("hostname", ["a-b.example.org"], ["-a.org", "a..b", "a" * 64]),
    ("ipv4", ["10.0.0.255"], ["10.0.0.256", "1.2.3", "01.2.3.4"]),
    ("ipv6", ["::", "2001:db8::1", "::ffff:1.2.3.4", "1::2:1.2.3.4"], ["1::2::3", "1:2:3:4:5:6:7", "12345::"]),
    ("byte", ["", "YQ=="], ["YQ=", "Y Q"]),
    ("date", ["2024-02-29", "2000-02-29"], ["2023-02-29", "1900-02-29", "2024-04-31", "2024-1-1"]),
    ("date-time", ["2024-01-31T10:00:00.5+01:00"], ["2024-01-31", "2024-01-31T24:00:00Z"]),
    ("duration", ["P1DT2H", "PT0.5S", "P2W"], ["P", "PT", "1D"]),
    ("dd/MM/yyyy", ["31/12/2024"], ["12/31/2024", "30/02/2024", "1/2/2024"]),
    ("d MMM yy[ h:mm a]", ["1 Feb 24", "29 Feb 24 1:05 PM"], ["29 Feb 23", "1 Feb 24 13:05 PM"]),
    ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", ["2024-01-31T10:00:00.000Z"], ["2024-01-31T10:00:00Z"]),
]
TEXT = m.Field("s")


def assert_verdicts(db, cases, measure_of):
    texts = list(dict.fromkeys(text for _, good, bad in cases for text in good + bad))
    fill(db, "s text", [[text] for text in texts])
    found = bad_ids(db, [measure_of(written) for written, _, _ in cases])
    for written, good, bad in cases:
        ids = found[measure_of(written)]
        assert not isinstance(ids, str), ids
        assert [text for text in good + bad if texts.index(text) in ids] == bad, written


def test_patterns_are_ecma_262(db):
    cases = EVERYWHERE + (NOT_ON_DUCKDB if db.engine == "postgres" else [])
    assert_verdicts(db, cases, lambda pattern: m.Invalid(TEXT, pattern=pattern))


def test_formats(db):
    assert_verdicts(db, FORMATS, lambda name: m.Format(TEXT, name))


@pytest.mark.parametrize(("pattern", "good", "bad"), EVERYWHERE + NOT_ON_DUCKDB)
def test_the_python_flavour(pattern, good, bad):
    translated = re.compile(patterns.translate(pattern, patterns.PYTHON))
    assert [text for text in good + bad if translated.search(text)] == good


@pytest.mark.parametrize("pattern", [case[0] for case in NOT_ON_DUCKDB])
def test_what_cannot_be_translated_is_an_error(pattern):
    with pytest.raises(StudioError, match="cannot run here"):
        patterns.searches(pattern, patterns.RE2)


def test_a_reference_to_a_group_that_may_not_match_is_an_error():
    with pytest.raises(StudioError, match="may not have matched"):
        patterns.translate(r"(a)?b\1", patterns.POSTGRES)


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("(a", "not closed"),
        ("a)", "closes no group"),
        ("[a", "not closed"),
        ("*a", "nothing to repeat"),
        ("a++", "nothing to repeat"),
        ("a{3,2}", "out of order"),
        ("a{,2}", r"write \{0,2\}"),
        ("[z-a]", "out of order"),
        ("a\\", "backslash"),
        (r"\Aa", r"write \^"),
        ("(?i)a", r"\(\?i:"),
        ("(?P<n>a)", "no `"),
        ("[[:alpha:]]", "write a range"),
        (r"(a)\2", "no group"),
        (r"\p{Nonsense}", "general category"),
        ("(" * 5000, "nested"),
    ],
    ids=lambda text: text[:20],
)
def test_a_broken_pattern_says_why(pattern, reason):
    with pytest.raises(StudioError, match=reason):
        parse_pattern(pattern)


def test_a_date_pattern_accepts_exactly_the_days_of_the_calendar():
    accepts = re.compile(text_pattern("MM.dd.yyyy", "date")).search
    for year in (1900, 2000, 2023, 2024):
        days = (date(year, 1, 1) + timedelta(days=n) for n in range(366))
        real = {f"{day:%m.%d.%Y}" for day in days if day.year == year}
        written = (f"{month:02}.{day:02}.{year}" for month in range(14) for day in range(33))
        assert set(filter(accepts, written)) == real
