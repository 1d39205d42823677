"""Comparing two texts by their lines."""

from collections.abc import Sequence


def shared_ends(one: Sequence[str], other: Sequence[str], apart: int = 0) -> tuple[int, int]:
    """How many lines are equal at the start and at the end, leaving at least `apart` lines between in each."""
    most = min(len(one), len(other)) - apart
    head = next((index for index in range(most) if one[index] != other[index]), most)
    return head, next((index for index in range(most - head) if one[~index] != other[~index]), most - head)
