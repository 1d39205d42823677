"""Facts about DuckDB, which also reads data files."""

from studio.engines.base import CONTAINERS, STANDARD_TYPE_NAMES, Engine


class DuckDb(Engine):
    name = sqlglot_name = "duckdb"
    title = "DuckDB"
    aliases = ("local",)
    default_schema = "main"
    has_databases = False

    type_aliases = {"float": "real", "varchar": "text", "char": "text", "jsonb": "json"}
    stand_ins = {"mediumint": ("integer",), "money": ("numeric",), "year": ("smallint",)}
    containers = CONTAINERS
    has_standard_type_names = compares_text_exactly = True

    casts_floats = "even"
    cuts_text = False
    divides_to_floats = int_div_takes_fractions = True
    index_below_one = "from the end"

    days_ago = "CURRENT_DATE - {}"
    # A difference of two instants is in days of the calendar here, so it is an hour out after the clocks change.
    seconds_old = "(EPOCH(CURRENT_TIMESTAMP) - EPOCH(CAST({} AS TIMESTAMPTZ)))"
    pattern_match = "REGEXP_MATCHES({}, {})"
    quantile = "QUANTILE_CONT(CAST({0} AS DOUBLE), {1})"  # its versions round one of decimals differently

    dbt_bare_numeric = "decimal(18,3)"
    dbt_enforces_constraints = soda_searches_patterns = True
    soda_reads_lengths = False
    soda_type_names = STANDARD_TYPE_NAMES | {
        "real": "float",
        "double": "double",
        "text": "varchar",
        "numeric": "decimal",
    }

    def keeps_parameters(self, type_name: str, in_catalog: tuple[int, ...]) -> bool:
        return type_name == "numeric"
