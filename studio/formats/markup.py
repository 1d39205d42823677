"""Markdown and HTML builders that escape users' text."""

import re
from collections.abc import Iterable, Sequence
from html import escape

from studio.contract.wording import printable

# An underscore inside a word is not emphasis, so names such as order_id stay readable in the source.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)](?= )|:(?=//)|(?<=www)\.")
_STYLE = """
:root { color-scheme: light dark; --muted: light-dark(#5c6472, #98a2b5); --line: light-dark(#dde1e8, #333a4a);
  --pass: light-dark(#1c7038, #8fd18a); --warn: light-dark(#8a5a00, #e8c072); --fail: light-dark(#bb2433, #f7808e);
  --error: light-dark(#7a3fb0, #c4a7f0); }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; width: 100%; margin: .5rem 0 1.5rem; }
th, td { text-align: left; vertical-align: top; padding: .35rem .75rem .35rem 0; border-bottom: 1px solid var(--line); }
td { overflow-wrap: break-word; }
th, .muted, .skipped { color: var(--muted); }
pre { white-space: pre-wrap; overflow-wrap: anywhere; font-size: 13px; }
summary { cursor: pointer; color: var(--muted); }
.pass { color: var(--pass); } .warn { color: var(--warn); }
.fail { color: var(--fail); } .error { color: var(--error); }
span.pass, span.warn, span.fail, span.error, span.skipped { white-space: nowrap; font-weight: 600; }
"""


class Html(str):
    """Text that is already markup."""


def markdown(value: object) -> str:
    """Escapes a value and puts it on one line, so that it is safe in a table or a heading. An @name pings nobody."""
    text = _MARKDOWN.sub(r"\\\g<0>", " ".join(printable(str(value)).split()))
    return re.sub(r"(?<!\w)@(?=\w)", "@\u200b", text)


def markdown_table(titles: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Cells are plain values, and are escaped here."""
    lines = [[*map(markdown, titles)], ["---"] * len(titles), *([*map(markdown, row)] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def html(*parts: object) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(printable(str(part))) for part in parts))


def tag(name: str, *content: object, css: str | None = None) -> Html:
    attributes = f' class="{escape(css)}"' if css else ""
    return Html(f"<{name}{attributes}>{html(*content)}</{name}>")


def html_table(titles: Sequence[object], rows: Iterable[Sequence[object]]) -> Html:
    head = tag("tr", *(tag("th", title) for title in titles))
    return tag("table", head, *(html(tag("tr", *(tag("td", cell) for cell in row)), "\n") for row in rows))


def html_page(title: str, *body: object) -> str:
    """A self-contained page whose security policy forbids scripts and outside resources."""
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        f"{tag('title', title)}\n<style>{_STYLE}</style>\n" + "".join(f"{html(part)}\n" for part in body) + "</html>\n"
    )
