"""One scalar as text. ruamel.yaml decides what needs quotes or escapes, and writes them."""

import io
from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.emitter import Emitter, ScalarAnalysis
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.resolver import VersionedResolver

from studio.document.numbers import LongDecimal
from studio.document.parse import plain_value

# The older version is the stricter about quotes, and many tools still read by it.
_RULES = YAML()
_RULES.version = (1, 1)
_RESOLVERS = [VersionedResolver(version) for version in ((1, 1), (1, 2))]


@lru_cache(maxsize=16_384)
def written_text(text: str, quote: str = "'", always: bool = False, in_flow: bool = False) -> str:
    """On one line. It is quoted if `always`, or if a reader of YAML 1.1 or 1.2 would take it for something else."""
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


def written_number(number: float) -> str:
    return str(number if isinstance(number, LongDecimal) else _RULES.representer.represent_float(number).value)


def fits_a_block(text: str) -> bool:
    """Whether a `|` block holds it with no indicator but `-`. Tabs and spaces that end a line are fine there."""
    lines = text.removesuffix("\n").split("\n")
    parts = _analysis("".join(lines).replace("\t", " ").strip(" "))
    return bool(text[:1].strip() and lines[-1].strip() and parts.allow_block and not parts.multiline)


def _reads_as_text(text: str) -> bool:
    tags = (resolver.resolve(ScalarNode, text, (True, False)) for resolver in _RESOLVERS)
    return all(str(tag).endswith(":str") for tag in tags) and isinstance(plain_value(text), str)


def _analysis(text: str) -> ScalarAnalysis:
    analysis: ScalarAnalysis = _emitter().analyze_scalar(text)
    return analysis


def _emitter() -> Any:
    return Emitter(io.StringIO(), allow_unicode=True, dumper=_RULES)
