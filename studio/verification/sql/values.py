"""The values that rules look at: columns, and what is inside JSON, structs, maps and arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from studio.contract.measures import ITEMS, MAP_KEYS, MAP_VALUES, Field
from studio.contract.types.column_types import EXACT_NUMBER
from studio.contract.types.type_names import SqlType
from studio.errors import StudioError
from studio.sources import match_name
from studio.sources.sql.dialect import Dialect, operand
from studio.verification.catalog.scope import Scope

TEXT, JSON = SqlType("text"), SqlType("json")
EACH = (ITEMS, MAP_KEYS, MAP_VALUES)


class NoSuchPart(StudioError):
    """A value's type has no room for the property or the items that a contract gives it."""


@dataclass(frozen=True)
class Value:
    dialect: Dialect
    expression: exp.Expr
    type: SqlType
    field: Field
    type_name: str = ""
    parent: Value | None = None  # the object that it is a member of
    exact: exp.Expr | None = None  # for a double: the number as written where the double rounds it, and else null

    @property
    def sql(self) -> exp.Expr:
        return operand(self.expression.copy())

    @property
    def text(self) -> exp.Expr:
        return self.dialect.text(*self._plain)

    @property
    def exact_text(self) -> exp.Expr:
        return self.dialect.exact_text(*self._plain)

    @property
    def key(self) -> exp.Expr:
        """In a form that compares exactly, and is null when the value is."""
        type_ = self.type
        if type_.is_json:
            text = self.dialect.exact_text(self.expression, type_)
            return when(self.is_present, text) if self.field.steps else text
        if self.exact:
            return when(self.is_present, self.dialect.fill(self.dialect.EXACT_KEY, self.expression, self.exact))
        # Some types, such as xml and point, have no equality at all.
        as_text = type_.is_text or type_.logical is None or type_.name == "xml" or _holds_json(type_)
        return self.exact_text if as_text else self.sql

    @property
    def is_null(self) -> exp.Expr:
        """Inside a column, JSON's null is null too."""
        if self.type.is_json and self.field.steps:
            kind = self.dialect.fill(self.dialect.JSON_KIND, self.expression)
            return equal(exp.Coalesce(this=kind, expressions=[exp.Literal.string("null")]), "null")
        return self.dialect.is_null(self.expression, self.type)

    @property
    def is_present(self) -> exp.Expr:
        return exp.Not(this=self.is_null)

    def is_kind(self, kind: str) -> exp.Expr:
        """For JSON."""
        return equal(self.dialect.fill(self.dialect.JSON_KIND, self.expression), kind)

    def of_json(self, kind: str, template: str | None) -> exp.Expr:
        """The template's result for JSON of that kind, and null for any other."""
        return when(self.is_kind(kind), self.dialect.fill(template, self.expression))

    def as_number(self) -> Value:
        """For JSON. Null where it is not a number."""
        number = self.of_json("number", self.dialect.JSON_NUMBER)
        exact = self.of_json("number", self.dialect.JSON_EXACT) if self.dialect.JSON_EXACT else None
        return replace(self, expression=number, type=self.dialect.JSON_NUMBER_TYPE, exact=exact)

    def exactly(self, test: Callable[[Value], exp.Expr]) -> exp.Expr:
        """A test of a number, on all its digits where they are known."""
        if self.exact is None:
            return test(self)
        in_full = replace(self, expression=self.exact, type=EXACT_NUMBER, exact=None)
        return when(in_full.is_null, test(self), test(in_full))

    def opened(self) -> Value:
        """Ready to be looked inside: text is read as JSON where the engine can do so safely."""
        if self.type.is_text and self.dialect.TEXT_AS_JSON:
            return replace(self, expression=self.dialect.fill(self.dialect.TEXT_AS_JSON, self.expression), type=JSON)
        return self

    def member(self, name: str) -> Value:
        value, dialect = self.opened(), self.dialect
        if value.type.is_json:
            inner, type_ = dialect.json_member(value.expression, name), JSON
        elif value.type.name == "map":
            inner, type_ = dialect.fill(dialect.MAP_VALUE, value.expression, exp.Literal.string(name)), _item(value)
        elif actual := match_name(name, members := dict(value.type.fields)):
            inner, type_ = dialect.struct_member(value.expression, actual), members[actual]
        else:
            raise NoSuchPart(f"`{self.field}` is {self.spelled_type}, which has no property `{name}`.")
        return _value(dialect, inner, type_, self.field.child(name), parent=value)

    def each(self, step: str | None) -> tuple[exp.Expr, exp.Expr, Value]:
        """Its items, keys or values as an array; a name for one of them; and the value of that name."""
        value, dialect = self.opened(), self.dialect
        if value.type.is_json:
            template = {ITEMS: dialect.JSON_ITEMS, MAP_KEYS: dialect.JSON_KEYS, MAP_VALUES: dialect.JSON_VALUES}[step]
            array, type_ = value.of_json("array" if step is ITEMS else "object", template), JSON
        elif step is ITEMS and value.type.name == "array":
            array, type_ = value.expression, _item(value)
        elif step is not ITEMS and value.type.name == "map":
            array = dialect.fill(dialect.MAP_KEYS if step == MAP_KEYS else dialect.MAP_VALUES, value.expression)
            type_ = _item(value)
        else:
            raise NoSuchPart(f"`{self.field}` is {self.spelled_type}, not {'an array' if step is ITEMS else 'a map'}.")
        name = dialect.column(f"_item{len(self.field.steps) + 1}")
        return array, name, _value(dialect, name, TEXT if step == MAP_KEYS else type_, self.field.child(step))

    def unfit(self, what: str) -> StudioError:
        return StudioError(f"{what} cannot apply to `{self.field}`, which is {self.spelled_type}.")

    @property
    def spelled_type(self) -> str:
        return self.type_name or spelled(self.type)

    @property
    def _plain(self) -> tuple[exp.Expr, SqlType]:
        if self.type.is_json and self.dialect.JSON_TEXT:
            return self.dialect.fill(self.dialect.JSON_TEXT, self.expression), TEXT
        return self.expression, self.type


def column_value(field: Field, scope: Scope, qualified: bool = False, alias: str | None = None) -> Value:
    column = scope.column(field)
    name = scope.dialect.column(column.name, table := scope.table.name if qualified else alias)
    value = _value(scope.dialect, name, column.type, Field(column.name), column.type_name)
    return replace(value, exact=scope.dialect.column(column.exact, table)) if column.exact else value


def single_value(field: Field, scope: Scope, qualified: bool = False) -> Value:
    if field.repeats:
        raise StudioError(f"This rule needs one value in each row, and a row can hold many of `{field}`.")
    return last_value(field, scope, qualified)


def last_value(field: Field, scope: Scope, qualified: bool = False) -> Value:
    """Where a field leads. Inside an array it names an item, so only its type means anything alone."""
    value = column_value(field, scope, qualified)
    for step in field.steps:
        value = value.each(step)[2] if step is ITEMS or step in EACH else value.member(step)
    return value


def anywhere(
    value: Value, steps: Sequence[str | None], test: Callable[[Value], exp.Expr], joins: bool = False
) -> exp.Expr:
    """Whether the test holds where the steps lead, for some item if they lead through arrays."""
    if not steps:
        return test(value)
    step, dialect = steps[0], value.dialect
    if step is not ITEMS and step not in EACH:
        return anywhere(value.member(step), steps[1:], test, joins)
    array, name, item = value.each(step)
    template = (joins and dialect.ANY_ITEM_JOINED) or dialect.ANY_ITEM
    return dialect.fill(template, array, name, anywhere(item, steps[1:], test, joins))


def spelled(type_: SqlType) -> str:
    if type_.name == "array" and type_.item:
        return spelled(type_.item) + "[]"
    return type_.name + (f"({','.join(map(str, type_.parameters))})" if type_.parameters else "")


def all_of(*conditions: exp.Expr) -> exp.Expr:
    return exp.and_(*conditions, copy=False) if conditions else equal(exp.Literal.number(1), 1)


def any_of(*conditions: exp.Expr) -> exp.Expr:
    return exp.or_(*conditions, copy=False) if conditions else never()


def negation(condition: exp.Expr) -> exp.Expr:
    return exp.Not(this=operand(condition))


def never() -> exp.Expr:
    # SQL Server has no FALSE.
    return equal(exp.Literal.number(1), 0)


def when(condition: exp.Expr, then: exp.Expr, otherwise: exp.Expr | None = None) -> exp.Expr:
    return exp.Case(ifs=[exp.If(this=condition, true=then)], default=otherwise)


def equal(value: exp.Expr, literal: str | int) -> exp.Expr:
    return exp.EQ(this=operand(value), expression=exp.convert(literal))


def is_null(value: exp.Expr) -> exp.Expr:
    return exp.Is(this=operand(value), expression=exp.Null())


def _value(
    dialect: Dialect, sql: exp.Expr, type_: SqlType, field: Field, type_name: str = "", parent: Value | None = None
) -> Value:
    # What comes out of JSON is in the right form already.
    converts = type_.is_json and type_ is not JSON
    return Value(dialect, dialect.fill(dialect.AS_JSON, sql) if converts else sql, type_, field, type_name, parent)


def _item(value: Value) -> SqlType:
    return value.type.item or TEXT


def _holds_json(type_: SqlType) -> bool:
    inner = [member for _, member in type_.fields] + ([type_.item] if type_.item else [])
    return type_.name == "json" or any(map(_holds_json, inner))
