from studio.engines.base import CONTAINERS, TEXTS, Engine


class Trino(Engine):
    name = sqlglot_name = "trino"
    title = "Trino"

    type_aliases = {"text": "varchar"}
    stand_ins = {"jsonb": ("json",), "enum": TEXTS, "mediumint": ("integer",)}
    containers = CONTAINERS
    quotes_member_names = False
    compares_text_exactly = True

    seconds_old = "DATE_DIFF('millisecond', {}, CURRENT_TIMESTAMP) / 1e3"
    hundred = "100e0"
    pattern_match = "REGEXP_LIKE({}, {})"
    quantile = "APPROX_PERCENTILE({}, {})"

    soda_place_keys = ("host", "catalog", "schema")
    soda_options = ("http_scheme", "verify", "access_token")
