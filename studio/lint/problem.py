from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from studio.document import Document, KeyPath

Level = Literal["error", "warning"]


@dataclass(frozen=True)
class Problem:
    file: Path | None
    line: int
    column: int
    level: Level
    code: str
    message: str
    path: KeyPath = ()
    fixable: bool = False

    @classmethod
    def at(cls, document: Document, path: KeyPath, code: str, message: str, level: Level = "error") -> Problem:
        return cls(document.path, *document.position(path), level, code, message, path)

    def to_json(self) -> dict[str, Any]:
        fields = ("line", "column", "level", "code", "message", "fixable")
        return {"file": str(self.file) if self.file else None, **{name: getattr(self, name) for name in fields}}

    def __str__(self) -> str:
        return f"{self.file or 'contract'}:{self.line}:{self.column}: {self.level}: {self.message}"
