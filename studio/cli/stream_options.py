"""What `stream` and `replay` share: the contract, Kafka, and the places that records go to."""

import os
import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from studio.cli import options
from studio.contract import Contract, read_contract
from studio.contract.variables import AllowedVariables, resolve_variables, with_environment
from studio.document import Document
from studio.errors import StudioError
from studio.stream.check.checker import BatchChecker
from studio.stream.endpoints import Endpoint, Endpoints
from studio.stream.io.message import Say
from studio.stream.kafka.settings import KafkaSettings, kafka_hosts, kafka_settings
from studio.stream.shutdown import stop_on_signals

_SHARED = (
    click.option("--clean-topic", metavar="TOPIC", help="Send good records to this topic."),
    click.option(
        "-o", "--output", type=options.PATH, metavar="FILE", help="Or append them here, not to standard output."
    ),
    click.option("--dead-letter-topic", metavar="TOPIC", help="The topic of quarantined records."),
    click.option("--dead-letter", type=options.PATH, metavar="FILE", help="Or the file of them."),
    click.option("--brokers", metavar="HOST:PORT", help="Kafka's brokers, with commas between them."),
    click.option("--server", metavar="NAME", help="Or those of one of the contract's servers."),
    click.option(
        "--kafka-config", type=options.PATH, metavar="FILE", help="Kafka's own settings, as a properties file."
    ),
    click.option("--group", metavar="NAME", help="The consumer group. Default: named after the input and the output."),
    click.option("--table", metavar="NAME", help="Which of the contract's tables the records are of."),
    options.variables,
)


def shared_options(command: options.Command) -> options.Command:
    for option in reversed(_SHARED):
        command = option(command)
    return command


def place(given: Mapping[str, Any], topic_option: str, file_option: str) -> Endpoint:
    topic, file = given[topic_option], given[file_option]
    if topic is not None and file is not None:
        raise click.UsageError(f"Pass --{topic_option} or --{file_option}, not both.".replace("_", "-"))
    chosen: Endpoint = topic if file is None else None if str(file) == "-" else file
    return chosen


def dead_letter_place(given: Mapping[str, Any], why: str) -> str | Path:
    if (chosen := place(given, "dead_letter_topic", "dead_letter")) is None:
        raise StudioError(f"{why} Pass --dead-letter FILE or --dead-letter-topic TOPIC.")
    return chosen


def refuse_overlap(places: Mapping[str, Endpoint | int]) -> None:
    """One place in two roles would feed a stream its own output, or mix bad records with good."""
    seen: dict[object, str] = {}
    for role, where in places.items():
        identity: object = where.resolve() if isinstance(where, Path) else where
        if isinstance(where, Path | int):
            with suppress(OSError):
                found = os.stat(where)
                identity = None if stat.S_ISCHR(found.st_mode) else (found.st_dev, found.st_ino)
        if identity is not None and seen.setdefault(identity, role) != role:
            raise StudioError(f"{seen[identity].capitalize()} and {role} are the same. Give each a place of its own.")


def or_descriptor(where: Endpoint, standard: Any) -> Endpoint | int:
    """Standard input or output may be a file or a pipe that also has a name."""
    if where is None and standard is None:
        raise StudioError("Standard input or output is closed. Name a file or a topic instead.")
    with suppress(OSError, ValueError):
        # A socket rightly serves as both.
        if where is None and not stat.S_ISSOCK(os.fstat(standard.fileno()).st_mode):
            return int(standard.fileno())
    return where


def checker_for(path: Path, given: Mapping[str, Any], topic: str | None = None) -> BatchChecker:
    contract = read_contract(Document.load(path))
    table = given["table"] or (topic if topic and contract.table(topic) else None)
    return BatchChecker(contract, table, variables=given["variables"])


@contextmanager
def open_endpoints(contract: Contract, given: Mapping[str, Any], say: Say) -> Iterator[Endpoints]:
    uses_kafka = any(given.get(name) is not None for name in ("topic", "clean_topic", "dead_letter_topic"))
    if not uses_kafka and any(given[name] for name in ("brokers", "server", "kafka_config")):
        raise StudioError("Kafka is named, and no topic is. Pass a topic to read or to write to; see --help.")
    settings = _settings(contract, given) if uses_kafka else None
    if settings and settings.overruled:
        say(f"Not used, so that no record is lost or reordered: {', '.join(settings.overruled)}.")
    with stop_on_signals() as stop, ExitStack() as opened:
        yield Endpoints(opened, settings, stop, say)


def _settings(contract: Contract, given: Mapping[str, Any]) -> KafkaSettings:
    brokers, name, hosts = given["brokers"], given["server"], kafka_hosts(contract)
    if name is not None:
        if brokers:
            raise click.UsageError("Pass --brokers or --server, not both.")
        if name not in hosts:
            raise StudioError(f"{contract.name} has no Kafka server `{name}`. It has: {', '.join(hosts) or 'none'}.")
        brokers = resolve_variables(hosts[name], with_environment(AllowedVariables(given["variables"])))
    if not brokers and not given["kafka_config"]:
        own = "".join(f", or --server {each} for {host}" for each, host in hosts.items())
        raise StudioError(f"Say where Kafka is: pass --brokers HOST:PORT or --kafka-config FILE{own}.")
    return kafka_settings(given["kafka_config"], brokers)


def writes_to_terminal(where: Endpoint) -> bool:
    return where is None and sys.stdout.isatty()
