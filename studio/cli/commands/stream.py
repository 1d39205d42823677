import sys
from pathlib import Path
from typing import Any

import click

from studio.cli import options
from studio.cli import stream_options as shared
from studio.cli.stream_status import StreamStatus
from studio.errors import StudioError
from studio.stream.io.message import BatchLimits
from studio.stream.loop import enforce
from studio.stream.monitor import alerts_to
from studio.stream.quarantine import Quarantined

_POSITIVE = click.FloatRange(0, min_open=True)


@click.command("stream")
@click.argument("contract", type=options.PATH)
@click.option("--topic", metavar="TOPIC", help="Read this Kafka topic.")
@click.option("-i", "--input", type=options.PATH, metavar="FILE", help="Or JSON Lines here, not from standard input.")
@shared.shared_options
@click.option("--until-end", is_flag=True, help="Stop on catching up with the topic.")
@click.option(
    "--batch-size", type=click.IntRange(1, 10**6), default=1000, metavar="N", help="Most records in a batch (1000)."
)
@click.option("--batch-seconds", type=_POSITIVE, default=0.5, metavar="S", help="Longest wait for it to fill (0.5).")
@click.option("--status-seconds", type=_POSITIVE, metavar="S", help="Time between status lines (10 in a log).")
@click.option("--notify", metavar="URL", help="A Slack-style webhook to alert when too many are rejected.")
@click.option("--max-reject-rate", type=click.FloatRange(0, 100), metavar="PERCENT", help="What is too many (1).")
def command(contract: Path, **given: Any) -> None:
    """\b
      studio stream orders.odcs.yaml --dead-letter bad.jsonl < in.jsonl > good.jsonl
      studio stream orders.odcs.yaml --brokers HOST:9092 --topic orders \\
          --clean-topic orders.clean --dead-letter-topic orders.dead
    """
    source, clean = shared.place(given, "topic", "input"), shared.place(given, "clean_topic", "output")
    dead = shared.dead_letter_place(given, "Rejected records need a place to go.")
    shared.refuse_overlap(
        {
            "the contract": contract,
            "the input": shared.or_descriptor(source, sys.stdin),
            "the output": shared.or_descriptor(clean, sys.stdout),
            "the place for rejects": dead,
        }
    )
    if given["max_reject_rate"] is not None and not given["notify"]:
        raise StudioError("--max-reject-rate needs --notify, to say where the alert goes.")

    checker = shared.checker_for(contract, given, given["topic"])
    unsuited = checker.of_whole_table
    status = StreamStatus(given["status_seconds"], shared.writes_to_terminal(clean), {each.id for each in unsuited})
    with shared.open_endpoints(checker.contract, given, status.say) as ends:
        if given["notify"]:
            limit = 1 if given["max_reject_rate"] is None else given["max_reject_rate"]
            status.alerts = alerts_to(given["notify"], limit, checker, status.say)
            ends.opened.callback(status.alerts.close)
        # A trial run to the screen must not use up the offsets of the real one.
        destination = clean if isinstance(clean, str) else clean.name if clean else "stdout"
        group = given["group"] or ends.configured_group or f"contract-studio.{source}.to.{destination}"
        reading = ends.input(source, group, given["until_end"])
        good, bad = ends.output(clean), ends.output(dead)
        as_group = f", as the group {group}," if isinstance(source, str) else ""
        status.say(f"Checking {reading.name}{as_group} against {checker.contract.name} {checker.contract.version}.")
        for result in (*checker.unchecked, *unsuited):
            status.say(str(result))
        stored = Quarantined.for_topic if isinstance(dead, str) else Quarantined.for_file
        try:
            enforce(
                checker,
                reading,
                good,
                bad,
                stored,
                BatchLimits(given["batch_size"], given["batch_seconds"]),
                status.watch,
            )
        finally:
            status.sum_up(bad.name)
    sys.exit(1 if status.tally.total.rejected and not ends.stop.asked else 0)
