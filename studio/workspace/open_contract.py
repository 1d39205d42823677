"""A contract being edited: its text, undo stack, suggestions and dropped rules."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from studio.contract import Contract, Rule
from studio.document import Document
from studio.drafts import Draft, Suggestion
from studio.errors import EditRefused, NothingToDo
from studio.linter import Problem
from studio.workspace.changes import Announce, ChangeKind, ignore
from studio.workspace.dropped_rules import DroppedRule
from studio.workspace.revision import Revision
from studio.workspace.rule_edits import RuleEdits, change_rules, drop_rules, keep_rules

# Beyond this many characters of text in all, the oldest steps can no longer be undone.
_UNDO_BUDGET = 200_000_000
# A text of this size is linted well within one key's time.
_QUICK_TO_LINT = 30_000


@dataclass(frozen=True)
class _UndoStep:
    text: str
    dropped: tuple[DroppedRule, ...]
    title: str


@dataclass(eq=False)
class OpenContract:
    revision: Revision
    saved_text: str | None  # None until a draft is first saved
    draft: Draft | None = None
    suggestions: dict[Rule, Suggestion] = field(default_factory=dict)
    dropped: tuple[DroppedRule, ...] = ()
    server: str | None = None  # which of its servers the user chose
    announce: Announce = ignore
    _last_good: Revision | None = None
    _last_problems: list[Problem] | None = None
    _undo: list[_UndoStep] = field(default_factory=list)
    _redo: list[_UndoStep] = field(default_factory=list)
    _undo_group: str | None = None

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
        """Whether `problems` returns without a noticeable wait."""
        return self.revision.is_linted or len(self.document.text) < _QUICK_TO_LINT

    @property
    def known_problems(self) -> list[Problem]:
        """Like `problems`, but returns the previous ones while a worker lints a long text."""
        return self.problems if self.is_linted or self._last_problems is None else self._last_problems

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.known_problems if problem.level == "error"]

    @property
    def contract(self) -> Contract:
        """While the YAML is broken, the last revision that parsed."""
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
        """Dropped rules that can be restored: not in the text, and whose table and column still exist."""
        contract = self.contract
        dropped = dict.fromkeys(each.rule for each in self.dropped)
        subjects = {rule.subject for rule in dropped}
        held = {rule for rule in contract.rules if rule.subject in subjects} if subjects else set()
        return [rule for rule in dropped if rule not in held and _target_exists(contract, rule)]

    def suggest(self, draft: Draft) -> None:
        """Suggestions that are not in the text are listed unchecked."""
        self.draft, self.suggestions = draft, {each.rule: each for each in draft.suggestions}
        self.announce(ChangeKind.CONTENT)

    def type(self, text: str) -> None:
        self.apply(self.document.with_text(text), "typing", continues=True, change=ChangeKind.TYPING)

    def apply(
        self, document: Document, title: str, *, continues: bool = False, change: ChangeKind = ChangeKind.CONTENT
    ) -> None:
        """Every edit ends here. With `continues`, a run of edits with one title is one step to undo."""
        if document.text == self.document.text:
            return
        if not (continues and self._undo_group == title):
            self._undo.append(_UndoStep(self.document.text, self.dropped, title))
            del self._undo[: -max(_UNDO_BUDGET // (len(document.text) + 1), 1)]
        self._undo_group = title if continues else None
        self._redo.clear()
        self._show(document, change)

    def end_undo_group(self) -> None:
        self._undo_group = None

    def undo(self) -> str:
        return self._restore_step(self._undo, self._redo, "undo")

    def redo(self) -> str:
        return self._restore_step(self._redo, self._undo, "redo")

    def commit(self, edits: RuleEdits) -> None:
        """Raises the first refusal if no rule could be edited."""
        if edits.refusals and not edits.done:
            raise edits.refusals[0]
        self.apply(edits.document, edits.title)
        self.dropped = edits.dropped
        self.announce(ChangeKind.CONTENT)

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
        self.end_undo_group()
        self.announce(ChangeKind.CONTENT)

    def rebase(self, on_disk: str, text: str, title: str) -> None:
        """Record `on_disk` as the saved text, and make `text` the current one."""
        self.document.on_disk[self.path.resolve()] = self.saved_text = on_disk
        self.apply(self.document.with_text(text), title)
        self.announce(ChangeKind.CONTENT)

    def _show(self, document: Document, change: ChangeKind = ChangeKind.CONTENT) -> None:
        self.revision = self.revision.followed_by(document)
        self.announce(change)

    def _restore_step(self, source: list[_UndoStep], target: list[_UndoStep], verb: str) -> str:
        if not source:
            raise NothingToDo(f"There is nothing to {verb}.")
        step = source.pop()
        target.append(replace(step, text=self.document.text, dropped=self.dropped))
        self.dropped = step.dropped
        self._show(self.document.with_text(step.text))
        self.end_undo_group()
        return step.title


def _target_exists(contract: Contract, rule: Rule) -> bool:
    table = contract.table(rule.table)
    return not rule.table or bool(table and (rule.under is None or rule.under in table.fields))
