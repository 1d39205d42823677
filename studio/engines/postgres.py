from collections.abc import Mapping

from studio.engines.base import STANDARD_TYPE_NAMES, Engine


class Postgres(Engine):
    name = sqlglot_name = "postgres"
    title = "PostgreSQL"
    aliases = ("postgresql",)

    stand_ins = {"tinyint": ("smallint",), "mediumint": ("integer",), "hugeint": ("numeric",), "year": ("smallint",)}
    containers = ("array",)
    stores_nul = False
    has_standard_type_names = compares_text_exactly = True
    folds_names = "lower"

    rounds_floats = casts_floats = "even"
    index_below_one = "nothing"
    bare_numeric_is_exact = rows_null_by_field = like_escapes = words_in_time_formats = True

    days_ago = "CURRENT_DATE - {}"
    pattern_match = "{} ~ {}"
    quantile = "PERCENTILE_CONT({1}) WITHIN GROUP (ORDER BY {0})"

    dbt_bare_numeric = "dec"
    dbt_enforces_constraints = dbt_regex_fails_nulls = soda_searches_patterns = True
    soda_place_keys = ("host", "database", "")
    soda_options = ("sslmode", "sslrootcert", "sslcert", "sslkey", "options")
    soda_type_names = STANDARD_TYPE_NAMES | {
        "real": "real",
        "double": "double precision",
        "char": "character",
        "time": "time without time zone",
    }

    writes_grants = True
    longest_name = 63

    def grants(self, role: str, database: str, schema: str, tables: Mapping[str, str], future: bool) -> list[str]:
        statements = [f"GRANT USAGE ON SCHEMA {schema} TO {role}"]
        statements += [f"GRANT SELECT ON TABLE {schema}.{table} TO {role}" for table in tables]
        if future:
            statements.append(f"ALTER DEFAULT PRIVILEGES IN SCHEMA {schema} GRANT SELECT ON TABLES TO {role}")
        return statements
