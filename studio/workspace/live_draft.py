"""A draft that is open while its suggestions are still being found."""

from dataclasses import replace

from studio.document import Document
from studio.drafts import Draft
from studio.workspace.changes import ChangeKind
from studio.workspace.open_contract import OpenContract
from studio.workspace.revision import Revision


class LiveDraft:
    def __init__(self, opened: OpenContract, draft: Draft) -> None:
        self.opened, self.latest = opened, draft
        self.written = draft  # the last draft whose suggestions are in the text
        self._untouched = opened.revision  # any other revision means that the user has edited

    def offer(self, draft: Draft) -> None:
        self.latest = draft
        self.opened.suggest(draft)

    def replace_if_untouched(self) -> bool:
        """Replace the text with the latest draft, with no undo step. Returns False once the user has edited."""
        opened = self.opened
        if opened.revision is not self._untouched:
            return False
        fuller = replace(opened.document, text=self.latest.document.text)
        if fuller == self.latest.document and opened.saved_text is None:
            fuller = self.latest.document  # already parsed by a worker
        opened.revision = self._untouched = Revision(fuller)
        self.written = self.latest
        opened.announce(ChangeKind.CONTENT)
        return True

    def write(self, merged: Document, draft: Draft) -> None:
        """Add suggestions as their own undo step, so that undoing them keeps the user's edits."""
        self.opened.apply(merged, "suggested rules", continues=True)
        self.written = draft
