"""Facts about MySQL and MariaDB."""

import re

from studio.engines.base import CONTAINERS, TEXTS, Engine

_INTEGERS = {name: name for name in ("tinyint", "smallint", "mediumint", "integer", "bigint", "year")}
_INTEGERS |= {
    "int1": "tinyint",
    "int2": "smallint",
    "int3": "mediumint",
    "int4": "integer",
    "int8": "bigint",
    "int": "integer",
}


class MySql(Engine):
    name = sqlglot_name = "mysql"
    title = "MySQL"
    aliases = ("mariadb",)
    schema_key = "database"
    has_databases = False

    type_aliases = {
        "float": "real",
        "real": "double",
        "float4": "real",
        "timestamp": "timestamptz",
        "datetime": "timestamp",
    }
    spelling_only = ("real", "timestamp")
    stand_ins = {**dict.fromkeys((*CONTAINERS, "jsonb"), ("json",)), "uuid": TEXTS, "inet": TEXTS}
    # MariaDB's JSON is text, and a boolean is a TINYINT(1).
    also_holds = {"json": ("string",), "jsonb": ("string",), "boolean": ("integer", "number")}
    length_function = "CHAR_LENGTH"  # LENGTH counts bytes
    name_quote = "`"
    backslash_escapes = True

    rounds_floats = casts_floats = "even"
    bare_text_lengths = {}
    pads_char = False
    like_ignores_case = like_escapes = True

    seconds_old = "TIMESTAMPDIFF(SECOND, {}, CURRENT_TIMESTAMP)"
    hundred = "100e0"
    exact_text = "CAST({} AS BINARY)"
    pattern_match = "{} REGEXP CONCAT('(?-i)', {})"

    soda_place_keys = ("host", "database", "")

    def read_type(self, name: str, parameters: tuple[int, ...]) -> tuple[str, tuple[int, ...]]:
        plain = re.sub(" (unsigned|signed|zerofill)", "", name)
        integer = _INTEGERS.get(plain)
        if (integer, parameters) == ("tinyint", (1,)):
            return "boolean", ()
        if integer is None:
            return plain, parameters
        # The number in `int(11)` is a display width.
        return "u" + integer if re.search("unsigned|zerofill", name) else integer, ()
