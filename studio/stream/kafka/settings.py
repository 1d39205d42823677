"""Parses Kafka's settings from a properties file, and fixes those that delivery depends on."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from studio.contract import Contract
from studio.contract.variables import resolve_variables
from studio.document.files import read_text
from studio.errors import StudioError

# With any other value, a record could be lost or change places.
_FIXED = {
    "consumer": {"enable.auto.commit": "false", "enable.partition.eof": "true"},
    "producer": {
        "acks": "all",
        "enable.idempotence": "true",
        "message.timeout.ms": "0",
    },
}
_REPLACED = ("request.required.acks", "delivery.timeout.ms", "retries", "message.send.max.retries", "transactional.id")
_DEFAULTS = {
    "consumer": {"auto.offset.reset": "earliest", "fetch.queue.backoff.ms": "20"},
    # The broker decides what is too large. It counts compressed bytes, as it did on the way in.
    "producer": {"message.max.bytes": str(10**9), "compression.codec": "lz4"},
}
_ALIASES = {"compression.type": "compression.codec", "metadata.broker.list": "bootstrap.servers"}
# Found in the files that Java clients use, and of no meaning where bytes pass through.
_IGNORED = re.compile(r"(key|value)\.(de)?serializer|schema\.registry\..*|basic\.auth\..*|max\.poll\.records")
_PROPERTY = re.compile(r"([\w.-]+)\s*[=:]\s*(.*)")


@dataclass(frozen=True)
class KafkaSettings:
    properties: Mapping[str, str] = field(repr=False)

    @property
    def overruled(self) -> list[str]:
        """The names of the user's settings that are not followed."""
        found = []
        for role, fixed in _FIXED.items():
            given = self._given(role)
            found += [name for name in given if name in _REPLACED or fixed.get(name, given[name]) != given[name]]
        return list(dict.fromkeys(found))

    def of(self, role: str) -> dict[str, str]:
        """For a `consumer` or a `producer`."""
        given = {name: value for name, value in self._given(role).items() if name not in _REPLACED}
        shared = {"client.id": "contract-studio", "enable.metrics.push": "false"}
        return shared | _DEFAULTS[role] | given | _FIXED[role]

    def _given(self, role: str) -> dict[str, str]:
        shared = {name: value for name, value in self.properties.items() if name.partition(".")[0] not in _FIXED}
        own = {name.partition(".")[2]: value for name, value in self.properties.items() if name.startswith(f"{role}.")}
        return {_ALIASES.get(name, name): value for name, value in (shared | own).items()}


def kafka_settings(path: Path | None, brokers: str | None) -> KafkaSettings:
    properties = _read_properties(path) if path else {}
    if brokers:
        properties["bootstrap.servers"] = brokers
    if not properties.get("bootstrap.servers"):
        raise StudioError("Name Kafka's brokers, as host:port, or a properties file that has `bootstrap.servers`.")
    if "@" in properties["bootstrap.servers"]:
        raise StudioError("Brokers are written host:port. A user and password go in the properties file.")
    return KafkaSettings(properties)


def kafka_hosts(contract: Contract) -> dict[str, str]:
    """The brokers of each Kafka server that the contract names, as written. Only the user can choose one."""
    servers = (server for server in contract.servers if server.get("type") == "kafka" and server.get("host"))
    return {str(server.get("server")): str(server["host"]) for server in servers}


def _read_properties(path: Path) -> dict[str, str]:
    properties: dict[str, str] = {}
    lines = enumerate(map(str.strip, read_text(path).removeprefix("\ufeff").splitlines()), 1)
    for number, line in lines:
        if not line or line[0] in "#!":
            continue
        while line.endswith("\\"):
            line = line[:-1] + next(lines, (0, ""))[1]
        # The line is not quoted in the message, since it may be a password.
        if not (found := _PROPERTY.fullmatch(line)):
            raise StudioError(f"Line {number} of {path} is not `name=value`.")
        name, value = _ALIASES.get(found[1], found[1]), resolve_variables(found[2], os.environ)
        if name.endswith("sasl.jaas.config"):
            properties |= _login(name.removesuffix("jaas.config"), value, path)
        elif not _IGNORED.fullmatch(name):
            properties[name] = value
    return properties


def _login(prefix: str, jaas: str, path: Path) -> dict[str, str]:
    """librdkafka has two settings for what Java writes in one."""
    found = re.findall(r"""\b(username|password)\s*=\s*(["'])(.*?)\2(?=[\s;]|$)""", jaas)
    if len(found) != 2:
        raise StudioError(f"`sasl.jaas.config` in {path} has no username and password. Use librdkafka's `sasl.*`.")
    return {prefix + name: value for name, _, value in found}
