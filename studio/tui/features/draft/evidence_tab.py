"""The Evidence tab: why the selected rule was suggested, and its column's profile."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.text import Text

from studio.contract import wording
from studio.drafts import Evidence, Suggestion, Trend
from studio.tui.main.pane import PageTab
from studio.tui.text import paint, prose, rule_title
from studio.workspace import RuleRow

_BARS = "▁▂▃▄▅▆▇"  # without the full block, which would run into the line above
_LABEL = 16


class EvidenceTab(PageTab):
    def about(self, row: RuleRow) -> RenderableType:
        rule, opened = row.rule, self.selection.opened
        column = rule.subject[0].column if len(rule.subject) == 1 else None
        evidence = opened.draft.evidence.get((rule.table, column)) if opened and opened.draft else None
        lines = [paint(rule_title(rule), "bold")]
        if row.suggestion:
            lines += _why(row.suggestion, row.checked)
        if evidence:
            table = row.contract.table(rule.table)
            stated = table.column(column) if table and column else None
            width = max(self.size.width - _LABEL - 4, 30)
            own = row.suggestion.trend if row.suggestion else None
            lines += _profile(evidence, own, width, hidden=evidence.personal or bool(stated and stated.is_personal))
        elif self.workspace.jobs.progress is None:
            lines.append(prose("Press `D` to profile the table and see what its data suggests.", "muted"))
        return Group(*lines)

    def on_resize(self) -> None:
        self.show()


def _why(suggestion: Suggestion, checked: bool) -> Iterator[Text]:
    sign = paint("▲ finding  ", "warning") if suggestion.finding else Text()
    basis = paint(f"  Source: {suggestion.source}. Confidence: {suggestion.confidence}.", "muted")
    yield Text.assemble(sign, paint(suggestion.reason), basis)
    if suggestion.finding and not checked and suggestion.source != "history":
        yield prose("`f` shows the rows. `space` keeps this strict rule, or the tolerance below it.", "muted")


def _profile(evidence: Evidence, own: Trend | None, width: int, hidden: bool) -> Iterator[Text]:
    counted = wording.count(evidence.rows, "row")
    if evidence.nulls is not None and evidence.rows:
        counted += f", {evidence.nulls:,} null ({wording.amount(100 * evidence.nulls / evidence.rows, 'percent', 2)})"
    shows_values = (not hidden and bool(evidence.top)) or bool(evidence.histogram)
    sampled = (
        f"  values from a sample of {evidence.sampled:,}" if shows_values and evidence.sampled < evidence.rows else ""
    )
    yield _line("counted", paint(counted), paint("  personal: its values are hidden" if hidden else sampled, "muted"))
    if own:
        yield _trend("this rule", own, width)
    for trend in evidence.trends:
        if not (hidden and trend.title == "typical value"):
            yield _trend(trend.title, trend, width)
    if evidence.histogram and (evidence.of == "length" or not hidden):
        low, high = evidence.span
        bars = _bars([count or None for count in evidence.histogram], " ")
        yield _line(evidence.of, paint(f"{low} ", "muted"), paint(bars, "accent"), paint(f" {high}", "muted"))
    top = () if hidden else evidence.top
    room = min(max((cell_len(value) for value, _ in top), default=0) + 2, 26)
    for place, (value, share) in enumerate(top):
        name = paint(value if value and value == value.strip() and value.isprintable() else repr(value))
        name.truncate(room, overflow="ellipsis", pad=True)
        bar = paint("▇" * round(20 * share / top[0][1]) or "▏", "accent")
        yield _line("" if place else "top values", name, paint(f"{wording.amount(100 * share, 'percent', 2):>7} "), bar)


def _trend(label: str, trend: Trend, width: int) -> Text:
    values = trend.values[-max(width - 28, 14) :]
    known = [value for value in values if value is not None] or [0]
    span = f" {wording.number(min(known))}–{wording.number(max(known))}{trend.unit}, {len(values)} days"
    return _line(label, paint(_bars(values, "·"), "primary"), paint(span, "muted"))


def _bars(values: Sequence[float | None], gap: str) -> str:
    """From zero, so that a small wobble looks small."""
    highest = max((value for value in values if value is not None), default=0) or 1
    return "".join(gap if v is None else _BARS[max(round((len(_BARS) - 1) * v / highest), 0)] for v in values)


def _line(label: str, *parts: Text) -> Text:
    return Text.assemble(paint(label.ljust(_LABEL), "muted"), *parts, no_wrap=True, overflow="ellipsis")
