"""The producer's screen: settle terms, save them into the contract, and write counter-proposals."""

from collections.abc import Callable
from pathlib import Path

from rich.text import Text

from studio.contract import Contract, read_contract
from studio.contract.wording import count
from studio.diff.comparison import ContractDiff, compare_contracts
from studio.diff.failing_data import apply_measurements
from studio.document import Document
from studio.document.files import write_text
from studio.errors import StudioError
from studio.formats.negotiation_notes import negotiation_markdown
from studio.negotiation.agreement import settle
from studio.negotiation.proposal_files import counter_documents
from studio.negotiation.session import Negotiation
from studio.negotiation.terms import State
from studio.sources import Job
from studio.tui import keys
from studio.tui.app import StudioApp
from studio.tui.features.negotiation.terms_screen import TermsScreen
from studio.tui.features.save.actions import review_and_save
from studio.tui.features.save.commit import commit_saved
from studio.tui.features.save.disk_changes import merge_from_disk
from studio.tui.text import paint
from studio.tui.widgets.dialog import Prompt, Question
from studio.workspace import OpenContract
from studio.workspace.disk import unused_path


class ProducerScreen(TermsScreen):
    ACTIONS, BINDINGS = keys.ANSWERING, keys.screen_bindings(keys.ANSWERING)

    def __init__(self, studio: StudioApp, opened: OpenContract, negotiation: Negotiation) -> None:
        super().__init__(studio, opened, negotiation)
        self.rows.empty = "The proposal asks for nothing. Press `esc` to go back."
        self._outlook: ContractDiff | None = None
        self._looking = self._outlook_is_behind = False
        self._contract_saved = self._saved = False

    @property
    def has_unsaved_work(self) -> bool:
        return self.negotiation.touched and not self._saved

    def heading(self) -> list[Text]:
        contract, roomy = self.negotiation.contract, self.studio.size.width >= 120
        state = self.studio.workspace.git.latest(self.opened)
        branch = f" ({state.branch})" if roomy and state and state.branch else ""
        ours = Text.assemble(
            paint("Producer: " * roomy, "muted"), paint(f"{contract.name} {contract.version or ''}{branch}", "bold")
        )
        theirs = Text.assemble(
            paint("Consumer: " * roomy, "muted"), paint(", ".join(self.negotiation.proposals), "bold accent")
        )
        theirs.truncate(40 if roomy else 16, overflow="ellipsis")
        parts = [ours, theirs, paint(self.negotiation.tally)]
        outlook = self._outlook and apply_measurements(self._outlook, self.live.evidence.measured)
        if outlook and outlook.too_low and outlook.next_version:
            parts.append(paint(f"next version {outlook.next_version}" + f" ({outlook.bump})" * roomy, "warning"))
        # The consumers' names are in the list too.
        fits = sum(part.cell_len + 3 for part in parts) <= self.studio.size.width + 1
        if fits:
            return parts
        parts.remove(theirs)
        if sum(part.cell_len + 3 for part in parts) > self.studio.size.width + 1:
            parts[-1].plain = parts[-1].plain.replace("next version", "→")
        return parts

    def changed(self) -> None:
        super().changed()
        self._outlook_is_behind = True
        self._update_outlook()

    def _update_outlook(self) -> None:
        """Compute the version that saving would require. One worker at a time, however fast the keys come."""
        if self._looking or not self._outlook_is_behind:
            return
        self._looking, self._outlook_is_behind = True, False
        negotiation, git = self.negotiation.snapshot(), self.studio.workspace.git

        def work(_: Job) -> ContractDiff:
            return git.find(self.opened, settle(negotiation)).comparison

        def ended(outlook: ContractDiff | StudioError) -> None:
            self._looking, self._outlook = False, None if isinstance(outlook, StudioError) else outlook
            if isinstance(outlook, StudioError) and not self._outlook_is_behind:
                self.show_error(outlook)
            self._update_outlook()
            self.show()

        self.studio.jobs.start("outlook", None, work, ended, ended)

    def leave(self) -> None:
        for group in ("outlook", "summary", "settle"):
            self.studio.jobs.cancel(group)
        super().leave()

    def take_producers(self) -> None:
        line = self.line
        if line.state is State.MET or (line.ask and line.ask.problem):
            super().take_producers()
            return

        def decline(reason: str) -> None:
            self.negotiation.take_producers(line, reason or None)
            self.changed()

        title, message = (
            f"Decline: {self.negotiation.name(line.term)}",
            f"Why? It goes to {line.consumer}, and may be empty.",
        )
        self.ask(Prompt(title, message, str.strip, self.negotiation.own_reason(line) or ""), decline)

    def offer(self) -> None:
        self.negotiation.reopen(self.line)
        self.changed()
        if self.line.offer:
            self.say("This stays open. It goes back as an offer, and not into the contract.", "muted")

    def save(self) -> None:
        merge_from_disk(self.studio, self.opened, lambda: self.attempt(self._settle))

    def _settle(self) -> None:
        """Apply the terms to the current contract, which may include changes merged from disk."""
        negotiation, contract = self.negotiation.snapshot(), self.opened.editable
        git, measured = self.studio.workspace.git, self.live.evidence.measured

        def work(_: Job) -> tuple[Contract, Contract, list[Document]]:
            settled = contract if self._contract_saved else settle(negotiation, contract)
            if settled is not contract:
                # The heading has promised this version. The review can take it back.
                outlook = apply_measurements(git.find(self.opened, settled).comparison, measured)
                if outlook.too_low and outlook.next_version:
                    settled = read_contract(settled.document.set(("version",), outlook.next_version), settled)
            return contract, settled, counter_documents(negotiation)

        self.studio.jobs.start(
            "settle", None, work, lambda made: self.attempt(lambda: self._review(*made)), self.show_error
        )

    def write_summary(self, then: Callable[[], object] | None = None) -> None:
        negotiation, evidence = self.negotiation.snapshot(), self.live.evidence
        saved = self.opened.contract if self._saved else None

        def work(_: Job) -> str:
            comparison = compare_contracts(negotiation.contract, saved or settle(negotiation))
            return negotiation_markdown(negotiation, evidence, comparison)

        self.studio.jobs.start("summary", None, work, lambda text: self._ask_where(text, then), self.show_error)

    def _ask_where(self, text: str, then: Callable[[], object] | None) -> None:
        def write(name: str) -> Path:
            path = unused_path(name)
            write_text(path, text)
            self.app.copy_to_clipboard(text)
            return path

        def written(path: Path | None) -> None:
            if path:
                self.say(f"✓ Wrote {path}", "success")
            if then:
                then()

        message = "Markdown for the pull request. It also goes to the clipboard, if your terminal allows that."
        default = self.opened.path.with_name(f"{self.opened.path.name.split('.')[0]}.negotiation.md")
        self.app.push_screen(Prompt("Summary", message, write, str(default)), written)

    def _review(self, before: Contract, settled: Contract, counters: list[Document]) -> None:
        opened, on_disk = self.opened, self.opened.saved_text
        if not self.is_active:
            return
        if opened.document.text != before.document.text:
            self._settle()
            return
        if settled is before and not opened.unsaved:
            self._save_counters(counters)
            return

        def backed_out() -> None:
            if opened.saved_text != on_disk:
                # Undoing would also take out what was merged from the disk. The terms stay, as unsaved edits.
                self.call_after_refresh(self.leave)
                return
            # The review may have added a version bump of its own.
            while opened.document.text != before.document.text and opened.undo() != "negotiation":
                pass

        workspace = self.studio.workspace
        if workspace.source_for(opened) and not workspace.options.where:
            workspace.cache_for(opened).update(self.live.evidence.measured)
        opened.apply(settled.document, "negotiation")
        review_and_save(self.studio, opened, lambda: self.attempt(lambda: self._save_counters(counters)), backed_out)

    def _save_counters(self, counters: list[Document]) -> None:
        self._contract_saved = True
        for counter in counters:
            counter.save()
        self._saved = True
        waiting = sum(line.is_waiting for line in self.negotiation.lines)
        news = [f"✓ {self.opened.path.name} is saved."]
        if counters and any(line.is_waiting or line.fell_short for line in self.negotiation.lines):
            what = f"{count(waiting, 'open term')} and your answers" if waiting else "Nothing is open. Your answers"
            files = "\n".join(f"  {counter.path}" for counter in counters)
            news.append(f"{what} to what was not granted in full are in this file, to send back or commit:\n{files}")
        self._what_next("\n\n".join(news))

    def _what_next(self, news: str) -> None:
        def chosen(key: str | None) -> None:
            if key == "E":
                self.write_summary(then=lambda: self._what_next(news))
                return
            self.call_after_refresh(self.leave)
            if key == "C":
                commit_saved(self.studio, self.opened, settled_with=list(self.negotiation.proposals))

        self.app.push_screen(
            Question("Negotiated", news, ("C", "commit"), ("E", "summary for the pull request")), chosen
        )
