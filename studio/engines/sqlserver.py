"""Facts about SQL Server and Azure SQL."""

from studio.engines.base import TEXTS, Engine


class SqlServer(Engine):
    name, sqlglot_name = "sqlserver", "tsql"
    title = "SQL Server"
    aliases = ("mssql",)
    default_schema = "dbo"

    type_aliases = {"bit": "boolean"}
    stand_ins = {**dict.fromkeys(("json", "jsonb"), ("json", *TEXTS)), "enum": TEXTS, "inet": TEXTS}

    casts_floats = casts_decimals = "down"
    bare_text_lengths = {"char": 30, "varchar": 30}
    whole_averages = like_ignores_case = True

    today = "CAST(GETDATE() AS DATE)"
    days_ago = "DATEADD(DAY, -{}, CAST(GETDATE() AS DATE))"
    hours_ago = "DATEADD(HOUR, -{}, CURRENT_TIMESTAMP)"
    seconds_ahead = "DATEADD(SECOND, {}, CURRENT_TIMESTAMP)"
    seconds_old = "DATEDIFF(SECOND, {}, CURRENT_TIMESTAMP) * 1e0"
    hundred = "100e0"
    exact_text = "{} COLLATE Latin1_General_100_BIN2"

    soda_place_keys = ("host", "database", "schema")
    soda_options = ("encrypt", "trust_server_certificate", "trusted_connection", "authentication")
