"""Business rules: SQL that the rule form writes from a few settings, and reads back as words."""

import re
from functools import lru_cache

from studio.contract.business.base import BusinessRule, Names
from studio.contract.business.row_rules import Arithmetic, Comparison, IfThen
from studio.contract.business.table_rules import BadRows, MatchingTotal, NoOverlap, OneCurrentRow, Statistic
from studio.contract.measures import Query
from studio.contract.sql_words import own_words

# The most particular first, since the first that fits a query names it.
_KINDS = (IfThen(), Comparison(), Arithmetic(), NoOverlap(), OneCurrentRow(), MatchingTotal(), Statistic(), BadRows())
_MAY_FIT = re.compile(r"(?is).*\bfrom\s*\(")  # on a whole table, only a query that returns the bad rows does
BUSINESS_RULES = {kind.key: kind for kind in _KINDS}


@lru_cache(maxsize=8192)
def business_rule(query: Query, table: str) -> tuple[BusinessRule, tuple[str, ...]] | None:
    """The kind of rule that a query is, with its settings as they would be typed."""
    # Reading words loads sqlglot, which a query that fits no kind should not cost.
    if not _MAY_FIT.match(query.sql) and not (query.field and re.search(r"(?i)\bfrom\b", query.sql)):
        return None
    words = own_words(query.sql, query.dialect, table, query.field)
    kinds = (kind for kind in _KINDS if words and (query.field or not kind.needs_column))
    return next(((kind, found) for kind in kinds if (found := kind.read(words, query.dialect)) is not None), None)
