"""One contract being edited: its text, one undo stack, and the rules that are offered but not in the text."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from studio.contract import Contract, Rule
from studio.contract.editing import add_rule, change_rule, drop_rule
from studio.document import Document
from studio.draft import Draft, Suggestion
from studio.errors import EditRefused
from studio.lint import Problem
from studio.workspace.dropped import Dropped
from studio.workspace.revision import Revision


@dataclass(frozen=True)
class _Step:
    text: str
    dropped: tuple[Dropped, ...]
    title: str


@dataclass(eq=False)
class OpenContract:
    revision: Revision
    saved_text: str | None  # None until a draft is first saved
    draft: Draft | None = None
    suggestions: dict[Rule, Suggestion] = field(default_factory=dict)
    dropped: tuple[Dropped, ...] = ()
    server: str | None = None  # which of its servers the user chose
    _last_good: Revision | None = None
    _undo: list[_Step] = field(default_factory=list)
    _redo: list[_Step] = field(default_factory=list)
    _continuing: str | None = None

    @classmethod
    def of_file(cls, path: Path) -> "OpenContract":
        document = Document.load(path)
        return cls(Revision(document), document.text)

    @classmethod
    def of_draft(cls, draft: Draft) -> "OpenContract":
        return cls(Revision(draft.document), None, draft, {each.rule: each for each in draft.suggestions})

    @property
    def document(self) -> Document:
        return self.revision.document

    @property
    def path(self) -> Path:
        return self.document.path or Path("contract.odcs.yaml")

    @property
    def unsaved(self) -> bool:
        return self.document.text != self.saved_text

    @property
    def problems(self) -> list[Problem]:
        return self.revision.problems

    @property
    def contract(self) -> Contract:
        """While the YAML is broken, the last state that could be read."""
        if self.document.error is None or self._last_good is None:
            self._last_good = self.revision
        return self._last_good.contract

    @property
    def editable(self) -> Contract:
        if error := self.document.error:
            raise EditRefused(f"The YAML is broken at line {error.position.line}. Mend it there, or press u to undo.")
        return self.contract

    @property
    def offered(self) -> list[Rule]:
        """Dropped rules and unchecked suggestions that the text does not hold."""
        held = set(self.contract.rules)
        measured = {(rule.table, rule.measure) for rule in held}
        dropped = [each.rule for each in self.dropped if each.rule not in held]
        unchecked = [r for r, s in self.suggestions.items() if not s.checked and (r.table, r.measure) not in measured]
        return [
            rule for rule in dict.fromkeys(dropped + unchecked) if self.contract.table(rule.table) or not rule.table
        ]

    def apply(self, document: Document, title: str, *, continues: bool = False) -> None:
        """Every edit ends here. With `continues`, a run of edits with one title is one step to undo."""
        if document.text == self.document.text:
            return
        if not (continues and self._continuing == title):
            self._undo.append(_Step(self.document.text, self.dropped, title))
        self._continuing = title if continues else None
        self._redo.clear()
        self.revision = Revision(document)

    def end_run(self) -> None:
        self._continuing = None

    def undo(self) -> str:
        return self._travel(self._undo, self._redo, "undo")

    def redo(self) -> str:
        return self._travel(self._redo, self._undo, "redo")

    def drop(self, rule: Rule, *, continues: bool = False) -> None:
        before = self.document.text
        self.apply(drop_rule(self.editable, rule), "drop", continues=continues)
        self.dropped = (*self.dropped, Dropped(rule, before, self.document.text))

    def keep(self, rule: Rule, *, continues: bool = False) -> None:
        """Add a new rule or a suggestion, or bring back a dropped rule as it was written."""
        dropped = next((each for each in reversed(self.dropped) if each.rule == rule), None)
        document = dropped.restore(self.editable) if dropped else add_rule(self.editable, rule)
        self.apply(document, "keep", continues=continues)
        self.dropped = tuple(each for each in self.dropped if each is not dropped)

    def change(self, old: Rule, new: Rule, *, continues: bool = False) -> None:
        self.apply(change_rule(self.editable, old, new), "rule change", continues=continues)

    def save(self, path: Path | None = None) -> None:
        saved = self.document.save(path)
        if saved is not self.document:
            self.revision = Revision(saved)
        self.saved_text = saved.text
        self.end_run()

    def _travel(self, source: list[_Step], target: list[_Step], verb: str) -> str:
        if not source:
            raise EditRefused(f"There is nothing to {verb}.")
        step = source.pop()
        target.append(replace(step, text=self.document.text, dropped=self.dropped))
        self.revision, self.dropped = Revision(self.document.with_text(step.text)), step.dropped
        self.end_run()
        return step.title
