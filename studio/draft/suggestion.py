from dataclasses import dataclass
from typing import Literal

from studio.contract import Rule
from studio.document import Document


@dataclass(frozen=True)
class Suggestion:
    rule: Rule
    source: Literal["catalog", "data", "relation", "history"]
    confidence: Literal["high", "medium", "low"]
    reason: str
    checked: bool = True  # an unchecked suggestion is offered, and is not in the text


@dataclass(frozen=True)
class Draft:
    document: Document
    suggestions: tuple[Suggestion, ...]
    notes: tuple[str, ...] = ()  # what could not be profiled, and why
