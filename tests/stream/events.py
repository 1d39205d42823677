"""The contract and the records that the stream's tests share."""

import json

from tests.support.contracts import contract

EVENTS = """
schema:
  - name: events
    properties:
      - {name: id, logicalType: integer, required: true, unique: true}
      - {name: user_id, logicalType: string, required: true}
      - {name: amount, logicalType: number, logicalTypeOptions: {minimum: 0, maximum: 100}}
"""


def write_contract(folder, most=100, version="1.0.0"):
    path = folder / "events.odcs.yaml"
    text = contract(EVENTS).text.replace("maximum: 100", f"maximum: {most}")
    path.write_text(text.replace("version: 1.0.0", f"version: {version}"))
    return path


def event(number, **changes):
    return json.dumps({"id": number, "user_id": f"u{number}", "amount": 5, **changes}).encode()


def mixed(numbers):
    """Every seventh is over the maximum."""
    return [event(number, amount=500 if number % 7 == 0 else 5) for number in numbers]


def lines(messages):
    return b"".join(message + b"\n" for message in messages)


def notes(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]
