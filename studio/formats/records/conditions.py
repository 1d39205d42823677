"""Parses the condition of a SQL rule that only compares the fields of one record.

The result has no third truth value: negations are pushed inward, and each comparison is false on a null.
"""

from dataclasses import dataclass
from typing import Literal

from sqlglot import exp

from studio.contract import Rule
from studio.contract import measures as m
from studio.contract.types.value_formats import NUMBER_TYPES
from studio.document.numbers import read_number
from studio.formats.account import NotConvertible
from studio.formats.exports.warehouse import Warehouse
from studio.formats.records.shape import Record, RecordField
from studio.verification.sql.predicates import breaks, counted_in

_SIGNS: dict[type, str] = {exp.EQ: "==", exp.NEQ: "!=", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_NEGATED = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_NEEDS_DATABASE = "Its SQL does more than compare the fields of one record."


@dataclass(frozen=True)
class Junction:
    word: Literal["and", "or"]
    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class IsNull:
    value: RecordField
    null: bool


@dataclass(frozen=True)
class FieldComparison:
    value: RecordField
    sign: str  # Python's, with `in` and `not in`
    other: RecordField | m.Scalar | tuple[m.Scalar, ...]


Condition = Junction | IsNull | FieldComparison


def broken_when(rule: Rule, record: Record, warehouse: Warehouse) -> Condition:
    """Returns the condition under which a record breaks the rule. Raises StudioError if it needs a database."""
    if counted_in(rule) is None:
        raise NotConvertible(_NEEDS_DATABASE)
    values = {value.name.casefold(): value for value in record.values}
    return _read(breaks(rule.measure, warehouse.scope(rule.table)), values, True)


def _read(node: exp.Expr, values: dict[str, RecordField], wanted: bool) -> Condition:
    """Returns the condition under which the node has the truth value `wanted`."""
    node = node.unnest()
    wanted = wanted != bool(node.args.get("negate"))
    match node:
        case exp.Not():
            return _read(node.this, values, not wanted)
        case exp.And() | exp.Or():
            parts = tuple(_read(part, values, wanted) for part in node.flatten())
            return Junction("and" if isinstance(node, exp.And) == wanted else "or", parts)
        case exp.Is(expression=exp.Null()) if isinstance(value := _operand(node.this, values), RecordField):
            return IsNull(value, wanted)
        case exp.Between():
            return _read(exp.and_(node.this >= node.args["low"], node.this <= node.args["high"]), values, wanted)
        case exp.In() if node.expressions and isinstance(value := _operand(node.this, values), RecordField):
            listed = [_comparison(value, "==", _operand(each, values)).other for each in node.expressions]
            constants = tuple(each for each in listed if isinstance(each, m.Scalar))
            if len(constants) == len(listed):
                return FieldComparison(value, "in" if wanted else "not in", constants)
        case exp.Column() if isinstance(value := _operand(node, values), RecordField):
            return _comparison(value, "==", wanted)
        case exp.Binary() if type(node) in _SIGNS:
            sign = _SIGNS[type(node)] if wanted else _NEGATED[_SIGNS[type(node)]]
            left, right = _operand(node.this, values), _operand(node.expression, values)
            if isinstance(left, RecordField):
                return _comparison(left, sign, right)
            if isinstance(right, RecordField):
                return _comparison(right, _MIRRORED.get(sign, sign), left)
    raise NotConvertible(_NEEDS_DATABASE)


def _operand(node: exp.Expr, values: dict[str, RecordField]) -> RecordField | m.Scalar:
    node = node.unnest()
    if isinstance(node, exp.Column) and node.name.casefold() in values:
        return values[node.name.casefold()]
    if node.is_number:
        number = node.to_py()
        return number if isinstance(number, int) else read_number(number)
    if node.is_string or isinstance(node, exp.Boolean):
        constant: str | bool = node.this
        return constant
    raise NotConvertible(_NEEDS_DATABASE)


def _comparison(value: RecordField, sign: str, other: RecordField | m.Scalar) -> FieldComparison:
    """Refuses mixed types and the order of text, which depend on the casts and collation of a database."""
    constants: dict[type, str] = {str: "string", bool: "boolean", int: "number", float: "number"}
    kinds = [value.type, other.type if isinstance(other, RecordField) else constants[type(other)]]
    left, right = ("number" if kind in NUMBER_TYPES else kind for kind in kinds)
    unordered = left in ("string", "boolean") and sign not in ("==", "!=")
    if left != right or left in (None, "object", "array") or unordered:
        raise NotConvertible(_NEEDS_DATABASE)
    return FieldComparison(value, sign, other)
