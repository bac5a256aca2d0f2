"""Events for routed streams, and what their tables hold."""

import random
import sqlite3
import time

ROUTE = ("db.{}", "--route-by", "type")


def events(ids, types="abc"):
    return [{"id": i, "type": types[i % len(types)]} for i in ids]


def change(table, op, **row):
    sides = {"before": row, "after": None} if op == "d" else {"before": None, "after": row}
    return sides | {"source": {"connector": "postgresql", "table": table}, "op": op, "ts_ms": 1}


def tables(calve):
    return sorted(name for _, name in calve.catalog.list_tables("db"))


def ids_by_table(calve):
    names = [name for name in tables(calve) if not name.endswith(("_routing", "_dead_letters"))]
    return {name: sorted(calve.pyiceberg(f"db.{name}").scan().to_arrow()["id"].to_pylist()) for name in names}


def expected(rows):
    return {kind: sorted(row["id"] for row in rows if row["type"] == kind) for kind in {row["type"] for row in rows}}


def load_and_die_before(calve, table, *args):
    """Runs an ingest in which the catalog refuses commits to `table`, which exists, once another table has committed.

    That leaves what a crash between two of the stream's commits would.
    """
    db = sqlite3.connect(calve.warehouse / "catalog.db")
    db.executescript(
        "CREATE TABLE earlier AS SELECT metadata_location FROM iceberg_tables;"
        f"CREATE TRIGGER refuse BEFORE UPDATE ON iceberg_tables WHEN old.table_name = '{table}' AND EXISTS "
        "(SELECT 1 FROM iceberg_tables WHERE table_name NOT GLOB '_routing*' AND metadata_location NOT IN earlier) "
        "BEGIN SELECT RAISE(ABORT, 'refused'); END"
    )
    assert "refused" in calve.run("ingest", *args, "--threads", "1", status=1).stderr
    db.executescript("DROP TRIGGER refuse; DROP TABLE earlier")
    db.close()


def run_and_kill(calve, rng: random.Random, *command):
    """Starts one process or two rivals, and kills them at a random moment after they have met a record."""
    processes = [calve.start(*command) for _ in range(rng.choice([1, 2]))]
    for process in processes:
        any(line.startswith("Table:") for line in process.stderr)
    time.sleep(rng.random() * 0.15)
    for process in processes:
        process.kill()
        process.wait()
