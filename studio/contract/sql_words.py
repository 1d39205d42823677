"""A rule's SQL as words, and templates that both write SQL and recognise it.

Words keep their text, so the parts of a query come back as their author wrote them, in any dialect.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from studio.contract.fields import Field
from studio.contract.variables import PLACEHOLDERS, VARIABLE
from studio.engines import engine_named

PLACEHOLDER = re.compile(r"\$?\{(" + "|".join(PLACEHOLDERS) + r")\}")
_MASKED = re.compile(f"{PLACEHOLDER.pattern}|{VARIABLE.pattern}")
_SAME_AS = {"table": "object", "column": "property"}
_HOLE = re.compile(r"@\{(\w+)(?::(\w+))?\}")
_LONGEST_SHAPE = 50_000
_OPENS, _CLOSES = ("(", "[", "case"), (")", "]", "end")
# Outside brackets, these end an expression.
_CLAUSES = frozenset(
    (
        *(",", "select", "from", "where", "group", "having", "order", "limit", "offset", "fetch", "qualify", "window"),
        *("union", "except", "intersect", "join", "when", "then", "else"),
    )
)
_NOT_NAMES = re.compile("null|true|false|not|distinct|case|end|(current_|local)(date|time|timestamp)|sysdate")


class Word(NamedTuple):
    key: str  # equal for words that mean the same
    text: str
    kind: Literal["name", "number", "text", "sign"] = "sign"
    value: str = ""  # of a name or a text, without its quotes
    spaced: bool = True  # from the word before it


Words = tuple[Word, ...]


@lru_cache(maxsize=8192)
def sql_words(sql: str, dialect: str | None) -> Words | None:
    """Without layout and comments. None if a quote or a comment is not closed."""
    import sqlglot  # slow to load

    # Each placeholder becomes one word of the same length, so positions still fit the text.
    masked = _MASKED.sub(lambda found: "_" * len(found[0]), sql)
    try:
        tokens = sqlglot.tokenize(masked, engine_named(dialect).sqlglot_name or "postgres")
    except sqlglot.errors.TokenError:
        return None
    words, end = [], -1
    for token in tokens:
        type_, written, spaced = token.token_type.name, sql[token.start : token.end + 1], token.start > end + 1
        end = token.end
        if type_.endswith("STRING"):
            words.append(Word(written, written, "text", token.text, spaced))
        elif type_.endswith("IDENTIFIER"):
            # The engines that quote names in brackets ignore their case.
            words.append(
                Word(token.text.lower() if written[0] == "[" else written, written, "name", token.text, spaced)
            )
        elif type_ not in ("SEMICOLON", "HINT"):
            words += [_bare(part, spaced or index > 0) for index, part in enumerate(_parts(written, token.text))]
    return tuple(words)


def _parts(written: str, token: str) -> list[str]:
    """A token such as `GROUP BY` is two words, and may have a comment between them."""
    return token.split() if " " in token else [written]


def _bare(text: str, spaced: bool) -> Word:
    if found := PLACEHOLDER.fullmatch(text):
        return Word(f"{{{_SAME_AS.get(found[1], found[1])}}}", text, "name", text, spaced)
    key = text if "${" in text else "<>" if text == "!=" else text.lower()
    if re.fullmatch(r"[0-9.]+(e[-+]?[0-9]+)?", key) and key != ".":
        return Word(key, text, "number", text, spaced)
    is_name = re.fullmatch(r"[^\W0-9]\w*", key) and not _NOT_NAMES.fullmatch(key) and key not in _CLAUSES
    return Word(key, text, "name" if is_name else "sign", text, spaced)


def joined(words: Iterable[Word]) -> str:
    """On one line."""
    return "".join(" " * word.spaced + word.text for word in words).lstrip()


def keys(words: Iterable[Word]) -> tuple[str, ...]:
    return tuple(word.key for word in words if word.key != "as")


def with_placeholders(words: Words, table: str, column: str | None) -> Words:
    """The rule's own table and column compare as `{object}` and `{property}`, however they are named."""
    found: list[Word] = []
    for index, word in enumerate(words):
        before, after = found[-1].key if found else "", words[index + 1].key if index + 1 < len(words) else ""
        name = word.value.casefold() if word.kind == "name" else None
        if keys(found[-3:]) == ("from", "{schema}", ".") and (word.key == "{object}" or name == table.casefold()):
            found[-2:] = [word._replace(key="{object}", spaced=True)]
        elif name == table.casefold() and before == "from" and after not in (".", "("):
            found.append(word._replace(key="{object}"))
        elif column and name == column.casefold() and before not in (".", "::", "as") and after not in (".", "("):
            found.append(word._replace(key="{property}", value=column))
        else:
            found.append(word._replace(value=column) if column and word.key == "{property}" else word)
    return tuple(found)


def own_words(sql: str, dialect: str | None, table: str, field: Field | None) -> Words:
    """Those of a rule that is short enough to have a known shape."""
    words = sql_words(sql, dialect) if len(sql) <= _LONGEST_SHAPE else None
    return with_placeholders(words or (), table, field.column if field and not field.steps else None)


def depths(words: Words) -> Iterator[int]:
    """How many brackets and CASEs are open after each word."""
    depth = 0
    for word in words:
        depth += (word.key in _OPENS) - (word.key in _CLOSES)
        yield depth


def unbracketed(words: Words) -> Words:
    while words[1:] and words[0].key == "(" and words[1].key not in ("select", "with"):
        if 0 in list(depths(words))[:-1]:
            break
        words = words[1:-1]
    return words


def split(words: Words, separator: str) -> list[Words]:
    """At a word outside brackets. The AND of a BETWEEN separates nothing."""
    parts: list[list[Word]] = [[]]
    in_between = False
    for word, depth in zip(words, depths(words), strict=True):
        if depth == 0 and word.key == separator and not (separator == "and" and in_between):
            parts.append([])
            continue
        if depth == 0 and word.key in ("between", "and"):
            in_between = word.key == "between"
        parts[-1].append(word)
    return list(map(tuple, parts))


def conjuncts(condition: Words) -> list[Words]:
    """The parts that must all hold."""
    condition = unbracketed(condition)
    if any(len(split(condition, word)) > 1 for word in ("or", "xor", "||")):
        return [condition]
    parts = split(condition, "and")
    return [each for part in parts for each in conjuncts(part)] if len(parts) > 1 else [condition]


def all_of(conditions: Iterable[Words]) -> str:
    parts = list(conditions)
    loose = [len(parts) > 1 and any(len(split(each, word)) > 1 for word in ("or", "xor", "||")) for each in parts]
    return " AND ".join(f"({joined(each)})" if wrap else joined(each) for each, wrap in zip(parts, loose, strict=True))


def is_expression(words: Words) -> bool:
    levels = list(depths(words))
    ends_it = (
        word.key in _CLAUSES and (before.key, word.key) not in (("distinct", "from"), ("within", "group"))
        for before, word, depth in zip((*words[-1:], *words), words, levels, strict=False)
        if depth == 0
    )
    return bool(words) and min(levels) >= 0 and levels[-1] == 0 and not any(ends_it)


def fill(template: str, **holes: object) -> str:
    return _HOLE.sub(lambda hole: str(holes[hole[1]]), template)


def match(template: str, words: Words, dialect: str | None) -> dict[str, Words] | None:
    """What stands in each hole of a template, whatever the layout, the case of keywords or the use of AS.

    A hole is `@{label}` for an expression, or `@{label:KIND}` for one `name`, `number` or `text`, for a `list` of
    expressions, or for `any` words whose brackets close. Holes with one label hold the same.
    """
    return next(_matches(_steps(template, dialect), words, {}), None)


def first_match(templates: Iterable[str], words: Words, dialect: str | None) -> dict[str, Words] | None:
    return next((found for each in templates if (found := match(each, words, dialect)) is not None), None)


_Step = str | tuple[str, str]  # a word's key, or a hole's label and kind


@lru_cache(maxsize=1024)
def _steps(template: str, dialect: str | None) -> tuple[_Step, ...]:
    parts = _HOLE.split(template)
    steps: list[_Step] = list(keys(sql_words(parts[0], dialect) or ()))
    for label, kind, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        steps += [(label, kind or "expression"), *keys(sql_words(text, dialect) or ())]
    return tuple(steps)


def _matches(steps: tuple[_Step, ...], words: Words, found: dict[str, Words]) -> Iterator[dict[str, Words]]:
    at = done = 0
    for step in steps:
        at += keys(words[at : at + 1]) == () and at < len(words)
        if isinstance(step, tuple):
            break
        if at == len(words) or words[at].key != step:
            return
        at, done = at + 1, done + 1
    else:
        yield from [found] if at == len(words) else []
        return
    (label, kind), rest, words = step, steps[done + 1 :], words[at:]
    for end in _ends(kind, words, rest):
        if keys(found.get(label, words[:end])) == keys(words[:end]):
            yield from _matches(rest, words[end:], {**found, label: words[:end]})


def _ends(kind: str, words: Words, rest: tuple[_Step, ...]) -> Iterator[int]:
    """Where a hole that starts with the first word may end."""
    if kind in ("name", "number", "text"):
        yield from [1] if words and words[0].kind == kind else []
        return
    for end, depth in enumerate(depths(words), 1):
        if depth < 0:
            return
        fits = any(isinstance(step, tuple) for step in rest[:1]) or keys(words[end : end + 2])[:1] == rest[:1]
        if depth or words[end - 1].key == "as" or not fits:
            continue
        parts = [] if kind == "any" else split(words[:end], ",") if kind == "list" else [words[:end]]
        if all(map(is_expression, parts)):
            yield end
