"""The words of drafted rules that speak of their limit, and so must change with it."""

from dataclasses import replace

from studio.contract import Rule

FILLED = "Is filled."
USUALLY_FILLED = "Is filled about as often as it has been."
_EXCEPTIONS = "With some exceptions, "


def with_exceptions(strict: str) -> str:
    return f"{_EXCEPTIONS}{strict[:1].lower()}{strict[1:]}"


def with_fitting_words(old: Rule, new: Rule) -> Rule:
    """A description that a person wrote, or has just changed, stays."""
    words = old.description or ""
    if new.description != old.description or (new.threshold, new.unit) == (old.threshold, old.unit):
        return new
    if words in (FILLED, USUALLY_FILLED):
        strict = FILLED
    elif words.startswith(_EXCEPTIONS):
        strict = (rest := words.removeprefix(_EXCEPTIONS))[:1].upper() + rest[1:]
    else:
        return new
    return replace(new, description=strict if new.tolerates_nothing else with_exceptions(strict))
