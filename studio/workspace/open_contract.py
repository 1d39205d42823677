"""One contract being edited: its text, one undo stack, and the rules that are offered but not in the text."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from studio.contract import Contract, Rule
from studio.document import Document
from studio.drafts import Draft, Suggestion
from studio.errors import EditRefused, NothingToDo
from studio.linter import Problem
from studio.workspace.changes import Announce, Change, ignore
from studio.workspace.dropped_rules import Dropped
from studio.workspace.revision import Revision
from studio.workspace.rule_edits import RuleEdits, change_rules, drop_rules, keep_rules

# Beyond this many characters of text in all, the oldest steps can no longer be undone.
_UNDO_BUDGET = 200_000_000
# A text of this size is linted well within one key's time.
_QUICK_TO_LINT = 30_000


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
    announce: Announce = ignore
    _last_good: Revision | None = None
    _last_problems: list[Problem] | None = None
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
        self._last_problems = self.revision.problems
        return self._last_problems

    @property
    def is_linted(self) -> bool:
        """Whether `problems` answers at once."""
        return self.revision.is_linted or len(self.document.text) < _QUICK_TO_LINT

    @property
    def known_problems(self) -> list[Problem]:
        """For drawing: those of the last text that was linted, while a worker lints a long one."""
        return self.problems if self.is_linted or self._last_problems is None else self._last_problems

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.known_problems if problem.level == "error"]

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
        """Dropped rules that the text does not hold, and still has a place for."""
        contract = self.contract
        dropped = dict.fromkeys(each.rule for each in self.dropped)
        subjects = {rule.subject for rule in dropped}
        held = {rule for rule in contract.rules if rule.subject in subjects} if subjects else set()
        return [rule for rule in dropped if rule not in held and _has_a_place(contract, rule)]

    def suggest(self, draft: Draft) -> None:
        """Suggestions that are not in the text are listed unchecked."""
        self.draft, self.suggestions = draft, {each.rule: each for each in draft.suggestions}
        self.announce(Change.CONTENT)

    def type(self, text: str) -> None:
        self.apply(self.document.with_text(text), "typing", continues=True, change=Change.TYPING)

    def apply(
        self, document: Document, title: str, *, continues: bool = False, change: Change = Change.CONTENT
    ) -> None:
        """Every edit ends here. With `continues`, a run of edits with one title is one step to undo."""
        if document.text == self.document.text:
            return
        if not (continues and self._continuing == title):
            self._undo.append(_Step(self.document.text, self.dropped, title))
            del self._undo[: -max(_UNDO_BUDGET // (len(document.text) + 1), 1)]
        self._continuing = title if continues else None
        self._redo.clear()
        self._show(document, change)

    def end_run(self) -> None:
        self._continuing = None

    def undo(self) -> str:
        return self._travel(self._undo, self._redo, "undo")

    def redo(self) -> str:
        return self._travel(self._redo, self._undo, "redo")

    def commit(self, edits: RuleEdits) -> None:
        """Raises the first refusal if no rule could be edited."""
        if edits.refusals and not edits.done:
            raise edits.refusals[0]
        self.apply(edits.document, edits.title)
        self.dropped = edits.dropped
        self.announce(Change.CONTENT)

    def drop(self, *rules: Rule) -> None:
        self.commit(drop_rules(self.editable, self.dropped, rules))

    def keep(self, *rules: Rule) -> None:
        """Add new rules or suggestions, or bring back dropped rules as they were written."""
        self.commit(keep_rules(self.editable, self.dropped, rules))

    def change(self, old: Rule, new: Rule) -> None:
        self.commit(change_rules(self.editable, self.dropped, [old], lambda _: new))

    def save(self, path: Path | None = None) -> None:
        saved = self.document.save(path)
        if saved is not self.document:
            self._show(saved)
        self.saved_text = saved.text
        self.end_run()
        self.announce(Change.CONTENT)

    def rebase(self, on_disk: str, text: str, title: str) -> None:
        """Take note of what the file now holds, and go on with a text that takes it into account."""
        self.document.on_disk[self.path.resolve()] = self.saved_text = on_disk
        self.apply(self.document.with_text(text), title)
        self.announce(Change.CONTENT)

    def _show(self, document: Document, change: Change = Change.CONTENT) -> None:
        self.revision = self.revision.followed_by(document)
        self.announce(change)

    def _travel(self, source: list[_Step], target: list[_Step], verb: str) -> str:
        if not source:
            raise NothingToDo(f"There is nothing to {verb}.")
        step = source.pop()
        target.append(replace(step, text=self.document.text, dropped=self.dropped))
        self.dropped = step.dropped
        self._show(self.document.with_text(step.text))
        self.end_run()
        return step.title


def _has_a_place(contract: Contract, rule: Rule) -> bool:
    table = contract.table(rule.table)
    return not rule.table or bool(table and (rule.under is None or rule.under in table.fields))
