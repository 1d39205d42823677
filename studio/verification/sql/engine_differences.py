"""SQL that engines spell alike and read differently. Translated, it keeps the meaning that it was written with."""

from collections.abc import Mapping
from typing import NoReturn

from sqlglot import exp

from studio.engines import Engine
from studio.engines.base import Rounding
from studio.errors import StudioError
from studio.sources import ColumnInfo
from studio.sources.sql.dialect import Dialect, Untranslatable, operand

_ROUNDED: dict[Rounding, str] = {
    "away": "CASE WHEN _a - FLOOR(_a) = 0.5 THEN _a + SIGN(_a) * 0.5 ELSE ROUND(_a, 0) END",
    "even": "CASE WHEN _a - FLOOR(_a) = 0.5 THEN 2 * ROUND(_a * 0.5, 0) ELSE ROUND(_a, 0) END",
    "down": "SIGN(_a) * FLOOR(ABS(_a))",
}
_FLOATS = (exp.DType.FLOAT, exp.DType.DOUBLE)
_FIXED_TEXTS = (exp.DType.CHAR, exp.DType.NCHAR, exp.DType.BPCHAR)
_SIZED_TEXTS = (*_FIXED_TEXTS, exp.DType.VARCHAR, exp.DType.NVARCHAR)


class Differences:
    """For a tree whose nodes have their types."""

    def __init__(
        self, written_for: Engine, dialect: Dialect, columns: Mapping[str, ColumnInfo], tables: set[str]
    ) -> None:
        self._dialect, self._columns, self._tables = dialect, columns, tables
        self._written, self._running = written_for, dialect.engine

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
            case exp.Bracket() if self._written.index_below_one:
                return self._item(node)
            case exp.Add() | exp.Sub() if self._moves_a_date(node):
                days = exp.Neg(this=operand(node.expression)) if isinstance(node, exp.Sub) else node.expression
                return exp.DateAdd(this=node.this, expression=days, unit=exp.var("DAY"))
            case exp.CurrentDate() if self._running.today.startswith("CAST("):
                return exp.cast(exp.CurrentTimestamp(), "date")
            case exp.Is(expression=exp.Null()):
                return self._null_test(node)
            case _:
                try:
                    return self._dialect.keep_meaning(node, self._column(node), self._written)
                except Untranslatable as advice:
                    self._refuse(node, str(advice))
        return None

    def _moves_a_date(self, step: exp.Binary) -> bool:
        """Elsewhere `CURRENT_DATE - 1` is an error, or takes 1 from the number 20260301."""
        differ = self._written.adds_days_to_dates and not self._running.adds_days_to_dates
        is_date = isinstance(step.this, exp.CurrentDate) or step.this.is_type("date")
        return differ and is_date and _is_integer(step.expression)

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
        if size is None and not cast.to.is_type(exp.DType.BPCHAR):
            size = str(self._written.bare_text_lengths.get("char" if fixed else "varchar", ""))
        text: exp.Expr = type(cast)(this=cast.this, to=exp.DataType.build("text"))
        if not (self._written.cuts_text and size and size.isdecimal()):
            return text
        text = exp.Substring(this=text, start=exp.convert(1), length=exp.Literal.number(size))
        # The padding of `char(n)` is not part of the value.
        return exp.Trim(this=text, position="TRAILING") if fixed and self._written.pads_char else text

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
        index = item.expressions[0]
        ends = list(index.iter_expressions()) if isinstance(index, exp.Slice) else [index]
        if all(end.is_string or (end.is_int and end.to_py() > 0) for end in ends):
            return None
        column = self._column(item.this)
        if isinstance(index, exp.Slice) or column is None or column.type.name != "array":
            self._refuse(item, "Use an index that is a positive number.")
        place = operand(index.copy())
        if self._written.index_below_one == "nothing":
            return exp.case().when(place > 0, item.copy())
        from_end = exp.ArraySize(this=item.this.copy()) + place + 1
        item.set("expressions", [exp.case().when(place < 0, from_end).else_(place.copy())])
        return None

    def _null_test(self, test: exp.Is) -> exp.Expr | None:
        value, negate = test.this.unnest(), test.args.get("negate")
        column = self._column(value)
        is_struct = column is not None and column.type.name == "struct"
        if not self._written.rows_null_by_field:
            if not self._running.rows_null_by_field or column is None or not is_struct:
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
        shown = node.sql(self._written.sqlglot_name)[:80]
        raise StudioError(
            f"`{shown}` cannot be translated for {self._dialect.name}, which reads it differently. {advice}"
        )


def _has_type(value: exp.Expr) -> bool:
    return value.type is not None and not value.is_type("unknown")


def _is_integer(value: exp.Expr) -> bool:
    return value.is_type(*exp.DataType.INTEGER_TYPES)
