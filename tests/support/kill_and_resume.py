"""Kills an ingest again and again, and checks that every row lands once. Any catalog and store will do."""

import random
import signal
import time

from support.calve import Calve
from support.damage import findings
from support.lake import configure
from support.waiting import rows_so_far, wait_until

BATCH = 100


def kill_and_resume(
    calve: Calve, table: str, direct: dict[str, str], disturbed: dict[str, str] | None = None, *, kills: int = 6
) -> int:
    """The ingest uses the catalog properties `disturbed`, if given, and the checks `direct`. Returns the row count."""
    configure(calve, direct)
    config = configure(calve, disturbed or direct, "ingest.yaml")
    command = ("ingest", "in.jsonl", table, "--checkpoint-rows", BATCH, "--config", config)

    chance = random.Random(kills)
    total = interrupted = 0
    while interrupted < kills:
        before = rows_so_far(calve, table)
        more = range(total, before + 40 * BATCH)
        calve.write("in.jsonl", [{"id": i, f"c{interrupted // 2}": "x"} for i in more], append=True)
        total += len(more)
        process = calve.start(*command)
        wait_until(
            lambda process=process, before=before: process.poll() is not None or rows_so_far(calve, table) > before
        )
        time.sleep(chance.uniform(0, 0.03))  # Spreads the kills over the steps of a commit.
        process.kill()
        errors = process.communicate()[1]
        assert process.returncode in (0, -signal.SIGKILL), errors
        interrupted += rows_so_far(calve, table) < total
        assert total < 100 * kills * 40 * BATCH, "the ingest always ends before it can be killed"

    # The last few commits run to their end through the faults; the rest are made in one.
    calve.run("ingest", "in.jsonl", table)
    calve.write("in.jsonl", [{"id": i} for i in range(total, total + 8 * BATCH)], append=True)
    total += 8 * BATCH
    calve.run(*command)
    assert sorted(row["id"] for row in calve.rows(table, "--columns", "id")) == list(range(total))
    assert not findings(calve, table)
    return total
