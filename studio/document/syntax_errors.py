"""Rewrites libyaml's errors in plain words, at the position of the mistake."""

import re
from typing import NamedTuple

import yaml

from studio.document.limits import TOO_DEEP
from studio.document.lines import TextPosition, line_end, line_start, position_at

_CONFLICT_MARKER = re.compile(r"^<{7} ", re.MULTILINE)
_NO_BREAK_SPACE = re.compile("^[ -]*(?:\\w+:)?\xa0", re.MULTILINE)
_UNSEEN_BREAK = re.compile("[\x85\u2028\u2029]")
_FENCE = re.compile("^```", re.MULTILINE)
_CONTROL = re.compile("[^\t\n\r\x20-\x7e\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_OUT_OF_LINE = "this line does not line up with the lines above it, or text follows a closing quote or bracket"
_PLAIN_WORDS = {
    "mapping values are not allowed": "a value that holds `: ` needs quotes, and a key must line up with the others",
    "block sequence entries are not allowed": "a list starts on a line of its own, and a value like `- x` needs quotes",
    "did not find expected key": _OUT_OF_LINE,
    "did not find expected '-' indicator": _OUT_OF_LINE,
    "did not find expected <document start>": _OUT_OF_LINE,
    "found character that cannot start any token": "a value that starts with this character needs quotes",
    "found unknown escape character": "in double quotes a backslash starts an escape. Use single quotes",
    "did not find expected alphabetic or numeric": "a value that starts with `*` or `&` needs quotes",
}
# These are noticed some way after the mistake.
_UNFINISHED = {
    "could not find expected ':'": "this line needs a colon and a space after its key",
    "found unexpected end of stream": "this quote is never closed",
    "found unexpected document indicator": "this quote is never closed",
    "did not find expected ',' or ']'": "this `[` is not closed, or a comma is missing after it",
    "did not find expected ',' or '}'": "this `{` is not closed, or a comma is missing after it",
}


class YamlError(NamedTuple):
    message: str
    position: TextPosition


def explain(error: yaml.YAMLError | UnicodeError, text: str) -> YamlError:
    cause, offset = _cause(error, text)
    if "nesting depth" in cause:
        return YamlError(TOO_DEEP, position_at(text, offset))
    return YamlError(f"This is not valid YAML: {cause}.", position_at(text, offset))


def _cause(error: yaml.YAMLError | UnicodeError, text: str) -> tuple[str, int]:
    if marker := _CONFLICT_MARKER.search(text):
        return "it holds an unresolved git merge conflict", marker.start()
    if not isinstance(error, yaml.MarkedYAMLError):
        if control := _CONTROL.search(text):
            return f"it holds the control character U+{ord(control[0]):04X}", control.start()
        return str(error).splitlines()[0], 0
    problem = error.problem or ""
    offset = error.problem_mark.index if error.problem_mark else 0
    line = text[line_start(text, offset) : line_end(text, offset)]
    indent = line.removesuffix(line.lstrip())
    if "\t" in indent:
        return "this line is indented with a tab. Use spaces", offset
    if space := _NO_BREAK_SPACE.search(text, 0, line_end(text, offset)):
        return "this line has a no-break space, as pasted from a web page. Use plain spaces", space.end() - 1
    start = error.context_mark.index if problem in _UNFINISHED and error.context_mark else offset
    in_quotes = "quote" in _UNFINISHED.get(problem, "")  # where such a break does no harm
    if not in_quotes and (unseen := _UNSEEN_BREAK.search(text, line_start(text, start), line_end(text, start))):
        return f"this line holds U+{ord(unseen[0]):04X}, an invisible line break. Remove it", unseen.start()
    if fence := _FENCE.search(text, 0, line_end(text, offset)):
        return "this line is a Markdown code fence. Remove it, and the one that closes it", fence.start()
    if problem in _UNFINISHED and error.context_mark:
        return _UNFINISHED[problem], start
    return next((words for known, words in _PLAIN_WORDS.items() if problem.startswith(known)), problem), offset
