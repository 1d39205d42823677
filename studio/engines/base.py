"""The facts that an engine's file states. Each default is standard SQL's, and serves for an unknown engine."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal

Rounding = Literal["away", "even", "down"]  # halves away from zero, halves to the even number, or all towards zero
TEXTS = ("varchar", "char", "text")
CONTAINERS = ("struct", "map", "array")
ONE_INTEGER = dict.fromkeys(("tinyint", "smallint", "mediumint", "integer"), "bigint")
STANDARD_TYPE_NAMES = {name: name for name in ("smallint", "integer", "bigint", "boolean")}
STANDARD_TYPE_NAMES |= {"timestamptz": "timestamp with time zone", "timetz": "time with time zone"}
_NONE: Mapping[str, Any] = MappingProxyType({})


class Engine:
    name = ""  # the ODCS server type
    title = ""
    aliases: tuple[str, ...] = ()  # other server types and URL schemes
    sqlglot_name: str | None = None
    has_adapter = True  # `sources/adapters/NAME` connects to it

    # Places
    schema_key = "schema"  # of a `servers` entry
    default_schema = "public"
    has_databases = True  # above its schemas

    # Types, by the canonical names of `contract/types/type_names.py`
    type_aliases: Mapping[str, str] = _NONE  # names that mean another type here
    spelling_only: tuple[str, ...] = ()  # those of `type_aliases` that take none of their usual aliases along
    stand_ins: Mapping[str, tuple[str, ...]] = _NONE  # a type that it lacks, and those that hold its values
    also_holds: Mapping[str, tuple[str, ...]] = _NONE  # a type, and the logical types that it holds beside its own
    containers: tuple[str, ...] = ()  # those of CONTAINERS that it has. JSON holds the others
    has_standard_type_names = False  # takes `varchar`, `numeric`, `boolean` and the like as they are
    has_one_number_size = False  # one integer type and one float type
    whole_numerics: tuple[tuple[int, ...], ...] = ()  # the parameters with which `numeric` is its integer type
    has_variant = False  # a type of that name, which holds any JSON value
    usual_timestamp = "timestamp"  # for a column that does not say whether it has a zone
    quotes_member_names = True  # in the catalog's text for a struct
    stores_nul = True  # the character U+0000, in text
    length_function = "LENGTH"  # counts characters
    compares_text_exactly = False  # under its usual collation

    # Names and text in SQL
    folds_names: Literal["lower", "upper"] | None = None  # bare names, where quoted ones then differ by case
    name_quote = '"'
    backslash_escapes = False  # in text literals
    quote_escape = "''"

    # SQL that engines spell alike and read differently
    rounds_floats: Rounding = "away"  # ROUND takes exact numbers away from zero everywhere
    casts_floats: Rounding = "away"  # to an integer
    casts_decimals: Rounding = "away"
    cuts_text = True  # in a cast to VARCHAR(n)
    bare_text_lengths: Mapping[str, int] = MappingProxyType({"char": 1})  # in a cast that states none
    pads_char = True  # in a cast to CHAR(n)
    bare_numeric_is_exact = False  # in a cast
    whole_averages = False
    divides_to_floats = False
    int_div_takes_fractions = False  # its integer division is exact on other numbers
    index_below_one: Literal["nothing", "from the end"] | None = None
    rows_null_by_field = False  # a row IS NULL when all its fields are, and IS NOT NULL when none is
    like_ignores_case = False
    like_escapes = False  # a backslash in LIKE is an escape
    words_in_time_formats = False  # codes such as `Month`, which sqlglot may pass on untranslated

    # The SQL that the rule form writes into a contract. `{}` stands for a number, a column or a pattern
    today = "CURRENT_DATE"
    days_ago = "CURRENT_DATE - INTERVAL '{}' DAY"
    now = "CURRENT_TIMESTAMP"
    hours_ago = "CURRENT_TIMESTAMP - INTERVAL '{}' HOUR"
    seconds_ahead = "CURRENT_TIMESTAMP + INTERVAL '{}' SECOND"
    as_day = as_moment = "{}"  # a column, in the form that compares with `today`, and with `now`
    seconds_old = "EXTRACT(EPOCH FROM CURRENT_TIMESTAMP - {})"
    hundred = "100.0"  # whose average keeps enough decimal places
    exact_text = "{}"  # compares by its characters under the usual collation
    pattern_match: str | None = None
    quantile: str | None = None  # `{1}` of the column `{0}`

    # What dbt and Soda make of it
    dbt_bare_numeric: str | None = None  # plain `numeric`, in words that dbt does not warn of
    dbt_enforces_constraints = False
    dbt_regex_fails_nulls = False  # in the macros of dbt_expectations
    soda_place_keys: tuple[str, str, str] | None = None  # in a data source file: host, database, schema
    soda_options: tuple[str, ...] = ()  # its other keys that become options of the URL
    soda_type_names: Mapping[str, str] = _NONE  # as Soda finds them in the catalog
    soda_reads_lengths = True  # and the precision of times
    soda_searches_patterns = False  # with a flavour of pattern that we know

    # Grants
    writes_grants = False
    grants_name_database = False
    longest_name: int | None = None  # in bytes, where a longer one is silently cut

    @property
    def adds_days_to_dates(self) -> bool:
        return self.days_ago == "CURRENT_DATE - {}"

    def stored_name(self, name: str) -> str:
        """A name as the catalog holds it, if it was created bare wherever it could be."""
        return name.upper() if self.folds_names == "upper" and re.fullmatch("[a-z_][a-z0-9_$]*", name) else name

    def quoted_name(self, name: str) -> str:
        return self.name_quote + name.replace(self.name_quote, self.name_quote * 2) + self.name_quote

    def text_literal(self, text: str) -> str:
        escaped = text.replace("\\", "\\\\") if self.backslash_escapes else text
        return "'" + escaped.replace("'", self.quote_escape) + "'"

    def keeps_parameters(self, type_name: str, in_catalog: tuple[int, ...]) -> bool:
        """Whether a column's length or precision can be read back, and means something."""
        return True

    def read_type(self, name: str, parameters: tuple[int, ...]) -> tuple[str, tuple[int, ...]]:
        """Rewrites a type's name and parameters before the name is looked up."""
        return name, parameters

    def grants(self, role: str, database: str, schema: str, tables: Mapping[str, str], future: bool) -> list[str]:
        """Statements that let a role read the tables, and with `future` those made later.

        All names come quoted as needed. `tables` gives each one's kind, such as `view`. Only if `writes_grants`.
        """
        raise NotImplementedError
