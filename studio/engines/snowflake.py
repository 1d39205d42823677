from collections.abc import Mapping

from studio.engines.base import ONE_INTEGER, TEXTS, Engine

_KINDS = ("view", "materialized view", "external table")


class Snowflake(Engine):
    name = sqlglot_name = "snowflake"
    title = "Snowflake"
    default_schema = "PUBLIC"

    type_aliases = {**ONE_INTEGER, "real": "double", "text": "varchar", "char": "varchar"}
    stand_ins = {"jsonb": ("json",), "uuid": TEXTS, "enum": TEXTS, "inet": TEXTS, "map": ("struct",)}
    has_standard_type_names = has_one_number_size = has_variant = compares_text_exactly = True
    whole_numerics = ((), (38, 0))
    folds_names = "upper"
    backslash_escapes = True

    days_ago = "CURRENT_DATE - {}"
    hours_ago = "DATEADD(HOUR, -{}, CURRENT_TIMESTAMP)"
    seconds_ahead = "DATEADD(SECOND, {}, CURRENT_TIMESTAMP)"
    seconds_old = "DATEDIFF(SECOND, {}, CURRENT_TIMESTAMP)"
    pattern_match = "REGEXP_INSTR({}, {}) > 0"
    quantile = "PERCENTILE_CONT({1}) WITHIN GROUP (ORDER BY {0})"

    dbt_bare_numeric = "number(38,0)"
    soda_place_keys = ("account", "database", "schema")
    soda_options = ("warehouse", "role", "authenticator", "token", "private_key_file", "private_key_file_pwd")

    writes_grants = grants_name_database = True

    def keeps_parameters(self, type_name: str, in_catalog: tuple[int, ...]) -> bool:
        return not type_name.startswith("time")

    def grants(self, role: str, database: str, schema: str, tables: Mapping[str, str], future: bool) -> list[str]:
        schema = f"{database}.{schema}"
        grants = [f"USAGE ON DATABASE {database}", f"USAGE ON SCHEMA {schema}"]
        for table, kind in tables.items():
            grants.append(f"SELECT ON {kind.upper() if kind in _KINDS else 'TABLE'} {schema}.{table}")
        if future:
            grants += [f"SELECT ON FUTURE {kind} IN SCHEMA {schema}" for kind in ("TABLES", "VIEWS")]
        return [f"GRANT {grant} TO ROLE {role}" for grant in grants]
