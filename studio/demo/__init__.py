"""The demo's folder: fresh data, and the sample contracts unless the user already has them."""

import json
from datetime import UTC, datetime
from pathlib import Path

from studio.demo.database import SCHEMA, build_duckdb, build_postgres
from studio.document import Document
from studio.document.files import read_text, write_text
from studio.errors import StudioError
from studio.locations import shipped
from studio.sources import Source, open_source

DATABASE = "dairy.duckdb"
_MARKER = ".studio-demo.json"


def prepare_demo(folder: Path, postgres: Source | None = None, now: datetime | None = None) -> Source:
    """Build what is missing or from another day, and return the database."""
    today = f"{(now or datetime.now(UTC)).astimezone(UTC):%Y-%m-%d}"
    marker, database = folder / _MARKER, folder / DATABASE
    state = json.loads(read_text(marker)) if marker.exists() else {"format": 1, "day": None, "copied": []}
    if postgres:
        build_postgres(postgres, now=now)
        postgres.schema = SCHEMA
    elif state["day"] != today or not database.exists():
        if database.exists() and not marker.exists():
            raise StudioError(f"{database} is not the demo's own. Choose another folder with --dir.")
        write_text(marker, json.dumps(state))
        build_duckdb(database, now)
        state["day"] = today
    source = postgres or open_source(database)
    samples = shipped("sample_db") / "contracts"
    for sample in sorted(samples.rglob("*.yaml")):
        name = sample.relative_to(samples).as_posix()
        if name not in state["copied"] and not (folder / name).exists():
            _for_source(Document.load(sample), postgres, folder).save(folder / name)
            state["copied"].append(name)
    write_text(marker, json.dumps(state))
    return source


def _for_source(sample: Document, postgres: Source | None, folder: Path) -> Document:
    if postgres is None or not sample.get(("servers",)):
        return sample
    entry = postgres.server_entry(SCHEMA, folder)
    return sample.set(("servers", 0), entry) if entry else sample.remove(("servers",))
