"""Detects personal data and secrets by column name and by value."""

import re
from collections.abc import Collection

from studio.drafts.name_hints import entity, has_word, vocabulary, words

_SECRET = re.compile(
    r"\b(password|passwd|pwd|secret|(api|private) key|(access|auth|refresh|session|reset) token|ssn|social security"
    r"|passport|iban|(credit )?card (number|no|num)|credit card|cvv|cvc|(national|tax) id|bank account|diagnosis"
    r"|ethnicity|religion|drivers? licen[cs]e|(nhs|insurance|medical record) (number|no)|mrn|credentials?"
    r"|sexual orientation)\b|^(token|race)$"
)
_PERSONAL = re.compile(
    r"\b(e ?mail(address)?|phone(number)?|telephone|mobile|tel|fax|msisdn|surname|forename|nickname|dob|born"
    r"|birth(day|date)?|(first|last|middle|full|given|family|maiden|user|customer|client|contact|employee|patient"
    r"|holder|recipient|person|member|guest|driver|owner) ?name|ip|salary|gender|sex|nationality"
    r"|nachname|vorname|familienname|pr[eé]nom|nom de famille|apellidos?|cognome|sobrenome|achternaam|voornaam"
    r"|geburtsdatum|tel[eé]fono?|t[eé]l[eé]phone|fname|lname|cellphone|cell (number|no)|mac address|imei"
    r"|(billing|shipping|home|delivery) (address|street|postal|postcode|zip))\b"
)
# These describe a person only in a table of people.
_OF_PEOPLE = re.compile(
    r"^name$|\b(address|street|city|post ?code|postal|zip(code)?|age|income|login|lat(itude)?|lon(gitude)?)\b"
)
_PEOPLE = vocabulary(
    "customer user person employee staff patient member contact student subscriber client guest driver applicant "
    "candidate lead passenger profile account address signup"
)
_ABOUT_THE_VALUE = vocabulary(
    "count type kind status verified confirmed at flag enabled format provider sent opt is has"
)
# A text column that is named for someone holds their name.
_ROLES = vocabulary(
    "by rep assignee author manager approver reviewer salesperson cashier doctor customer employee patient "
    "owner agent nurse physician teacher technician driver user buyer guest client kunde cliente klant"
)
_EMAIL = re.compile(r"[^@\s]@[\w-]+\.\w")
_PERSONAL_VALUE = re.compile(
    r"\+[0-9][0-9 ().-]{7,18}|\(?[0-9]{3}\)?[ .-][0-9]{3}[ .-][0-9]{4}|([0-9]{1,3}\.){3}[0-9]{1,3}"
    r"|0[1-9][0-9]{1,3}[ /-][0-9]{6,8}|07[0-9]{9}|([0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}"
)
_SECRET_VALUE = re.compile(r"[0-9]{3}-[0-9]{2}-[0-9]{4}|[A-Z]{2}[0-9]{2}( ?[A-Z0-9]{4}){3,7}( ?[A-Z0-9]{1,3})?")
# A URL or a connection string with a password, a signed token, a vendor's key, a password's hash or a private key.
_CREDENTIAL = re.compile(
    r"://[^/\s:@]*:[^/\s@]+@|(?i:password|pwd|secret|token|api_?key)=[^\s&;]|\beyJ[\w-]{10,}\.[\w-]{10,}\."
    r"|\b(gh[opsu]_|github_pat_|glpat-|xox[abp]-|[sr]k_(live|test)_|AKIA)[\w-]{12,}|^\$(2[aby]|argon2\w*)\$"
    r"|PRIVATE KEY-----"
)
_CARD = re.compile(r"[3-6][0-9]{3}([ -]?[0-9]){11,12}")


def classify_name(table: str, column: str, logical_type: str | None) -> str | None:
    name = " ".join(words(column))
    if logical_type == "boolean" or has_word(column, _ABOUT_THE_VALUE):
        return None
    if _SECRET.search(name):
        return "restricted"
    if logical_type == "string" and words(column)[-1] in _ROLES and words(column)[0] not in ("sort", "group", "order"):
        return "personal"
    of_people = holds_people(table) and _OF_PEOPLE.search(name)
    return "personal" if words(column)[-1] != "id" and (of_people or _PERSONAL.search(name)) else None


def holds_people(table: str) -> bool:
    return entity(table)[-1] in _PEOPLE


def classify_values(values: Collection[str]) -> str | None:
    """`values` are distinct. A few addresses are enough, since nothing else looks like one."""
    if any(map(_CREDENTIAL.search, values)):
        return "restricted"
    if sum(bool(_SECRET_VALUE.fullmatch(value)) or _is_card_number(value) for value in values) > len(values) / 2:
        return "restricted"
    addresses = sum("@" in value and bool(_EMAIL.search(value)) for value in values)
    others = sum(bool(_PERSONAL_VALUE.fullmatch(value)) for value in values)
    return "personal" if addresses > len(values) / 50 or others > len(values) / 2 else None


def _is_card_number(value: str) -> bool:
    if not _CARD.fullmatch(value):
        return False
    digits = [int(digit) for digit in reversed(value) if digit.isdigit()]
    return sum(sum(divmod(digit * (1 + place % 2), 10)) for place, digit in enumerate(digits)) % 10 == 0
