"""Engines that cannot be connected to, but whose SQL can be read and translated."""

from typing import Any

from studio.engines.base import Engine


def _engine(name: str, **facts: Any) -> Engine:
    engine = Engine()
    vars(engine).update({"name": name, "sqlglot_name": name, "has_adapter": False, **facts})
    return engine


OTHERS = (
    _engine("athena"),
    _engine("glue", sqlglot_name="athena"),
    _engine("clickhouse", rounds_floats="even", casts_floats="down", casts_decimals="down", cuts_text=False),
    _engine("databricks", casts_floats="down", casts_decimals="down", like_escapes=True),
    _engine("hive", casts_floats="down", casts_decimals="down", like_escapes=True),
    _engine("oracle"),
    _engine("presto"),
    _engine("redshift", like_escapes=True),
    _engine("synapse", sqlglot_name="tsql"),
)
