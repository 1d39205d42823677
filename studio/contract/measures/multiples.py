import math
import re
from collections.abc import Iterable
from typing import Any

from studio.contract.mappings import is_number
from studio.contract.measures.base import Measure, ValueMeasure, with_fields
from studio.contract.measures.forms import Form, typed_number
from studio.contract.tables import Column
from studio.contract.types.type_names import SqlType
from studio.contract.types.values import SQL_NUMBER, sql_number
from studio.contract.versions import OdcsVersion
from studio.contract.wording import number
from studio.document.numbers import exact
from studio.errors import EditRefused

_SPARE_PLACES = 4


@with_fields
class MultipleOf(ValueMeasure):
    kind = "multipleOf"
    logical_types = ("number", "integer")
    option_keys = ("multipleOf",)
    form_order = 6
    step: int | float

    def _implies(self, other: Measure) -> bool:
        if not isinstance(other, MultipleOf) or not math.isfinite(self.step):
            return False
        return (exact(self.step) / exact(other.step)) % 1 == 0

    def takes_every_value(self, type_: SqlType, logical: str | None) -> bool:
        return logical == "integer" and (1 / exact(self.step)) % 1 == 0

    @property
    def promise(self) -> str:
        return f"multiple of {number(self.step, None)}"

    @property
    def good_value(self) -> str:
        return f"a {self.promise}"

    @classmethod
    def from_option(cls, column: Column, key: str, value: Any) -> Measure | None:
        return cls(column.field, value) if is_number(value) and 0 < value < math.inf else None

    def as_options(self, standard: OdcsVersion) -> dict[str, Any]:
        return {"multipleOf": self.step}

    def as_conditions(self, dialect: str | None) -> list[str]:
        values = ["{property}"]
        if self.step % 1:
            # No float is exactly a multiple of 0.1.
            places = min(_SPARE_PLACES - int(exact(self.step).as_tuple().exponent), 30)
            values.insert(0, f"CAST({{property}} AS DECIMAL(38, {places}))")
        return [f"MOD({value}, {self.step}) <> 0" for value in values]

    @classmethod
    def from_condition(cls, condition: str, column: Column | None) -> Iterable[Measure]:
        if column and (found := re.search(rf", ({SQL_NUMBER})\) <> 0", condition)) and 0 < float(found[1]) < math.inf:
            yield cls(column.field, sql_number(found[1]))

    @classmethod
    def forms(cls) -> dict[str, Form]:
        def build(column: Column, text: str) -> Measure:
            if (step := typed_number(text)) <= 0:
                raise EditRefused("The step must be above 0.")
            return cls(column.field, step)

        return {"multiple": Form("Multiple of", build, "Step", "5")}

    def as_form(self) -> tuple[str, str]:
        return "multiple", str(self.step)
