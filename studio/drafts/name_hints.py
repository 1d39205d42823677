"""Word lists that tell what a column or a table holds from its name."""

import re
from functools import lru_cache


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


IDENTIFIERS = vocabulary("id key uuid guid ref reference no nr num number code sku pk sk isbn ean serial")
CODES = vocabulary("status state type kind category class level tier priority flag grade mode stage")
COUNTERS = vocabulary("seq sequence version revision offset counter cumulative running lifetime odometer year epoch")
CALENDAR = vocabulary("year month day week weekday hour minute quarter date time timestamp ts at zip postcode port")
AMOUNTS = vocabulary(
    "amount price cost fee fare total quantity qty count weight height width length size duration distance bytes "
    "seconds minutes ms age salary revenue tax stock units volume"
)
SIGNED = vocabulary(
    "delta diff difference change balance profit margin net offset adjustment temperature temp celsius variance "
    "lat latitude lon lng longitude altitude elevation pnl gain growth return error skew delay"
)
LOOKS_AHEAD = vocabulary(
    "expires expiry expiration expire due until to end ends scheduled planned expected estimated eta next renews "
    "renewal deadline valid effective promised maturity before departure arrival checkin checkout"
)
OPEN_SETS = vocabulary(
    "name city title version comment note description tag label release build month period batch brand model vendor "
    "supplier merchant product sku"
)
REWRITTEN = vocabulary("updated modified changed last refreshed synced")
SHORT_LIVED = vocabulary("coupon promo promotion voucher campaign experiment offer")


@lru_cache(maxsize=8192)
def words(name: str) -> tuple[str, ...]:
    """`SupportRepId` and `support_rep_id` are the same words."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[A-Za-z])(?=[0-9])", " ", name)
    return tuple(re.findall(r"[^\W_]+", spaced.lower())) or (name,)


def has_word(name: str, known: frozenset[str]) -> bool:
    return not known.isdisjoint(words(name))


def is_identifier(name: str) -> bool:
    return words(name)[-1] in IDENTIFIERS or words(name)[0] == "id"


def entity(table: str) -> tuple[str, ...]:
    """What one row of a table is: `dim_customers` holds a `customer`."""
    parts = words(table)
    if len(parts) > 1 and parts[0] in vocabulary("dim fact fct stg raw tbl src"):
        parts = parts[1:]
    return (*parts[:-1], singular(parts[-1]))


def singular(word: str) -> str:
    if word == "people":
        return "person"
    for ending, instead in ((r"(?<!mov)ies$", "y"), (r"(ss|x|ch|sh|tus)es$", r"\1"), (r"(?<![su])s$", "")):
        if re.search(ending, word):
            return re.sub(ending, instead, word)
    return word
