"""Text to data, by YAML 1.2, keeping the node tree for positions."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

KeyPath = tuple[str | int, ...]
BOM = "\ufeff"
_TAG = "tag:yaml.org,2002:"


class Position(NamedTuple):
    """Both count from 1."""

    line: int
    column: int


class YamlError(NamedTuple):
    message: str
    position: Position


@dataclass(frozen=True)
class Parse:
    root: Node | None
    data: Any
    error: YamlError | None = None


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers = {}


for _name, _pattern, _first in (
    ("null", r"~|null|Null|NULL|", [*"~nN", ""]),
    ("bool", r"true|True|TRUE|false|False|FALSE", "tTfF"),
    ("int", r"[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+", "-+0123456789"),
    (
        "float",
        r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
        "-+.0123456789",
    ),
    ("merge", "<<", "<"),
):
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(f"(?:{_pattern})$"), list(_first))


def parse(text: str) -> Parse:
    try:
        root = yaml.compose(text.removeprefix(BOM), _Loader)
        return Parse(root, None if root is None else _value(root))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        position = Position(mark.line + 1, mark.column + 1) if mark else Position(1, 1)
        return Parse(None, None, YamlError(f"This is not valid YAML: {error.problem}.", position))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        return Parse(None, None, YamlError(f"This is not valid YAML: {str(error).splitlines()[0]}.", Position(1, 1)))


def entry(node: Node | None, step: str | int) -> tuple[Node, Node] | None:
    """The node that starts an entry (its key, or the list item itself) and its value."""
    if isinstance(node, MappingNode):
        return next(((key, value) for key, value in reversed(node.value) if key.value == step), None)
    if isinstance(node, SequenceNode) and isinstance(step, int) and 0 <= step < len(node.value):
        return node.value[step], node.value[step]
    return None


def _value(node: Node) -> Any:
    if isinstance(node, ScalarNode):
        return _scalar(node.tag.removeprefix(_TAG), node.value)
    if isinstance(node, SequenceNode):
        return [_value(item) for item in node.value]
    mapping: dict[str, Any] = {}
    for key, value in node.value:
        if key.tag == _TAG + "merge":
            merged = _value(value)
            for defaults in merged if isinstance(merged, list) else [merged]:
                mapping = {**dict(defaults), **mapping}
        else:
            mapping[str(key.value)] = _value(value)
    return mapping


def _scalar(tag: str, text: str) -> Any:
    match tag:
        case "null":
            return None
        case "bool":
            return text.lower() == "true"
        case "int":
            return int(text, 0) if text[:2] in ("0x", "0o") else int(text)
        case "float":
            return float(text.lower().replace(".inf", "inf").replace(".nan", "nan"))
    return text
