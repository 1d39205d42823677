from studio.engines.base import CONTAINERS, ONE_INTEGER, TEXTS, Engine


class Sqlite(Engine):
    name = sqlglot_name = "sqlite"
    title = "SQLite"
    default_schema = "main"
    has_databases = False

    type_aliases = {**ONE_INTEGER, "real": "double", "varchar": "text", "char": "text", "jsonb": "json"}
    stand_ins = {
        **dict.fromkeys(("uuid", "enum", "json", "date", "time", "timetz", "inet", "xml", "timestamp"), TEXTS),
        **dict.fromkeys(CONTAINERS, ("json", *TEXTS)),
        "timestamptz": ("timestamp", *TEXTS),
        "boolean": ("bigint",),
        "numeric": ("double",),
    }
    also_holds = {
        **dict.fromkeys(TEXTS, ("date", "timestamp", "time", "object", "array", "map")),
        "boolean": ("integer", "number"),
        "integer": ("boolean",),
    }
    has_one_number_size = True

    casts_floats = casts_decimals = "down"
    cuts_text = False
    like_ignores_case = True

    today, days_ago = "DATE('now')", "DATE('now', '-{} day')"
    now, hours_ago = "DATETIME('now')", "DATETIME('now', '-{} hour')"
    seconds_ahead = "DATETIME('now', '+{} second')"
    as_day, as_moment = "DATE({}, 'auto')", "DATETIME({}, 'auto')"
    seconds_old = "(JULIANDAY('now') - JULIANDAY({})) * 86400"
    pattern_match = "{} REGEXP {}"

    def keeps_parameters(self, type_name: str, in_catalog: tuple[int, ...]) -> bool:
        return False
