"""Export and import on the standard's 5,326-line example, as whole processes beside datacontract-cli."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import studio
from benchmarks.harness import STUDIO, peer, process, public_data, report, side_by_side
from studio.api.conversions import export, import_
from studio.document import Document

EXAMPLE = "odcs-examples/postgresql-adventureworks-contract.odcs.yaml"
# Our format, and datacontract-cli's name for its nearest one.
PEER_FORMATS = {
    "dbt": "dbt-models",
    "soda": "sodacl",
    "pydantic": "pydantic-model",
    "markdown": "markdown",
    "html": "html",
}


def run(*command):
    if (finished := process(*command)).status:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{finished.output[-2000:]}")


def whole_processes(example, folder, rounds):
    datacontract = peer("datacontract")
    for ours, theirs in PEER_FORMATS.items():
        contenders = {"studio": partial(run, *STUDIO, "export", example, "--to", ours)}
        command = (datacontract, "export", theirs, example)
        if process(*command).status == 0:
            contenders["datacontract-cli"] = partial(run, *command)
        report(
            f"Export to {ours}" + ("" if len(contenders) > 1 else " (the peer fails)"), side_by_side(contenders, rounds)
        )
    (folder / "schema.yml").write_text(export(example, "dbt").text, encoding="utf-8")
    # datacontract-cli reads only the manifest that dbt compiles, so it has no time to set beside this one.
    importing = {"studio": partial(run, *STUDIO, "import", folder / "schema.yml")}
    report("Import of the dbt export", side_by_side(importing, rounds))


def growth(example, folder, times, rounds):
    """In one process, on the example and on `times` copies of its tables."""
    data = studio.load(example).data
    copies = [
        {**table, "name": f"{table['name']}_{n}", "physicalName": f"{table['name']}_{n}"}
        for n in range(times)
        for table in data["schema"]
    ]
    sizes = {
        "studio": example.read_text(encoding="utf-8"),
        f"{times} times the tables": Document.from_data({**data, "schema": copies}).text,
    }
    for to in ("dbt", "soda", "jsonschema"):
        jobs = {name: lambda text=text, to=to: export(Document(text), to).text for name, text in sizes.items()}
        report(f"Export to {to}, in process", side_by_side(jobs, rounds))
    files = {name: folder / f"{index}.yml" for index, name in enumerate(sizes)}
    for name, file in files.items():
        file.write_text(export(Document(sizes[name]), "dbt").text, encoding="utf-8")
    report(
        "Import from dbt, in process",
        side_by_side({name: partial(import_, file) for name, file in files.items()}, rounds),
    )
    checks = {name: lambda name=name: export(Document(sizes[name]), "dbt", output=files[name]).text for name in sizes}
    report("Check against an existing schema.yml, in process", side_by_side(checks, rounds))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--times", type=int, default=10, help="how much larger the large contract is")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        whole_processes(public_data() / EXAMPLE, Path(folder), options.rounds)
        growth(public_data() / EXAMPLE, Path(folder), options.times, min(options.rounds, 2))


if __name__ == "__main__":
    main()
