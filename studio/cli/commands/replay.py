import sys
from pathlib import Path
from typing import Any

import click

from studio.cli import options
from studio.cli import stream_options as shared
from studio.cli.stream_status import broken_lines
from studio.cli.terminal import say
from studio.contract.wording import count
from studio.errors import Cancelled, StudioError
from studio.stream.replay import Replay, ReplayCounts


@click.command("replay")
@click.argument("contract", type=options.PATH)
@shared.shared_options
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
@click.option("--duplicates", is_flag=True, help="Send on records that were rejected as duplicates too.")
def command(contract: Path, dry_run: bool, duplicates: bool, **given: Any) -> None:
    """\b
    studio replay orders.odcs.yaml --dead-letter bad.jsonl --dry-run
    studio replay orders.odcs.yaml --dead-letter bad.jsonl -o good.jsonl
    """
    clean = shared.place(given, "clean_topic", "output")
    dead = shared.dead_letter_place(given, "Say where the quarantined records are.")
    output = shared.or_descriptor(clean, sys.stdout)
    shared.refuse_overlap({"the contract": contract, "the output": output, "the quarantine": dead})
    if shared.writes_to_terminal(clean) and not dry_run:
        raise StudioError("Records that pass leave the quarantine. Pass -o FILE or --clean-topic TOPIC, or --dry-run.")

    checker = shared.checker_for(contract, given)
    with shared.open_endpoints(checker.contract, given, say) as ends:
        replay = Replay(checker, None if dry_run else ends.output(clean), duplicates)
        if isinstance(dead, Path):
            replay.of_file(dead, ends.stop)
        else:
            # The properties file's `group.id` is the stream's, and a group with members takes no other's offsets.
            backlog = ends.backlog(dead, given["group"] or f"contract-studio.{dead}.replay")
            replay.of_topic(backlog, None if dry_run else ends.output(dead))
    _sum_up(replay.counts, replay.clean.name if replay.clean else None)
    if ends.stop.asked:
        raise Cancelled
    sys.exit(1 if replay.counts.failed or replay.counts.unknown else 0)


def _sum_up(counts: ReplayCounts, sent_to: str | None) -> None:
    staying = {
        "still rejected": counts.failed,
        "rejected as duplicates; --duplicates sends them on": counts.duplicates,
        "of another contract or table": counts.foreign,
        "not in a quarantine format that this release knows": counts.unknown,
    }
    total = count(counts.passed + sum(staying.values()), "record")
    sent = f"sent on to {sent_to}" if sent_to else "would be sent on"
    say(f"{'' if sent_to else 'Dry run. '}{total} in quarantine: {counts.passed:,} {sent}.")
    for why, records in staying.items():
        if records:
            say(f"{records:,} kept: {why}.")
        for line in broken_lines(counts.broken) if why == "still rejected" else ():
            say(line)
