"""The parts of PostgreSQL's grammar that sqlglot lacks, or writes back with another meaning.

They are kept in the order in which they are written, so the server decides their precedence.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from sqlglot import exp
from sqlglot.dialects.postgres import Postgres
from sqlglot.parsers.postgres import PostgresParser
from sqlglot.tokenizer_core import Token, TokenType

from studio.sources.sql.own_dialect import keeping_calls, phrase

_SYNTAX = Postgres()
_OPERATOR = re.compile(r"[-+*/<>=~!@#%^&|`?]+")
# These have a precedence of their own. Any other run of the same characters is an operator that a type may define.
_STANDARD = {"+": TokenType.PLUS, "-": TokenType.DASH, "*": TokenType.STAR, "/": TokenType.SLASH, "%": TokenType.MOD}
_STANDARD |= {"<": TokenType.LT, ">": TokenType.GT, "=": TokenType.EQ, "<=": TokenType.LTE, ">=": TokenType.GTE}
_STANDARD |= {"<>": TokenType.NEQ, "!=": TokenType.NEQ, "=>": TokenType.FARROW, "||": TokenType.DPIPE}
_OTHER = TokenType.CARET_AT
_INTERVAL_FIELDS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")
_NORMAL_FORMS = ("NFC", "NFD", "NFKC", "NFKD")
# Calls that take words among their arguments.
_WORDS = {
    "SUBSTRING": "FROM FOR SIMILAR ESCAPE",
    "TRIM": "BOTH LEADING TRAILING FROM",
    "NORMALIZE": " ".join(_NORMAL_FORMS),
    "XMLPARSE": "DOCUMENT CONTENT",
    "XMLEXISTS": "PASSING BY REF VALUE",
}
# Calls that sqlglot reads by another engine's rules. They are ordinary functions here.
_ORDINARY = ("DATE_PART", "JSON_AGG", "JSONB_EXISTS", "CONVERT", "DECODE")


def parse_postgres(sql: str) -> list[exp.Expr | None]:
    tokens = list(_with_whole_operators(_SYNTAX.tokenize(sql), sql))
    return keeping_calls(_Parser, "postgres")(dialect=_SYNTAX).parse(tokens, sql)


def _with_whole_operators(tokens: list[Token], sql: str) -> Iterator[Token]:
    """sqlglot splits the operators that it does not know."""
    run: list[Token] = []
    for token in tokens:
        is_sign = _OPERATOR.fullmatch(sql, token.start, token.end + 1)
        if run and not (is_sign and token.start == run[-1].end + 1):
            yield from _operators(run, sql)
            run = []
        if is_sign:
            run.append(token)
        else:
            yield token
    if run:
        yield from _operators(run, sql)


def _operators(run: list[Token], sql: str) -> Iterator[Token]:
    """As the server's lexer has it, `<-` is two operators and `@-` is one."""
    start, signs = run[0].start, sql[run[0].start : run[-1].end + 1]
    first = signs if re.search("[~!@#%^&|`?]", signs) else signs.rstrip("+-")
    for text in filter(None, (first, *signs[len(first) :])):
        yield Token(_STANDARD.get(text, _OTHER), text, run[0].line, run[0].col, start, start + len(text) - 1)
        start += len(text)


class _Parser(PostgresParser):
    RANGE_PARSERS = {kind: parse for kind, parse in PostgresParser.RANGE_PARSERS.items() if kind is not _OTHER}
    FUNCTION_PARSERS = {
        **{name: parse for name, parse in PostgresParser.FUNCTION_PARSERS.items() if name not in _ORDINARY},
        **{name: lambda self, name=name: self._parse_call_with_words(name) for name in _WORDS},
    }

    def _parse_bitwise(self) -> exp.Expr | None:
        this = super()._parse_bitwise()
        while this and self._match(_OTHER):
            this = phrase(this, self._prev.text, self._required(super()._parse_bitwise()))
        return this

    def _parse_unary(self) -> exp.Expr | None:
        if self._match(_OTHER):
            return phrase(self._prev.text, self._required(self._parse_unary()))
        return super()._parse_unary()

    def _parse_type(self, parse_interval: bool = True, fallback_to_identifier: bool = False) -> exp.Expr | None:
        """Constants such as `interval '1 2:03' day to minute` and `circle '<(0,0),2>'`."""
        name = self._curr
        if fallback_to_identifier or self._next.token_type is not TokenType.STRING:
            return super()._parse_type(parse_interval, fallback_to_identifier)
        if name.token_type is TokenType.VAR and re.fullmatch("[A-Za-z_]+", name.text):
            self._advance(2)
            return self._parse_column_ops(phrase(name.text, exp.Literal.string(self._prev.text)))
        if not self._match_pair(TokenType.INTERVAL, TokenType.STRING):
            return super()._parse_type(parse_interval, fallback_to_identifier)
        interval = exp.Interval(this=exp.Literal.string(self._prev.text))
        fields: list[str] = []
        while self._match_texts((*_INTERVAL_FIELDS, "TO") if fields else _INTERVAL_FIELDS):
            fields.append(self._prev.text.upper())
        return self._parse_column_ops(phrase(interval, *fields))

    def _parse_types(self, *arguments: Any, **options: Any) -> exp.Expr | None:
        if self._match_text_seq("BIT", "VARYING"):
            size = self._match(TokenType.L_PAREN, advance=False) and self._parse_wrapped(self._parse_number)
            return exp.DataType(this=exp.DType.USERDEFINED, kind=f"VARBIT({size.name})" if size else "VARBIT")
        type_ = super()._parse_types(*arguments, **options)
        # sqlglot passes over the ARRAY of `integer ARRAY` at times.
        if type_ and self._prev.token_type is TokenType.ARRAY and not type_.is_type("array"):
            return exp.DataType(this=exp.DType.ARRAY, expressions=[type_], nested=True)
        return type_

    def _parse_is(self, this: exp.Expr | None) -> exp.Expr | None:
        start = self._index
        self._match(TokenType.NOT)
        self._match_texts(_NORMAL_FORMS)
        if this and self._match_texts(("NORMALIZED", "DOCUMENT", "UNKNOWN", "TRUE", "FALSE")):
            return phrase(this, "IS", *(token.text.upper() for token in self._tokens[start : self._index]))
        self._retreat(start)
        return super()._parse_is(this)

    def _parse_between(self, this: exp.Expr | None) -> exp.Between:
        symmetric = self._match_text_seq("SYMMETRIC")
        between = super()._parse_between(this)
        if symmetric:
            between.set("low", phrase("SYMMETRIC", between.args["low"]))
        return between

    def _negate_range(self, this: exp.Expr | None = None) -> exp.Expr | None:
        # A leading NOT would also cover whatever follows, as in `a NOT IN (1) IS TRUE`.
        negated = super()._negate_range(this)
        follows = self._curr.token_type in (TokenType.IS, *self.EQUALITY, *self.COMPARISON)
        return exp.Paren(this=negated) if follows else negated

    def _parse_ordered(self, parse_method: Callable[[], exp.Expr | None] | None = None) -> exp.Ordered | None:
        def key() -> exp.Expr | None:
            this = parse_method() if parse_method else self._parse_disjunction()
            if this and self._match(TokenType.USING):
                if not _OPERATOR.fullmatch(sign := self._curr.text):
                    self.raise_error("Expected an operator")
                self._advance()
                nulls = [n for n in ("FIRST", "LAST") if self._match_text_seq("NULLS", n)]
                return phrase(this, "USING", sign, *(f"NULLS {n}" for n in nulls))
            return this

        return super()._parse_ordered(key)

    def _parse_call_with_words(self, name: str) -> exp.Expr:
        words, arguments = _WORDS[name].split(), []
        while not self._match(TokenType.R_PAREN, advance=False):
            parts: list[exp.Expr | str] = []
            while not self._match(TokenType.COMMA) and not self._match(TokenType.R_PAREN, advance=False):
                is_word = self._match_texts(words)
                parts.append(self._prev.text.upper() if is_word else self._required(self._parse_bitwise()))
            arguments.append(phrase(*parts) if parts else self._required(None))
        call = exp.Anonymous(this=name, expressions=arguments)
        call.meta["built_in"] = True
        return call

    def _required(self, operand: exp.Expr | None) -> exp.Expr:
        if operand is None:
            self.raise_error("Expected an expression")
        return operand or exp.Null()
