"""A dropped rule, and the way back to the bytes that it had."""

from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher

from studio.contract import Contract, Rule, read_contract
from studio.contract.editing import add_rule
from studio.document import Document
from studio.document.lines import shared_ends


@dataclass(frozen=True)
class Dropped:
    rule: Rule
    before: str
    after: str

    def restore(self, contract: Contract) -> Document:
        """Put the old lines back if they still fit, and else write the rule anew."""
        document = contract.document
        if document.text == self.after:
            return document.with_text(self.before)
        wanted = Counter([*contract.rules, self.rule])
        for text in self._patched(document.text):
            if Counter(read_contract(restored := document.with_text(text)).rules) == wanted:
                return restored
        return add_rule(contract, self.rule)

    def _patched(self, current: str) -> list[str]:
        before, after, lines = (text.splitlines(keepends=True) for text in (self.before, self.after, current))
        head, tail = shared_ends(before, after)
        dropped, replaced = before[head : len(before) - tail], len(after) - tail - head
        places = _places(after, lines, head)
        # Dropping the last rule of a list takes the list's key too, and a neighbour may have brought that back.
        choices = [(place, dropped) for place in places] + [(place + 1, dropped[1:]) for place in places]
        return ["".join(lines[:place] + old + lines[place + replaced :]) for place, old in choices]


def _places(old: list[str], new: list[str], gap: int) -> list[int]:
    """Where the gap above line `gap` of the old text may be in the new one."""
    head, tail = shared_ends(old, new)
    middle = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail]).get_matching_blocks()
    blocks = [(0, 0, head), *((a + head, b + head, size) for a, b, size in middle)]
    blocks.append((len(old) - tail, len(new) - tail, tail))
    return list(dict.fromkeys(b + gap - a for a, b, size in blocks if a <= gap <= a + size))
