"""Evaluates the Jinja that can be resolved without running dbt, and escapes text for Jinja."""

import ast
import re
from collections.abc import Callable, Mapping
from typing import Any

from studio.formats.account import NotConvertible

Functions = Mapping[str, Callable[..., Any]]
_OPENING = re.compile(r"\{[{%#]")
_RAW = re.compile(r"\{%-?\s*raw\s*-?%\}(.*?)\{%-?\s*endraw\s*-?%\}", re.DOTALL)
_CLOSING = {"{{": "}}", "{%": "%}", "{#": "#}"}
_FILTERS: dict[str, Callable[[Any], Any]] = {
    "as_text": str,
    "as_number": lambda value: ast.literal_eval(str(value)),
    "as_bool": lambda value: str(value).lower() == "true",
    "int": int,
}
_CONSTANTS = {"true": True, "false": False, "none": None}


def escape(text: str) -> str:
    return re.sub(r"\{(?=[{%#])", "{{ '{' }}", text)


def has_jinja(text: str) -> bool:
    return _OPENING.search(text) is not None


def render(value: Any, functions: Functions) -> Any:
    """Resolves literals, and calls of `functions` with literal arguments, in text or throughout a list or mapping."""
    if isinstance(value, dict):
        return {key: render(item, functions) for key, item in value.items()}
    if isinstance(value, list):
        return [render(item, functions) for item in value]
    if not isinstance(value, str):
        return value
    parts: list[Any] = []
    done = 0
    while opening := _OPENING.search(value, done):
        parts.append(value[done : opening.start()])
        if raw := _RAW.match(value, opening.start()):
            parts.append(raw[1])
            done = raw.end()
            continue
        end = value.find(_CLOSING[opening[0]], opening.end())
        if end < 0 or opening[0] == "{%":
            raise _unresolved(value[opening.start() : end + 2 if end > 0 else None])
        if opening[0] == "{{":
            parts.append(evaluate(value[opening.end() : end].removeprefix("-").removesuffix("-"), functions))
        done = end + 2
    parts = [part for part in (*parts, value[done:]) if part != ""]
    return parts[0] if len(parts) == 1 else "".join(map(str, parts))


def evaluate(expression: str, functions: Functions) -> Any:
    try:
        return _value(ast.parse(f"({expression})", mode="eval").body, functions)
    except (SyntaxError, ValueError, TypeError, LookupError, RecursionError):
        raise _unresolved(f"{{{{ {expression.strip()} }}}}") from None


def reference(call: str) -> tuple[str, ...]:
    """Parses `ref(…)` to the model's name, and `source(…)` to the names of the source and its table."""
    names = evaluate(call, {"ref": lambda *names, **_version: names[-1:], "source": lambda *names: names})
    if not isinstance(names, tuple) or len(names) != (1 if call.startswith("ref") else 2):
        raise _unresolved(f"{{{{ {call} }}}}")
    return tuple(map(str, names))


def config_in(sql: str) -> dict[str, Any]:
    """The arguments of `config()` in a SQL file. One that is not a literal stays as Jinja."""
    found = re.search(r"\{\{-?\s*(config\s*\(.*?\))\s*-?\}\}", re.sub(r"(?s)\{#.*?#\}", "", sql), re.DOTALL)
    try:
        call = ast.parse(found[1], mode="eval").body if found else None
    except (SyntaxError, ValueError):
        return {}
    settings: dict[str, Any] = {}
    if isinstance(call, ast.Call):
        given = [(keyword.arg, keyword.value) for keyword in call.keywords]
        for mapping in (argument for argument in call.args if isinstance(argument, ast.Dict)):
            given += [
                (getattr(key, "value", None), item) for key, item in zip(mapping.keys, mapping.values, strict=True)
            ]
        for name, node in given:
            try:
                settings[str(name)] = _value(node, {})
            except (ValueError, TypeError, LookupError):
                settings[str(name)] = f"{{{{ {ast.unparse(node)} }}}}"
    return settings


def _value(node: ast.expr, functions: Functions) -> Any:
    match node:
        case ast.Call(ast.Name(name), arguments, keywords):
            named = {str(keyword.arg): _value(keyword.value, functions) for keyword in keywords}
            return functions[name](*(_value(argument, functions) for argument in arguments), **named)
        case ast.BinOp(value, ast.BitOr(), ast.Name(name)):
            return _FILTERS[name](_value(value, functions))
        case ast.Name(name):
            return _CONSTANTS[name]
        case ast.Dict(keys, values):
            return {_value(k, functions): _value(v, functions) for k, v in zip(keys, values, strict=True) if k}
    return ast.literal_eval(node)


def _unresolved(jinja: str) -> NotConvertible:
    return NotConvertible(f"The Jinja `{' '.join(jinja.split())[:80]}` cannot be resolved without running dbt.")
