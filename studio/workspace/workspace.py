"""A folder of contracts and the databases that they are checked on."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path

from studio.contract import Contract
from studio.contract.discovery import find_contracts
from studio.contract.proposal_mark import is_proposal
from studio.draft import Draft
from studio.errors import StudioError
from studio.sources import Source, TableEntry, source_of_server
from studio.verify import Options, Result
from studio.verify.run import judge_all
from studio.workspace.kept import Kept
from studio.workspace.open_contract import OpenContract
from studio.workspace.revision import Revision


@dataclass
class Workspace:
    folder: Path
    contracts: list[OpenContract] = field(default_factory=list)
    options: Options = field(default_factory=Options)
    # The database in the tree. When the user named it, it stands in for every contract's servers.
    source: Source | None = None
    source_overrides_servers: bool = False
    tables: list[TableEntry] = field(default_factory=list)
    default_schema: str | None = None
    _approved: dict[str, Source] = field(default_factory=dict)
    _results: dict[OpenContract, tuple[Contract, Kept, int, list[Result]]] = field(default_factory=dict)
    _kept: dict[Hashable, Kept] = field(default_factory=lambda: defaultdict(Kept))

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
        self.contracts.append(opened)
        return opened

    def connected(
        self, source: Source, tables: list[TableEntry], schema: str, *, named_by_user: bool, stands_for: str = ""
    ) -> None:
        self.source, self.tables, self.default_schema = source, tables, schema
        self.source_overrides_servers = named_by_user
        self._approved[stands_for or source.address] = source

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
        """For drawing. An unset variable is reported when the contract is verified."""
        try:
            return self.options.schema_for(opened.contract, source)
        except StudioError:
            return None

    def run_options(self) -> Options:
        return replace(self.options, neighbours=tuple(opened.contract for opened in self.contracts))

    def kept_for(self, opened: OpenContract) -> Kept:
        source, options = self.source_for(opened), self.options
        place = (source.address, self.schema_of(opened, source)) if source else None
        return self._kept[place, options.where, tuple(options.tables.items()), options.metadata_only]

    def results(self, opened: OpenContract) -> list[Result]:
        """Today's rules, judged on the kept measurements."""
        contract, kept = opened.contract, self.kept_for(opened)
        known, change = self._results.get(opened), kept.last_change(contract)
        if known is None or known[0] is not contract or known[1:3] != (kept, change):
            earlier = known[3] if known and known[1:3] == (kept, change) else []
            results = judge_all(contract, contract.rules, kept.measurements, earlier) if change else []
            known = self._results[opened] = contract, kept, change, results
        return known[3]


def read_contracts(path: Path) -> tuple[list[OpenContract], list[str]]:
    """The contracts of a file or a folder, parsed, and a message for each file that could not be opened."""
    contracts, failures = [], []
    for file in find_contracts([path]):
        try:
            contracts.append(OpenContract.of_file(file))
            _ = contracts[-1].contract
        except StudioError as error:
            failures.append(str(error))
    return contracts, failures
