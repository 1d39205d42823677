"""Exports a Pydantic 2 model for each table. The contract's text enters the code only as string literals."""

import keyword
import math
import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from studio.contract import Contract
from studio.contract import measures as m
from studio.contract.mappings import text_of
from studio.contract.sql_names import identifiers, unique_name
from studio.contract.types.column_types import FLOAT_WHOLE
from studio.contract.types.date_patterns import date_regex, is_iso_8601, strptime_formats
from studio.contract.types.value_formats import TEXT_FORMATS, TIME_TYPES
from studio.contract.types.values import Typed
from studio.contract.write.placement import plain_name
from studio.errors import StudioError
from studio.formats.account import Account, NotConvertible
from studio.formats.exports import sql
from studio.formats.exports.targets import Exported, ExportSettings
from studio.formats.exports.warehouse import Warehouse
from studio.formats.records.conditions import Condition, FieldComparison, IsNull, Junction, broken_when
from studio.formats.records.shape import Constraint, DecimalPlaces, Record, RecordField, TypedBound, ValueList, records
from studio.sources.sql.patterns import PYTHON, translate
from studio.verification.sql.value_tests import PRECISION

_IMPORTS = {
    "datetime": ("date", "datetime", "time"),
    "decimal": ("Decimal",),
    "fractions": ("Fraction",),
    "typing": ("Annotated", "Any", "Literal"),
    "uuid": ("UUID",),
    "zoneinfo": ("ZoneInfo",),
    "pydantic": ("AfterValidator", "BaseModel", "ConfigDict", "Field", "StrictBool", "StrictInt", "StrictStr"),
}
_IMPORTS["pydantic"] += ("BeforeValidator", "StrictFloat", "model_validator")
_TYPES = {
    "string": "StrictStr",
    "integer": "StrictInt",
    "number": "StrictFloat",
    "boolean": "StrictBool",
    "date": "date",
}
_TYPES |= {"timestamp": "datetime", "time": "time", "object": "dict[str, Any]", "array": "list[Any]"}
# Names that a field or a class would hide from the code around it, or that BaseModel has.
_IN_USE = {name for names in _IMPORTS.values() for name in names} | {"float", "dict", "list", "str", "len", "set", "re"}
_IN_USE |= {"construct", "copy", "json", "schema", "schema_json", "validate", "fields", "parse_obj", "parse_raw"}
_IN_USE |= {"parse_file", "from_orm", "update_forward_refs", "must", "Config", "ValueError", "all"}
_ANY_NUMBER = "StrictInt | Annotated[StrictFloat, Field(allow_inf_nan=False)]"
_BOUNDS = {">=": "ge", ">": "gt", "<=": "le", "<": "lt"}
_FUNCTIONS = {
    "must": """def must(holds, promise):
    def check(value):
        if not holds(value):
            raise ValueError(promise)
        return value

    return AfterValidator(check)
""",
    "whole": """def whole(value):
    # 12.0 is an integer. Beyond 2^53 a float no longer says which.
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
""",
    "multiple": """def multiple(value, step, precision):
    # No float is exactly 0.3, so a float is a multiple when it is one to within its own precision.
    times = value / step
    return abs(times) > 2**53 or abs(times - round(times)) * precision <= abs(times)
""",
    "written": """def written(kind, pattern, *formats):
    # Pydantic alone would also take a number for a time, and a date for a timestamp.
    def read(value):
        if isinstance(value, kind):
            return value
        if not isinstance(value, str) or not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(f"not written as this {kind.__name__} should be")
        for each in formats:
            try:
                moment = datetime.strptime(value, each)
            except ValueError:
                continue
            return moment.timetz() if kind is time else moment.date() if kind is date else moment
        return kind.fromisoformat(value.upper())

    return BeforeValidator(read)
""",
    "clock": """def clock(value, zone):
    moment = datetime.combine(date.today(), value)
    return (moment.astimezone(ZoneInfo(zone)) if moment.tzinfo else moment).time()
""",
    "hyphenated": f"""def hyphenated(value):
    if isinstance(value, str) and not re.fullmatch(r"{TEXT_FORMATS["uuid"]}", value):
        raise ValueError("not a UUID with hyphens")
    return value
""",
    "zoned": """def zoned(moment, zone):
    return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone))
""",
}
_IN_USE |= {*_FUNCTIONS, "isinstance", "abs", "int", "round"}


def models(contract: Contract, settings: ExportSettings) -> Exported:
    account = Account(contract)
    module = _Module(account, Warehouse.of(contract, settings))
    for record in records(contract, account):
        module.model(record.table.name, record.table.settings, record.values, record)
    account.add_all_rules()
    name = identifiers([contract.name])[contract.name].lower()
    return Exported({f"{name}.py": module.text(plain_name(contract.name))}, account.entries)


@dataclass
class _Module:
    account: Account
    warehouse: Warehouse
    classes: list[str] = field(default_factory=list)
    taken: set[str] = field(default_factory=lambda: {name.casefold() for name in _IN_USE if name[0].isupper()})

    def text(self, contract: str) -> str:
        used = _names_in("\n".join(self.classes))
        parts = [*(code for name, code in _FUNCTIONS.items() if name in used), *self.classes]
        used = _names_in("\n".join(parts))
        imports = ["import re\n"] if "re" in used else []
        for module, names in _IMPORTS.items():
            if wanted := sorted(used.intersection(names)):
                imports.append(("\n" if module == "pydantic" else "") + f"from {module} import {', '.join(wanted)}\n")
        header = f'"""Written by `studio export` from the contract {contract}."""\n\n'
        return "\n\n".join([header + "".join(imports).lstrip("\n"), *parts])

    def model(
        self, title: str, settings: dict[str, Any], values: list[RecordField], record: Record | None = None
    ) -> str:
        words = "".join(word[0].upper() + word[1:] for word in re.findall("[A-Za-z0-9]+", title))
        is_name = words[:1].isalpha() and not keyword.iskeyword(words)
        name = unique_name(words if is_name else f"Record{words}", self.taken)
        attributes = _attributes(values)
        fields = [self._field(value, attributes[value.name], name) for value in values]
        checks = self._row_checks(record, attributes) if record else []
        config = ['regex_engine="python-re"'] if any("pattern=" in line for line in fields) else []
        # A rule on an object's keys counts those that the contract does not list.
        config += [] if record else ['extra="allow"']
        described = text_of(settings, "description")
        blocks = [
            [_docstring(described)] if described else [],
            [f"model_config = ConfigDict({', '.join(config)})"] if config else [],
            fields,
        ]
        if checks:
            blocks.append(['@model_validator(mode="after")', "def _check_row(self):", *checks, "    return self"])
        body = "\n\n".join("\n".join(f"    {line}" for line in block) for block in blocks if block) or "    pass"
        self.classes.append(f"class {name}(BaseModel):\n{body}\n")
        return name

    def _field(self, value: RecordField, attribute: str, owner: str) -> str:
        described = text_of(value.column.settings, "description")
        named = {"alias": value.name if attribute != value.name else None, "description": described}
        arguments = [f"{key}={_literal(text)}" for key, text in named.items() if text is not None]
        default = "" if value.required else " = None"
        if arguments:
            default = f" = Field({', '.join(arguments if value.required else ['None', *arguments])})"
        return f"{attribute}: {self._annotation(value, owner)}{default}"

    def _annotation(self, value: RecordField, owner: str) -> str:
        base, limits = self._base(value, owner), dict[str, str]()
        checks = ['must(lambda v: v is not None, "never null")'] if base == "Any" and value.required else []
        limits |= {"allow_inf_nan": "False"} if base == "StrictFloat" else {}
        unless_null = "v is None or " if base == "Any" else ""
        only = value.constraints[0][1] if len(value.constraints) == 1 and base == "StrictStr" else None
        as_literal = only.values if isinstance(only, ValueList) and only.allowed else ()
        for rule, constraint in () if as_literal else value.constraints:
            try:
                key, limit, test = _constraint_code(constraint, value, base)
            except StudioError as reason:
                self.account.refuse(rule, reason)
                continue
            if key and key not in limits and base != _ANY_NUMBER:
                limits[key] = limit
            else:
                checks.append(f"must(lambda v: {unless_null}{test}, {_literal(sql.title(rule))})")
        if as_literal:
            base = f"Literal[{', '.join(_literal(str(each)) for each in as_literal)}]"
        checks += _type_checks(value, base)
        parts = [base, *([f"Field({', '.join(f'{k}={v}' for k, v in limits.items())})"] if limits else []), *checks]
        annotation = f"Annotated[{', '.join(parts)}]" if len(parts) > 1 else base
        return annotation if value.required or annotation == "Any" else f"{annotation} | None"

    def _base(self, value: RecordField, owner: str) -> str:
        type_ = value.resolved.type
        if value.type == "object" and value.members:
            return self.model(f"{owner} {value.column.name}", {}, value.members)
        if value.type == "array" and value.item:
            return f"list[{self._annotation(value.item, f'{owner} {value.column.name}')}]"
        if value.type == "number" and type_.name == "numeric":
            if type_ == value.resolved.physical:
                return "Decimal"
            # A float would round a large whole number.
            if any(_needs_exact_integers(constraint) for _, constraint in value.constraints):
                return _ANY_NUMBER
        return "UUID" if type_.name == "uuid" else _TYPES.get(value.type or "", "Any")

    def _row_checks(self, record: Record, attributes: dict[str, str]) -> list[str]:
        lines = []
        for rule in record.conditions:
            try:
                broken = _condition(broken_when(rule, record, self.warehouse), attributes)
                lines += [f"    if {broken}:", f"        raise ValueError({_literal(sql.title(rule))})"]
            except StudioError as reason:
                self.account.refuse(rule, reason)
        return lines


def _type_checks(value: RecordField, base: str) -> list[str]:
    """Returns validators for where Pydantic's type accepts more, or less, than the column's."""
    resolved = value.resolved
    if value.type not in TIME_TYPES:
        return {"StrictInt": ["BeforeValidator(whole)"], "UUID": ["BeforeValidator(hyphenated)"]}.get(base, [])
    if pattern := resolved.date_pattern:
        formats = strptime_formats(pattern) if base == "date" or not is_iso_8601(pattern) else []
        arguments = [date_regex(pattern), *formats]
    else:
        arguments = [replace(resolved, zoned=None).iso_spelling(r"\d{4}-\d\d-\d\d")]
    checks = [f"written({base}, {', '.join(map(_literal, arguments))})"]
    if resolved.zoned is not None and base != "date":
        test, promise = ("is not", "with") if resolved.zoned else ("is", "without")
        checks.append(f'must(lambda v: v.tzinfo {test} None, "{promise} an offset")')
    return checks


def _needs_exact_integers(constraint: Constraint) -> bool:
    numbers = (
        constraint.values
        if isinstance(constraint, ValueList)
        else [constraint.limit]
        if isinstance(constraint, TypedBound)
        else []
    )
    large = any(isinstance(each, Decimal) and abs(each) >= FLOAT_WHOLE for each in numbers)
    return large or isinstance(constraint, m.MultipleOf)


def _constraint_code(constraint: Constraint, value: RecordField, base: str) -> tuple[str | None, str, str]:
    """Returns the name and value of an argument of `Field`, if there is one, and the same test as code on `v`."""
    zone = _literal(value.resolved.timezone)
    keys = "v.model_dump(by_alias=True, exclude_unset=True)" if value.members else "v"
    subject = {"UUID": "str(v)", "datetime": f"zoned(v, {zone})", "time": f"clock(v, {zone})"}.get(base, keys)
    match constraint:
        case ValueList(values, allowed):
            listed = ", ".join(_constant(each, base, zone) for each in values)
            return None, "", f"{subject} {'in' if allowed else 'not in'} [{listed}]"
        case m.Invalid(_, _, str(pattern)):
            written = _literal(translate(pattern, PYTHON))
            return "pattern" if subject == "v" else None, written, f"re.search({written}, {subject})"
        case TypedBound(sign, limit):
            constant = _constant(limit, base, zone)
            is_plain = isinstance(limit, Decimal) and (
                base != "StrictInt" or (limit == int(limit) and abs(limit) <= 2**63)
            )
            return _BOUNDS[sign] if is_plain else None, constant, f"{subject} {sign} {constant}"
        case m.MultipleOf(_, step) if base == "StrictInt" and isinstance(step, int):
            return None, "", f"v % {step} == 0"
        case m.MultipleOf(_, step):
            exactly = f'Fraction(v) % Fraction("{step}") == 0'
            nearly = f"multiple(v, {step}, {PRECISION['real' if value.resolved.type.name == 'real' else 'double']})"
            either = f"({exactly} if 2**53 <= abs(v) < 1e20 else {nearly})"
            return None, "", {"StrictFloat": nearly, _ANY_NUMBER: either}.get(base, exactly)
        case DecimalPlaces(count):
            return None, "", f"Fraction(v) * 10**{count} % 1 == 0"
        case m.Size(_, _, sign, limit):
            key = None if subject != "v" else "min_length" if sign == ">=" else "max_length"
            return key, str(limit), f"len({subject}) {sign} {limit}"
        case m.UniqueItems():
            return None, "", "all(item not in v[:index] for index, item in enumerate(v))"
        case m.RequiredKeys(_, names):
            return None, "", f"all(key in {keys} for key in [{', '.join(map(_literal, names))}])"
    raise NotConvertible("Pydantic has no form for this rule.")


def _constant(item: Typed, base: str, zone: str) -> str:
    if isinstance(item, str | bool):
        return _literal(item)
    if isinstance(item, Decimal):
        exact = base == "Decimal" or (base == "StrictInt" and item != int(item))
        return f'Decimal("{item}")' if exact else str(int(item) if item == int(item) and abs(item) < 2**128 else item)
    if isinstance(item, datetime) and base == "date":
        return f'date.fromisoformat("{item.date()}")'
    moment = f'{base}.fromisoformat("{item}")'
    return moment if base == "time" else f"zoned({moment}, {zone})"


def _condition(condition: Condition, attributes: dict[str, str], nested: bool = False) -> str:
    def operand(value: RecordField) -> str:
        name = f"self.{attributes[value.name]}"
        if value.type == "timestamp":
            return f"zoned({name}, {_literal(value.column.timezone)})"
        # A Decimal 0.1 is not the float 0.1.
        return f"float({name})" if value.type == "number" else name

    match condition:
        case Junction(word, parts):
            text = f" {word} ".join(_condition(part, attributes, nested=True) for part in parts)
            return f"({text})" if nested else text
        case IsNull(value, null):
            return f"self.{attributes[value.name]} is {'' if null else 'not '}None"
        case FieldComparison(value, sign, other):
            fields = [each for each in (value, other) if isinstance(each, RecordField)]
            present = [f"self.{attributes[each.name]} is not None" for each in fields if not each.required]
            if isinstance(other, tuple):
                right = f"[{', '.join(map(_literal, other))}]"
            else:
                right = operand(other) if isinstance(other, RecordField) else _literal(other)
            return " and ".join([*present, f"{operand(value)} {sign} {right}"])


def _attributes(values: list[RecordField]) -> dict[str, str]:
    """A Python name for each field. Pydantic keeps names that start with `_` or `model_` for itself."""
    names = identifiers(value.name for value in values)
    taken = {name.casefold() for name in names.values()}
    for physical, name in names.items():
        if name.startswith(("_", "model_")):
            names[physical] = unique_name(f"field_{name.lstrip('_')}", taken)
        elif keyword.iskeyword(name) or name in _IN_USE:
            names[physical] = unique_name(f"{name}_", taken)
    return names


def _literal(value: m.Scalar) -> str:
    if isinstance(value, str):
        plain = value.isprintable() and '"' not in value and not value.endswith("\\")
        return f'{"r" if chr(92) in value else ""}"{value}"' if plain else repr(value)
    return f'float("{value}")' if isinstance(value, float) and not math.isfinite(value) else repr(value)


def _docstring(text: str) -> str:
    line = " ".join(text.split())
    return f'"""{line}"""' if line.isprintable() and not re.search(r'["\\]', line) else repr(line)


def _names_in(code: str) -> set[str]:
    """Returns the names that the code uses outside string literals."""
    bare = re.sub(r"""r"[^"]*"|"[^"]*"|'(?:[^'\\]|\\.)*'""", "", code)
    return set(re.findall(r"(?<![.\w])[A-Za-z_]\w*", bare))
