"""A draft that is open while its suggestions are still being found."""

from dataclasses import replace

from studio.document import Document
from studio.drafts import Draft
from studio.workspace.changes import Change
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
        """Until the first edit there is nothing to undo, and the fuller draft simply takes the place of the last."""
        opened = self.opened
        if opened.revision is not self._untouched:
            return False
        fuller = replace(opened.document, text=self.latest.document.text)
        if fuller == self.latest.document and opened.saved_text is None:
            fuller = self.latest.document  # which a worker has already read
        opened.revision = self._untouched = Revision(fuller)
        self.written = self.latest
        opened.announce(Change.CONTENT)
        return True

    def write(self, merged: Document, draft: Draft) -> None:
        """After an edit, suggestions are a step of their own, so that undo never takes away more than was asked."""
        self.opened.apply(merged, "suggested rules", continues=True)
        self.written = draft
