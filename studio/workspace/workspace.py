"""The workspace: open contracts, their databases, run options and caches."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from studio.contract import Contract
from studio.contract import measures as m
from studio.contract.discovery import find_contracts
from studio.contract.proposal_mark import is_proposal
from studio.document import KeyPath
from studio.drafts import Draft
from studio.drafts.scan_cost import reason_to_ask
from studio.errors import StudioError
from studio.sources import Job, Source, TableEntry, match_name, source_of_server
from studio.verification import MeasurementKey, Options, Report, Result, Run
from studio.verification.run import judge_all
from studio.workspace.changes import Announce, ChangeKind
from studio.workspace.git_tracker import GitTracker
from studio.workspace.jobs import Callback, Jobs
from studio.workspace.measurement_cache import MeasurementCache
from studio.workspace.names import Catalog, table_named_at, wants_columns
from studio.workspace.open_contract import OpenContract
from studio.workspace.recovery import Recovery, UnsavedText
from studio.workspace.revision import Revision
from studio.workspace.selection import Selection
from studio.workspace.settings import UserSettings

if TYPE_CHECKING:
    from studio.diff.comparison import ContractDiff
    from studio.workspace.git_state import GitState


class Workspace:
    """It announces each change to its listeners. `spawn` and `post` are those of `Jobs`."""

    def __init__(self, path: Path, spawn: Callable[[Callback], object], post: Callable[[Callback], object]) -> None:
        self.path, self.folder = path, path if path.is_dir() else path.parent
        self.listeners: list[Announce] = []
        self.contracts: list[OpenContract] = []
        self.options = Options()
        self.settings = UserSettings()
        self.jobs = Jobs(spawn, post, self.announce)
        self.selection = Selection(self.cache_for, self.announce)
        self.git = GitTracker(self.jobs, self.announce)
        self.recovery = Recovery()
        self.first_source: Source | str | None = None  # named when the app was started
        # The database in the tree. If the user named it, it overrides every contract's servers.
        self.source: Source | None = None
        self.source_overrides_servers = False
        self.tables: list[TableEntry] = []
        self.default_schema: str | None = None
        self._approved: dict[str, Source] = {}
        self._listings: dict[str, list[TableEntry]] = {}  # by address
        self._results: dict[OpenContract, tuple[Contract, MeasurementCache, int, list[Result]]] = {}
        self._caches: dict[Hashable, MeasurementCache] = defaultdict(lambda: MeasurementCache(self.announce))

    def announce(self, change: ChangeKind) -> None:
        if change in (ChangeKind.CONTENT, ChangeKind.TYPING, ChangeKind.MEASUREMENTS):
            self.selection.outdate()
        for listener in self.listeners:
            listener(change)

    def add(self, *contracts: OpenContract) -> None:
        for opened in contracts:
            opened.announce = self.announce
        self.contracts += contracts
        self.announce(ChangeKind.CONTENT)

    def set_options(self, options: Options) -> None:
        self.options = options
        self.announce(ChangeKind.CONTENT)

    @property
    def unsaved(self) -> list[OpenContract]:
        return [opened for opened in self.contracts if opened.unsaved]

    def add_draft(self, draft: Draft) -> OpenContract:
        """Open a draft, under a file name that nothing else has."""
        opened = OpenContract.of_draft(draft)
        taken = {each.path for each in self.contracts}
        wanted, number = opened.path, 1
        while opened.path in taken or opened.path.exists():
            number += 1
            free = wanted.with_name(wanted.name.replace(".", f"_{number}.", 1))
            opened.revision = Revision(replace(draft.document, path=free))
        self.add(opened)
        return opened

    def connected(
        self, source: Source, tables: list[TableEntry], schema: str, *, named_by_user: bool, stands_for: str = ""
    ) -> None:
        self.source, self.tables, self.default_schema = source, tables, schema
        self.source_overrides_servers = named_by_user
        self._approved[stands_for or source.address] = source
        self._listings[source.address] = tables
        self.selection.marked_tables.clear()
        self.announce(ChangeKind.CONTENT)

    def source_for(self, opened: OpenContract) -> Source | None:
        """The database for a contract, if the user has named it or agreed to it."""
        if is_proposal(opened.contract.document):
            return None
        if self.source_overrides_servers or not opened.contract.servers:
            return self.source
        try:
            named = source_of_server(opened.contract, opened.server, self.options.variables)
        except StudioError:
            return None
        approved = self._approved.get(named.address)
        return approved and approved.in_schema(named.schema)

    def schema_of(self, opened: OpenContract, source: Source) -> str | None:
        """Returns None on an error such as an unset variable, which verifying reports."""
        try:
            return self.options.schema_for(opened.contract, source)
        except StudioError:
            return None

    def reason_to_ask(self, opened: OpenContract, table: str) -> str | None:
        """Returns why the user must confirm a query on the table, or None if it is cheap."""
        if (source := self.source_for(opened)) is None:
            return "No database is connected"
        counted = self.cache_for(opened).measurements.get(MeasurementKey(table, m.RowCount()))
        rows = counted.rows if counted and not self.options.where else None
        return reason_to_ask(
            source, self._listings.get(source.address, []), self.options.tables.get(table, table), rows
        )

    def run_options(self) -> Options:
        return replace(self.options, neighbours=tuple(opened.contract for opened in self.contracts))

    def cache_for(self, opened: OpenContract) -> MeasurementCache:
        source, options = self.source_for(opened), self.options
        place = (source.address, self.schema_of(opened, source)) if source else None
        return self._caches[
            place, options.where, tuple(options.tables.items()), options.metadata_only, options.timezone
        ]

    def results(self, opened: OpenContract) -> list[Result]:
        """The current rules, judged on the cached measurements."""
        contract, cache = opened.contract, self.cache_for(opened)
        known, change = self._results.get(opened), cache.last_change(contract)
        if known is None or known[0] is not contract or known[1:3] != (cache, change):
            earlier = known[3] if known and known[1:3] == (cache, change) else []
            results = judge_all(contract, contract.rules, cache.measurements, earlier) if change else []
            known = self._results[opened] = contract, cache, change, results
        return known[3]

    def report(self, results: Iterable[Result], contracts: Iterable[OpenContract]) -> Report:
        """Build a report that includes the contracts' lint errors and the run options."""
        problems = tuple(problem for opened in contracts for problem in opened.errors)
        return Report(tuple(results), problems, run=Run.of(self.options))

    def comparison(self, opened: OpenContract, state: GitState) -> ContractDiff:
        """The contract's diff, with measurements unless they are of filtered rows or another table."""
        narrowed = self.options.where or self.options.tables
        return self.git.measured_diff(state, None if narrowed else self.cache_for(opened))

    def lint_in_background(self, opened: OpenContract) -> None:
        revision = opened.revision

        def linted(_: object) -> None:
            if opened.revision is revision:
                self.announce(ChangeKind.DETAILS)

        self.jobs.start("lint", None, lambda _: revision.problems, linted)

    def with_catalog(self, opened: OpenContract, data: Any, path: KeyPath, then: Callable[[Catalog], object]) -> None:
        """Call `then` with the names for completion. Only an approved database is queried, and errors are ignored."""
        if (source := self.source_for(opened)) is None:
            then(Catalog())
            return
        schema = self.schema_of(opened, source) or self.default_schema
        tables = [entry for entry in self.tables if entry.schema == schema]
        if (table := table_named_at(data, path) if wants_columns(path) else None) is None:
            then(Catalog(tables))
            return

        def describe(job: Job) -> Catalog:
            with source.session(job, schema=schema) as session:
                found = session.describe(session.schema, [table])
            return Catalog(tables, found.get(match_name(table, found) or table))

        self.jobs.start("names", None, describe, then, lambda _: then(Catalog(tables)))

    def unsaved_texts(self) -> list[UnsavedText]:
        # A link stays a link, since it is the link's folder that gets opened.
        return [
            UnsavedText(each.path.parent.resolve() / each.path.name, each.document.text, each.saved_text)
            for each in self.unsaved
        ]

    def close(self, *, discard: bool = False) -> None:
        """Stop all jobs, and leave the unsaved texts for the next start unless the user has discarded them."""
        with suppress(StudioError):
            self.recovery.keep([] if discard else self.unsaved_texts(), last_time=True)
        self.jobs.cancel_all(unseen_too=True)


def read_contracts(path: Path) -> tuple[list[OpenContract], list[str], list[str]]:
    """The contracts of a file or a folder, with a message for each file that failed to open, and each left out."""
    contracts, failures, left_out = [], [], list[str]()
    for file in find_contracts([path], left_out=left_out.append):
        try:
            contracts.append(OpenContract.of_file(file))
            _ = contracts[-1].contract
        except StudioError as error:
            failures.append(str(error))
    return contracts, failures, left_out
