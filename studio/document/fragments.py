"""New values as YAML text."""

import io
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq
from ruamel.yaml.scalarstring import LiteralScalarString, SingleQuotedScalarString
from yaml import ScalarNode
from yaml.resolver import Resolver

_YAML_1_1 = Resolver()


def block(value: Any) -> str:
    """Block style from column 0, with a closing newline."""
    writer = _writer()
    text = _dump(writer, _styled(value, flow=False))
    if isinstance(value, list):
        return "".join(line.removeprefix("  ") for line in text.splitlines(keepends=True))
    return text


def inline(value: Any) -> str:
    """One line, safe inside a flow collection."""
    writer = _writer()
    writer.default_flow_style = True
    return _dump(writer, [_styled(value, flow=True)]).strip()[1:-1]


def _writer() -> YAML:
    writer = YAML()
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.width = 1_000_000
    writer.representer.ignore_aliases = lambda _value: True
    writer.representer.add_representer(
        type(None), lambda representer, _none: representer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return writer


def _dump(writer: YAML, value: Any) -> str:
    stream = io.StringIO()
    writer.dump(value, stream)
    return stream.getvalue()


def _styled(value: Any, flow: bool) -> Any:
    if isinstance(value, dict):
        return {key: _styled(item, flow) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = CommentedSeq(_styled(item, flow) for item in value)
        if flow or not any(isinstance(item, dict | list | LiteralScalarString) for item in items):
            items.fa.set_flow_style()
        return items
    if isinstance(value, str):
        if "\n" in value:
            return value if flow else LiteralScalarString(value)
        retyped = not _YAML_1_1.resolve(ScalarNode, value, (True, False)).endswith(":str")
        if retyped or value in ("y", "Y", "n", "N"):
            return SingleQuotedScalarString(value)
    return value
