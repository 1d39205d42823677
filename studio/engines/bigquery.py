from studio.engines.base import ONE_INTEGER, TEXTS, Engine


class BigQuery(Engine):
    name = sqlglot_name = "bigquery"
    title = "BigQuery"
    schema_key = "dataset"

    type_aliases = {**ONE_INTEGER, "timestamp": "timestamptz", "datetime": "timestamp"}
    spelling_only = ("timestamp",)
    stand_ins = {
        **dict.fromkeys(("uuid", "enum", "inet", "varchar", "char"), TEXTS),
        "jsonb": ("json",),
        "real": ("double",),
    }
    containers = ("array", "struct")
    usual_timestamp = "timestamptz"  # its TIMESTAMP has a zone, and does not compare with a value that has none
    has_one_number_size = compares_text_exactly = backslash_escapes = like_escapes = True
    quote_escape = "\\'"

    days_ago = "CURRENT_DATE - {}"
    hours_ago = "TIMESTAMP_SUB(CURRENT_TIMESTAMP, INTERVAL {} HOUR)"
    seconds_ahead = "TIMESTAMP_ADD(CURRENT_TIMESTAMP, INTERVAL {} SECOND)"
    as_day, as_moment = "DATE({})", "TIMESTAMP({})"
    seconds_old = "TIMESTAMP_DIFF(CURRENT_TIMESTAMP, {}, SECOND)"
    pattern_match = "REGEXP_CONTAINS({}, {})"

    soda_place_keys = ("project_id", "", "dataset")
    soda_options = ("location", "credentials_path", "account_info_json")

    def quoted_name(self, name: str) -> str:
        return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"

    def keeps_parameters(self, type_name: str, in_catalog: tuple[int, ...]) -> bool:
        # Its plain NUMERIC has none to compare.
        return type_name != "numeric" or bool(in_catalog)
