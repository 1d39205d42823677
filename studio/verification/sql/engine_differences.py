"""SQL that engines spell alike and read differently. Translated, it keeps the meaning that it was written with."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NoReturn

from sqlglot import exp

from studio.contract.types.type_names import SqlType
from studio.errors import StudioError
from studio.sources import ColumnInfo
from studio.sources.sql.dialect import Dialect, operand

Rounding = Literal["away", "even", "down"]  # halves away from zero, halves to the even number, or all towards zero


@dataclass(frozen=True)
class _Habits:
    rounds_floats: Rounding = "away"  # ROUND takes exact numbers away from zero everywhere
    casts_floats: Rounding = "away"  # to an integer
    casts_decimals: Rounding = "away"
    cuts_text: bool = True  # in a cast to VARCHAR(n)
    whole_averages: bool = False
    divides_to_floats: bool = False


_TRUNCATING = _Habits(casts_floats="down", casts_decimals="down")
# By sqlglot's name for the syntax.
_HABITS = {
    "postgres": _Habits("even", "even"),
    "duckdb": _Habits(casts_floats="even", cuts_text=False, divides_to_floats=True),
    "mysql": _Habits("even", "even"),
    "sqlite": _Habits(casts_floats="down", casts_decimals="down", cuts_text=False),
    "tsql": _Habits(casts_floats="down", casts_decimals="down", whole_averages=True),
    "hive": _TRUNCATING,
    "databricks": _TRUNCATING,
    "clickhouse": _Habits("even", "down", "down", cuts_text=False),
}
_ROUNDED: dict[Rounding, str] = {
    "away": "CASE WHEN _a - FLOOR(_a) = 0.5 THEN _a + SIGN(_a) * 0.5 ELSE ROUND(_a, 0) END",
    "even": "CASE WHEN _a - FLOOR(_a) = 0.5 THEN 2 * ROUND(_a * 0.5, 0) ELSE ROUND(_a, 0) END",
    "down": "SIGN(_a) * FLOOR(ABS(_a))",
}
_FLOATS = (exp.DType.FLOAT, exp.DType.DOUBLE)
_FIXED_TEXTS = (exp.DType.CHAR, exp.DType.NCHAR, exp.DType.BPCHAR)
_SIZED_TEXTS = (*_FIXED_TEXTS, exp.DType.VARCHAR, exp.DType.NVARCHAR)
_BARE_TSQL_TEXT = 30
_TIMESTAMP = SqlType("timestamp")
_READ_TIMES = (exp.Min, exp.Max, exp.Add, exp.Sub, exp.Cast)


class Differences:
    """For a tree whose nodes have their types."""

    def __init__(self, syntax: str, dialect: Dialect, columns: Mapping[str, ColumnInfo], tables: set[str]) -> None:
        self._syntax, self._dialect, self._columns, self._tables = syntax, dialect, columns, tables
        self._written, self._running = (_HABITS.get(each, _Habits()) for each in (syntax, dialect.sqlglot_name))

    def settle(self, tree: exp.Expr) -> None:
        """In place, from the inside out."""
        floats = {id(node) for node in tree.find_all(exp.Round, exp.Cast) if self._is_float(node.this)}
        for node in reversed(list(tree.walk())):
            if (kept := self._kept(node, id(node) in floats)) is not None:
                kept.type = node.type
                node.replace(kept)

    def _kept(self, node: exp.Expr, of_float: bool) -> exp.Expr | None:
        """What to run in the node's place, if not itself."""
        match node:
            case exp.Round():
                return self._round(node, of_float)
            case exp.Cast() if node.to.is_type(*exp.DataType.INTEGER_TYPES):
                self._integer_cast(node, of_float)
            case exp.Cast() if node.to.is_type(*_SIZED_TEXTS):
                return self._text_cast(node)
            case exp.Avg() if self._written.whole_averages != self._running.whole_averages:
                self._average(node)
            case exp.Bracket() if self._syntax in ("postgres", "duckdb"):
                return self._item(node)
            case exp.Is(expression=exp.Null()):
                return self._null_test(node)
            case exp.Mod() if self._dialect.sqlglot_name == "sqlite" and not all(
                map(_is_integer, node.iter_expressions())
            ):
                # Its `%` drops fractions.
                return exp.Anonymous(this="MOD", expressions=[node.left, node.right])
            case exp.Like() if self._dialect.sqlglot_name == "sqlite" and self._syntax not in ("mysql", "tsql"):
                self._like_in_exact_case(node)
            case exp.Column() if self._dialect.sqlglot_name == "sqlite":
                return self._stored_time(node)
            case exp.LT() | exp.LTE() | exp.GT() | exp.GTE() | exp.EQ() | exp.NEQ() | exp.Between() | exp.In():
                if self._dialect.sqlglot_name == "sqlite" and any(map(_is_timestamp, node.iter_expressions())):
                    for side in [each for each in node.iter_expressions() if not isinstance(each, exp.Query)]:
                        side.replace(self._dialect.comparable(side, _TIMESTAMP))
        return None

    def _round(self, call: exp.Round, of_float: bool) -> exp.Expr | None:
        wanted = self._written.rounds_floats if of_float else "away"
        places = call.args.get("decimals")
        if wanted == "away" == self._running.rounds_floats or (places and not of_float):
            return None
        if not places:
            return self._rounded(call.this, wanted)
        scale = exp.cast(exp.Pow(this=exp.convert(10), expression=places), "double")
        return exp.paren(exp.Div(this=self._rounded(operand(call.this) * scale, wanted), expression=scale.copy()))

    def _integer_cast(self, cast: exp.Cast, of_float: bool) -> None:
        written, running, value = self._written, self._running, cast.this
        ways = (written.casts_floats, written.casts_decimals), (running.casts_floats, running.casts_decimals)
        if ways[0] == ways[1] or (_has_type(value) and not value.is_type(*exp.DataType.REAL_TYPES)):
            return
        if isinstance(value.unnest(), exp.JSONExtractScalar | exp.JSONBExtractScalar):
            return
        if not _has_type(value):
            self._refuse(cast, "Cast the value to a decimal or to text first.")
        cast.set("this", self._rounded(value, written.casts_floats if of_float else written.casts_decimals))

    def _rounded(self, value: exp.Expr, way: Rounding) -> exp.Expr:
        return exp.paren(self._dialect.fill(_ROUNDED[way], operand(value)), copy=False)

    def _text_cast(self, cast: exp.Cast) -> exp.Expr:
        fixed, size = cast.to.is_type(*_FIXED_TEXTS), next((each.name for each in cast.to.expressions), None)
        if size is None and self._syntax == "tsql":
            size = str(_BARE_TSQL_TEXT)
        elif size is None and self._syntax != "mysql" and cast.to.is_type(exp.DType.CHAR, exp.DType.NCHAR):
            size = "1"
        text: exp.Expr = type(cast)(this=cast.this, to=exp.DataType.build("text"))
        if not (self._written.cuts_text and size and size.isdecimal()):
            return text
        text = exp.Substring(this=text, start=exp.convert(1), length=exp.Literal.number(size))
        # The padding of `char(n)` is not part of the value.
        return exp.Trim(this=text, position="TRAILING") if fixed and self._syntax != "mysql" else text

    def _average(self, call: exp.Avg) -> None:
        value = call.this.expressions[0] if isinstance(call.this, exp.Distinct) else call.this
        if self._running.whole_averages:
            if _is_integer(value) or not _has_type(value):
                value.replace(exp.Mul(this=operand(value.copy()), expression=exp.Literal.number("1.0")))
        elif not _has_type(value):
            self._refuse(call, "Cast the value.")
        elif _is_integer(value):
            whole: exp.Expr = call
            while isinstance(whole.parent, exp.Window | exp.Filter) and whole.arg_key == "this":
                whole = whole.parent
            cut = exp.cast(self._rounded(whole, "down"), "bigint", copy=False)
            cut.type = exp.DataType.build("bigint")
            whole.replace(cut)

    def _item(self, item: exp.Bracket) -> exp.Expr | None:
        """An index below 1 finds nothing in PostgreSQL, and counts from the end in DuckDB."""
        index = item.expressions[0]
        ends = list(index.iter_expressions()) if isinstance(index, exp.Slice) else [index]
        if all(end.is_string or (end.is_int and end.to_py() > 0) for end in ends):
            return None
        column = self._column(item.this)
        if isinstance(index, exp.Slice) or column is None or column.type.name != "array":
            self._refuse(item, "Use an index that is a positive number.")
        place = operand(index.copy())
        if self._syntax == "postgres":
            return exp.case().when(place > 0, item.copy())
        from_end = exp.ArraySize(this=item.this.copy()) + place + 1
        item.set("expressions", [exp.case().when(place < 0, from_end).else_(place.copy())])
        return None

    def _null_test(self, test: exp.Is) -> exp.Expr | None:
        """In PostgreSQL a row IS NULL when all its fields are, and IS NOT NULL when none is."""
        value, negate = test.this.unnest(), test.args.get("negate")
        column = self._column(value)
        is_struct = column is not None and column.type.name == "struct"
        if self._syntax != "postgres":
            if self._dialect.sqlglot_name != "postgres" or column is None or not is_struct:
                return None
            is_null = operand(self._dialect.is_null(value, column.type))
            return exp.Not(this=is_null) if negate else is_null
        if isinstance(value, exp.Tuple) or (isinstance(value, exp.Anonymous) and value.name.upper() == "ROW"):
            fields = value.expressions
        elif column and is_struct:
            fields = [self._dialect.struct_member(value, name) for name, _ in column.type.fields]
        elif isinstance(value, exp.Column) and not column and (value.is_star or value.name.casefold() in self._tables):
            self._refuse(test, "Test the row's columns.")
        else:
            return None
        tests = (operand(field).is_(exp.null()) for field in fields)
        return exp.paren(exp.and_(*(each.not_() if negate else each for each in tests)))

    def _like_in_exact_case(self, like: exp.Like) -> None:
        """SQLite's LIKE ignores case, and its GLOB does not."""
        whole = like.parent if isinstance(like.parent, exp.Escape) else like
        if not like.expression.is_string:
            self._refuse(like, "Use ILIKE, or a pattern that is plain text.")
        escape = re.escape(whole.expression.name) if whole is not like else ""

        def sign(found: re.Match[str]) -> str:
            plain = found[0][-1]
            return {"%": "*", "_": "?"}.get(found[0]) or (f"[{plain}]" if plain in "*?[" else plain)

        pattern = re.sub(f"{escape}.|." if escape else ".", sign, like.expression.name, flags=re.DOTALL)
        glob = exp.Paren(this=exp.Glob(this=like.this, expression=exp.Literal.string(pattern)))
        whole.replace(exp.Not(this=glob) if like.args.get("negate") else glob)

    def _stored_time(self, value: exp.Column) -> exp.Expr | None:
        """SQLite holds a time as text in any of several forms, or as a number."""
        column = self._column(value)
        if column and column.type.logical == "timestamp" and isinstance(value.parent, _READ_TIMES):
            return self._dialect.comparable(value, column.type)
        return None

    def _is_float(self, value: exp.Expr) -> bool:
        """sqlglot takes many exact results for floats, so this goes by what they are made of."""
        if isinstance(value, exp.Cast):
            return value.to.is_type(*_FLOATS)
        if isinstance(value, exp.Column | exp.Subquery):
            return value.is_type(*_FLOATS)
        if isinstance(value, exp.Count | exp.Predicate):
            return False
        makes_floats = (exp.Rand, exp.Corr, *((exp.Div, exp.Avg) if self._written.divides_to_floats else ()))
        return isinstance(value, makes_floats) or any(map(self._is_float, value.iter_expressions()))

    def _column(self, value: exp.Expr) -> ColumnInfo | None:
        return self._columns.get(value.name) if isinstance(value, exp.Column) else None

    def _refuse(self, node: exp.Expr, advice: str) -> NoReturn:
        shown = node.sql(self._syntax)[:80]
        raise StudioError(
            f"`{shown}` cannot be translated for {self._dialect.name}, which reads it differently. {advice}"
        )


def _has_type(value: exp.Expr) -> bool:
    return value.type is not None and not value.is_type("unknown")


def _is_timestamp(value: exp.Expr) -> bool:
    return value.is_type("timestamp", "timestamptz")


def _is_integer(value: exp.Expr) -> bool:
    return value.is_type(*exp.DataType.INTEGER_TYPES)
