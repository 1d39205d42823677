"""Serializes one scalar. ruamel.yaml decides what needs quotes or escapes, and writes them."""

import io
from functools import cache, lru_cache
from typing import Any

from studio.document.numbers import LongDecimal
from studio.document.parse import plain_value


@lru_cache(maxsize=16_384)
def serialize_text(text: str, quote: str = "'", always: bool = False, in_flow: bool = False) -> str:
    """Returns one line, quoted if `always` or if YAML 1.1 or 1.2 would not read it as this text."""
    analysis = _analysis(text)
    may_be_plain = analysis.allow_flow_plain if in_flow else analysis.allow_block_plain
    if may_be_plain and not always and _reads_as_text(text):
        return text
    emitter = _emitter()
    # A pattern is easier to read without doubled backslashes.
    single = quote == "'" or (not always and "\\" in text)
    if single and analysis.allow_single_quoted and not analysis.multiline:
        emitter.write_single_quoted(text, split=False)
    else:
        emitter.write_double_quoted(text, split=False)
    return str(emitter.stream.getvalue())


def serialize_number(number: float) -> str:
    return str(number if isinstance(number, LongDecimal) else _dumper().representer.represent_float(number).value)


def fits_a_block(text: str) -> bool:
    """Whether a `|` block holds it with no indicator but `-`. Tabs and spaces that end a line are fine there."""
    lines = text.removesuffix("\n").split("\n")
    parts = _analysis("".join(lines).replace("\t", " ").strip(" "))
    return bool(text[:1].strip() and lines[-1].strip() and parts.allow_block and not parts.multiline)


def _reads_as_text(text: str) -> bool:
    tags = (resolver.resolve(_ruamel().nodes.ScalarNode, text, (True, False)) for resolver in _resolvers())
    return all(str(tag).endswith(":str") for tag in tags) and isinstance(plain_value(text), str)


def _analysis(text: str) -> Any:
    return _emitter().analyze_scalar(text)


def _emitter() -> Any:
    return _ruamel().emitter.Emitter(io.StringIO(), allow_unicode=True, dumper=_dumper())


@cache
def _dumper() -> Any:
    dumper = _ruamel().YAML()
    dumper.version = (1, 1)  # the stricter about quotes, and many tools still read by it
    return dumper


@cache
def _resolvers() -> list[Any]:
    return [_ruamel().resolver.VersionedResolver(version) for version in ((1, 1), (1, 2))]


def _ruamel() -> Any:
    import ruamel.yaml  # slow to load, and most commands write no YAML

    return ruamel.yaml
