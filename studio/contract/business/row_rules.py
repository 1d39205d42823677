"""Business rules that one row keeps or breaks by itself."""

import re

from studio.contract.business.base import BusinessRule, Names
from studio.contract.business.value_checks import EXAMPLE, check_sql, read_check
from studio.contract.measures.forms import Setting, typed_number
from studio.contract.measures.queries import count_where
from studio.contract.sql_words import Words, conjuncts, fill, first_match, joined, match, sql_words
from studio.contract.threshold import OPERATOR_SIGNS, OPERATORS
from studio.errors import EditRefused

_BROKEN_BY = {">=": "<", ">": "<=", "<=": ">", "<": ">=", "=": "<>", "<>": "="}
_TYPED_SIGNS = {"≥": ">=", "≤": "<=", "≠": "<>", "!=": "<>", "==": "="}
_DIFFERS = "ABS({property} - (@{formula})) > @{within:number}"


class RowRule(BusinessRule):
    def write(self, names: Names, typed: tuple[str, ...]) -> str:
        return count_where(self.broken_when(names, *typed))

    def read(self, query: Words, dialect: str | None) -> tuple[str, ...] | None:
        found = first_match((count_where("@{bad}", unit) for unit in ("rows", "percent")), query, dialect)
        return self.read_condition(found["bad"], dialect) if found else None

    def broken_when(self, names: Names, *typed: str) -> str:
        raise NotImplementedError

    def read_condition(self, bad: Words, dialect: str | None) -> tuple[str, ...] | None:
        raise NotImplementedError


class IfThen(RowRule):
    key, title = "ifThen", "If this, then that"
    settings = (Setting("If", "status", names_columns=True), Setting("is", "shipped"), Setting("then it is", EXAMPLE))

    def broken_when(self, names: Names, *typed: str) -> str:
        assert names.column
        applies = check_sql(typed[1], names.find(typed[0]), names.sql(typed[0]), names.dialect, met=True)
        return f"{applies} AND {check_sql(typed[2], names.column, '{property}', names.dialect, met=False)}"

    def read_condition(self, bad: Words, dialect: str | None) -> tuple[str, ...] | None:
        if len(parts := conjuncts(bad)) != 2 or parts[1][0].key != "{property}":
            return None
        applies, breaks = read_check(parts[0], dialect, met=True), read_check(parts[1], dialect, met=False)
        return (*applies, breaks[1]) if applies and breaks else None

    def words(self, typed: tuple[str, ...]) -> str:
        return f"{typed[2]} if {typed[0]} is {typed[1]}"


class Comparison(RowRule):
    key, title = "comparison", "Against another column"
    settings = (Setting("Is", ">= ordered_at", names_columns=True),)

    def broken_when(self, names: Names, *typed: str) -> str:
        if (found := re.fullmatch(r"\s*(<>|[<>=!]=|[<>=≥≤≠])(.+)", typed[0])) is None:
            raise EditRefused("Write a sign and a column, such as `>= ordered_at`.")
        if re.match(r"\s*[<>=]|.*\s[-+*]\s", found[2]) and not names.table.column(found[2].strip().strip('"')):
            raise EditRefused(
                "Write one sign and one column, such as `>= ordered_at`. For more, choose “No row where”."
            )
        if names.find(found[2]) is names.column:
            raise EditRefused("Name another column.")
        return f"{{property}} {_BROKEN_BY[_TYPED_SIGNS.get(found[1], found[1])]} {names.sql(found[2])}"

    def read_condition(self, bad: Words, dialect: str | None) -> tuple[str, ...] | None:
        for sign, opposite in _BROKEN_BY.items():
            if found := match(f"{{property}} {opposite} @{{other:name}}", bad, dialect):
                return (f"{sign} {found['other'][0].value}",)
        return None

    def words(self, typed: tuple[str, ...]) -> str:
        sign, _, other = typed[0].partition(" ")
        return f"{OPERATOR_SIGNS[OPERATORS[sign]]} {other}"


class Arithmetic(RowRule):
    key, title = "arithmetic", "A sum or product of columns"
    settings = (
        Setting("Equals", "quantity * price + tax", names_columns=True),
        Setting("Within", "0, or 0.01 for rounding", optional=True),
    )

    def broken_when(self, names: Names, *typed: str) -> str:
        parts = re.findall(r'"[^"]+"|[\w.]+|\S', typed[0].replace("×", "*"))
        written = [each if re.fullmatch(r"[-+*()/]|[0-9.]+", each) else names.sql(each) for each in parts]
        formula = " ".join(written).replace("( ", "(").replace(" )", ")")
        if not _is_formula(sql_words(formula, names.dialect) or ()):
            raise EditRefused("Join columns and numbers with +, - and *, such as `quantity * price + tax`.")
        return fill(_DIFFERS, formula=formula, within=tolerance(typed[1]))

    def read_condition(self, bad: Words, dialect: str | None) -> tuple[str, ...] | None:
        found = match(_DIFFERS, bad, dialect)
        if not (found and _is_formula(found["formula"])):
            return None
        # The form takes double quotes, whatever the dialect's are.
        typed = (each._replace(text=f'"{each.value}"') if each.text[0] in "`[" else each for each in found["formula"])
        return joined(typed), found["within"][0].text

    def words(self, typed: tuple[str, ...]) -> str:
        return f"= {typed[0]}{within(typed[1])}"


def tolerance(typed: str) -> str:
    if (number := typed_number(typed or "0")) < 0:
        raise EditRefused("A tolerance cannot be negative.")
    return str(number)


def within(typed: str) -> str:
    return f" ± {typed}" if float(typed) else ""


def _is_formula(words: Words) -> bool:
    """Division is left to SQL rules, since engines differ on whole numbers and on zero."""
    outline = "".join("x" if word.kind in ("name", "number") else word.key for word in words)
    while (shorter := re.sub(r"x[-+*]x|(?<!x)\(-?x\)", "x", outline)) != outline:
        outline = shorter
    return outline in ("x", "-x")
