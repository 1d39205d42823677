"""Drafting in tests. Every draft is held to what all drafts promise."""

from collections import Counter
from dataclasses import dataclass

import studio
from studio.contract import labels, read_contract
from studio.drafts import Draft
from studio.drafts.draft import draft_contract
from studio.sources import open_source


@dataclass
class Drafted:
    draft: Draft

    @property
    def text(self):
        return self.draft.document.text

    @property
    def findings(self):
        return [str(each) for each in self.draft.findings]

    def rules(self, column, checked=True, table=None):
        """The labels of the suggestions on a column, or with None on the table."""
        return {
            labels.describe(each.rule)
            for each in self.draft.suggestions
            if each.rule.column == column and each.checked == checked and table in (None, each.rule.table)
        }

    def column(self, name, table=0):
        columns = self.draft.document.data["schema"][table]["properties"]
        return next(each for each in columns if each.get("physicalName", each["name"]) == name)


def drafted(url, *tables, **options):
    draft = draft_contract(open_source(url), tables, **options)
    assert [str(problem) for problem in studio.lint(draft.document)] == []
    # A draft does not decide that a table may be empty, so that warning stays.
    results = [each for each in studio.verify(draft.document, url).results if each.outcome != "pass"]
    unexpected = [str(each) for each in results if (each.outcome, each.kind, each.value) != ("warn", "rowCount", 0)]
    assert unexpected == [], unexpected
    written = Counter(rule for rule in read_contract(draft.document).rules if rule.measure.kind != "type")
    assert written == Counter({each.rule for each in draft.suggestions if each.checked})
    return Drafted(draft)


def series(count):
    """Rows numbered `i` from 1, on PostgreSQL and DuckDB alike."""
    return f"(SELECT CAST(n AS integer) AS i FROM generate_series(1, {count}) AS g(n)) AS numbers"
