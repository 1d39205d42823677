"""Keeping row values out of an engine's error messages.

Any error that comes while rows are read may hold a value, in quotes or not, whole or in part. So a message keeps only
the words of the query itself and the plain words that engines complain in.
"""

import re

_LONGEST_MESSAGE = 500
_PLAIN_WORDS = """
    a access addition after aggregate all allowed already ambiguous an and any are argument arguments array as at bad
    balanced be because been before between big bigint binary bit bool boolean bounds brackets but by byte bytes call
    called can can't cannot cast character characters class clause collation collations column columns command complex
    configuration constraint conversion convert converting could cross-database data database date datetime decimal
    denied depth destination determine digits disk divide division do does domain dotted double during element empty
    encoding end enum error escape exceeded exceeds execute exist expected expression failed field file float for
    foreign format found from full function greater group has have identifier illegal implemented improper in incorrect
    index input int integer interval into invalid is it json key large left length less limit literal logarithm long
    malformed many match materialized may memory mismatch missing misuse mix more multiple multiplication must name
    names near negative no not null number numeric object of on one only operand operation operator option or out
    outside overflow overflows parameter parentheses parse parsing path pattern permission populated position precision
    quantifier query range read-only real recognized references regular relation repetition requires result return
    returned returns root row rows scalar scale schema sequence server size smallint source space specifier square stack
    string subquery subtraction such supported syntax table take temporary text than that the this time timestamp to
    token too transaction truncated tsquery tsvector type types unexpected unit unknown unrecognized unsupported use
    used user uuid valid value values varchar varying view violates was when while with without wrong zero zone
"""
_PLAIN = frozenset(_PLAIN_WORDS.split())
_QUOTED = re.compile(r"""(?<!\w)(["'`])(.*)(?:\1|$)|(?<![\w(,.])-?[0-9][0-9.e+:-]*""", re.DOTALL)
_WORD = re.compile(r"\w+(?:['-]\w+)*(?:\([0-9, ]+\))?")
_TYPE = re.compile(r"(u?int|float|decimal|numeric|varchar|varying|char|character)([0-9]{1,3}|\([0-9, ]+\))")
_LEFT_OUT = "The database gave an error whose text is left out, since it may hold a row's value."


def without_quoted(message: str, sql: str) -> str:
    """Less the numbers and quoted texts that are not in the query. Enough for a statement that is all ours."""
    return _QUOTED.sub(lambda found: found[0] if (found[2] or found[0]) in sql else "…", message)[:_LONGEST_MESSAGE]


def without_values(message: str, sql: str) -> str:
    own = {word.casefold() for word in re.findall(r"\w+", sql)}

    def kept(found: re.Match[str]) -> str:
        word = found[0].casefold()
        known = word in _PLAIN or _TYPE.fullmatch(word) or own.issuperset(re.findall(r"\w+", word))
        return found[0] if known else "…"

    text = re.sub(r"…(?:[^\w\"'`]*…)+", "…", _WORD.sub(kept, without_quoted(message, sql)))
    return text if len(_WORD.findall(text)) > 1 else _LEFT_OUT
