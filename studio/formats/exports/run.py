"""Runs an export, chooses its output files, and compares them with those on disk."""

from dataclasses import replace
from difflib import unified_diff
from importlib import import_module
from pathlib import Path

from studio.contract import Contract
from studio.contract.discovery import FileKind, recognise
from studio.contract.read.resolved_rules import resolved_contract
from studio.contract.wording import did_you_mean
from studio.document.files import read_text
from studio.errors import StudioError
from studio.formats.exports.targets import TARGETS, Exported, ExportSettings


def export_contract(contract: Contract, to: str, settings: ExportSettings) -> Exported:
    if to not in TARGETS:
        raise StudioError(f"`{to}` is not a format. Use one of: {', '.join(TARGETS)}.")
    document, target = contract.document.require_valid_yaml(), TARGETS[to]
    name = document.path or "contract"
    if (kind := recognise(document.data)) is not FileKind.CONTRACT:
        advice = "" if kind in (FileKind.UNKNOWN, FileKind.SODA_DATA_SOURCE) else " Run `studio import` on it first."
        raise StudioError(f"{name}:{document.position(()).line}: This is {kind}.{advice}")
    if not target.is_page:
        contract = resolved_contract(contract, settings.variables)
    if settings.table is not None:
        if (table := contract.table(settings.table)) is None:
            hint = did_you_mean(settings.table, (each.name for each in contract.tables))
            raise StudioError(f"{name} has no table `{settings.table}`.{hint}")
        rules = tuple(rule for rule in contract.rules if rule.table in ("", table.physical_name))
        contract = replace(contract, tables=(table,), rules=rules)
    if not contract.tables and not target.is_page:
        raise StudioError(f"{name} has no tables under `schema`, so there is nothing to export.")
    module, _, function = target.function.rpartition(".")
    exported: Exported = getattr(import_module(f"studio.formats.{module}"), function)(contract, settings)
    return exported


def destinations(files: dict[str, str], output: Path, origin: Path | None) -> dict[Path, str]:
    """Returns the text to write to each path. An output folder holds the files under their default names."""
    if is_folder(output):
        texts = {output / name: text for name, text in files.items()}
    elif len(files) > 1:
        raise StudioError(f"This makes {len(files)} files ({', '.join(list(files)[:3])}), so name a folder for them.")
    else:
        texts = {output: next(iter(files.values()))}
    if origin and origin.resolve() in (path.resolve() for path in texts):
        raise StudioError(f"{origin} is the file that is being converted. Choose another path.")
    return texts


def is_folder(path: Path) -> bool:
    return path.is_dir() or not (path.suffix or path.exists())


def drift(path: Path, text: str) -> list[str]:
    """A unified diff from the file to the text. Line endings and a byte-order mark are no drift."""
    old, new = (each.lstrip("\ufeff").splitlines() for each in (read_text(path) if path.exists() else "", text))
    return [] if old == new else list(unified_diff(old, new, str(path), f"{path} (from the contract)", lineterm=""))
