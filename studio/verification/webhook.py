"""Alerts to a Slack-style webhook. The address comes from the user alone, and is a secret, so no message shows it."""

import json
from html import escape
from textwrap import shorten
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

from studio.contract import labels, wording
from studio.contract import measures as m
from studio.errors import StudioError
from studio.verification.results import Outcome, Report, Result

_MOST_LINES = 20
_LONGEST_FACT = 1_000
_TIMEOUT = 10


def check_address(url: str) -> None:
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise StudioError("--notify needs a webhook's address, starting with https://.")


def post(url: str, text: str) -> None:
    """`text` is plain: it is escaped here, so that it cannot mention anyone or make a link."""
    # Slow to import, and most runs post nothing.
    from http.client import HTTPException
    from urllib import request

    class NoRedirects(request.HTTPRedirectHandler):
        def redirect_request(self, *_: object, **__: object) -> None:
            return None

    check_address(url)
    body = json.dumps({"text": escape(wording.printable(text), quote=False)}).encode()
    try:
        message = request.Request(url, body, {"Content-Type": "application/json"})
        request.build_opener(NoRedirects).open(message, timeout=_TIMEOUT).close()
    except HTTPError as error:
        raise StudioError(f"The webhook refused the alert with status {error.code}. Check its address.") from None
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        reason = getattr(cause, "strerror", None) or type(cause).__name__
        raise StudioError(f"The alert could not be sent to the webhook: {reason}.") from None


def alert_text(report: Report) -> str:
    """What went wrong and who owns it, without any value from a row."""
    notable = report.failures + report.errors + (report.warnings + report.not_run if report.strict else [])
    lines = [_line(result) for result in notable[:_MOST_LINES]]
    more = [f"… and {len(notable) - _MOST_LINES:,} more."] if len(notable) > _MOST_LINES else []
    facts = [shorten(line, _LONGEST_FACT, placeholder=" …") for line in report.facts[:_MOST_LINES]]
    return "\n".join([f"Data contract check: {report.summary}", *lines, *more, *facts])


def _line(result: Result) -> str:
    # A database's error may quote a value, a query may return one, and an age gives away a timestamp.
    measure = result.rule.measure
    only_counts = measure.counts_rows or isinstance(measure, m.RowCount | m.ColumnType | m.TableShape)
    if result.outcome is Outcome.ERROR:
        found = "It could not run."
    else:
        found = result.message if only_counts else "It is outside its limit."
    owner = f" Owner: {result.owner}." if result.owner else ""
    return f"{result.outcome.label} {labels.subject(result.rule)}, {labels.describe(result.rule)}: {found}{owner}"
