"""The committer's protocol, in orders of events that a cluster seldom shows."""

import base64
import json
import random
import re
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest

from support.flink import FlinkError
from support.flink_sink import Committer, SinkJvm, Writer

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def sink_jvm(tmp_path_factory):
    jvm = SinkJvm(tmp_path_factory.mktemp("sink"))
    yield jvm
    jvm.close()


@pytest.fixture
def sink(sink_jvm, calve, sql):
    catalog = {"warehouse": str(calve.warehouse)}
    sql("CREATE DATABASE db")
    yield SimpleNamespace(
        create=lambda rest="", columns="id BIGINT, v STRING": sql(f"CREATE TABLE db.t ({columns}) {rest}"),
        writer=partial(Writer, sink_jvm, catalog=catalog),
        committer=partial(Committer, sink_jvm, catalog=catalog),
        ids=lambda: sorted(row["id"] for row in calve.rows("db.t")),
        files=lambda pattern: list(calve.warehouse.rglob(pattern)),
    )
    sink_jvm.call("close_all")
    assert sink_jvm.call("held") == [0, 0]


def inserts(*ids, v="a"):
    return [("+I", each, v) for each in ids]


def test_rows_appear_when_their_checkpoint_or_a_later_one_completes(sink, calve):
    sink.create()
    writer, committer = sink.writer(), sink.committer()
    for checkpoint in (1, 2, 3):
        committer.snapshot(checkpoint, writer.write(inserts(checkpoint)))
    committer.settle()
    assert sink.ids() == []
    committer.complete(2)
    assert sink.ids() == [1, 2]
    committer.complete(1)
    committer.complete(2)
    assert sink.ids() == [1, 2]
    committer.snapshot(4)
    committer.complete(4)
    assert sink.ids() == [1, 2, 3]
    summaries = [snapshot.summary for snapshot in calve.pyiceberg("db.t").snapshots()]
    assert [summary["calve.checkpoint"] for summary in summaries] == ["1", "2", "3"]
    assert sink.files("pending/*") == []
    calve.run("check", "db.t")
    assert "-3 of flink:one" in calve.run("describe", "db.t").stdout


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("keyed", [False, True])
def test_crashes_and_lost_notices_at_random_leave_each_change_once(sink, calve, keyed, version):
    sink.create(f"PARTITIONED BY (v) TBLPROPERTIES ('format-version'='{version}')")
    chance, key = random.Random(version), ["id"] if keyed else []
    log = [
        (chance.choice(["+I", "+U", "-D"]) if keyed else "+I", chance.randrange(30), chance.choice("abc"))
        for _ in range(600)
    ]
    state, durable, checkpoint, restarts = None, 0, 0, 0
    while durable < len(log):
        writers = [sink.writer(key=key) for _ in range(chance.randint(1, 3))]
        committer, read = sink.committer(key=key, state=state), durable
        while durable < len(log):
            changes = log[read : (read := read + chance.randrange(40))]
            results = [w.write([c for c in changes if c[1] % len(writers) == n]) for n, w in enumerate(writers)]
            checkpoint += 1
            taken = committer.snapshot(checkpoint, *chance.sample(results, len(results)))
            if chance.random() < 0.7:
                state, durable = taken, read
                if chance.random() < 0.7:
                    committer.call("complete", checkpoint=checkpoint)
            if chance.random() < 0.3:
                break
        for part in (committer, *writers):
            part.close()
        restarts += 1
    sink.committer(key=key, state=state).settle()

    last = {change[1]: change for change in log}.values()
    expected = sorted(change[1:] for change in (last if keyed else log) if change[0] != "-D")
    assert restarts > 3
    assert sorted((row["id"], row["v"]) for row in calve.rows("db.t")) == expected
    assert calve.pyiceberg("db.t").current_snapshot().summary["total-equality-deletes"] == "0"
    calve.run("check", "db.t")


def test_old_state_is_refused_until_the_rollback_that_it_names(sink, sql):
    sink.create()
    writer, committer = sink.writer(), sink.committer()
    old = committer.snapshot(6, writer.write(inserts(6)))
    committer.snapshot(10, writer.write(inserts(10)))
    committer.complete(10)
    committer.close()
    with pytest.raises(FlinkError, match=r"older than the table db\.t") as refusal:
        sink.committer(state=old)
    assert sink.ids() == [6, 10]

    sql(re.search(r"CALL sys(\..*)", str(refusal.value)).expand(r"CALL system\1"))
    restored = sink.committer(state=old)
    restored.snapshot(7, writer.write(inserts(7)))
    restored.complete(7)
    assert sink.ids() == [6, 7]


def test_state_that_is_ahead_of_a_table_that_was_rolled_back_is_refused(sink, sql, calve):
    sink.create()
    writer, committer = sink.writer(), sink.committer()
    for checkpoint in (1, 2):
        committer.snapshot(checkpoint, writer.write(inserts(checkpoint)))
        committer.complete(checkpoint)
    state = committer.snapshot(3)
    sql(f"CALL system.rollback_to_snapshot('db.t', {calve.pyiceberg('db.t').snapshots()[0].snapshot_id})")
    with pytest.raises(FlinkError, match="rolled back"):
        sink.committer(state=state)
    committer.snapshot(4, writer.write(inserts(4)))
    with pytest.raises(FlinkError, match="rolled back"):
        committer.complete(4)
    assert sink.ids() == [1]


@pytest.mark.parametrize("key", [[], ["id"]])
def test_two_live_committers_commit_a_checkpoint_once_and_only_one_goes_on(sink, key):
    sink.create()
    writer, zombie = sink.writer(key=key), sink.committer(key=key)
    state = zombie.snapshot(1, writer.write(inserts(1)))
    heir = sink.committer(key=key, state=state)
    zombie.complete(1)
    heir.settle()
    zombie.snapshot(2, writer.write(inserts(2)))
    heir.snapshot(2, writer.write(inserts(3)))
    heir.complete(2)
    with pytest.raises(FlinkError, match="CONFLICT"):
        zombie.complete(2)
    assert sink.ids() == [1, 3]


def test_jobs_share_a_table_and_survive_another_engines_expiry(sink, pyiceberg):
    sink.create()
    writer, states = sink.writer(), []
    for number in range(6):
        committer = sink.committer(sink=f"job-{number}")
        states.append(committer.snapshot(1, writer.write(inserts(number))))
        committer.complete(1)
        committer.close()
    pyiceberg.append("db.t", [{"id": 6, "v": "a"}])
    pyiceberg.expire_snapshots("db.t")
    for state in states:
        sink.committer(state=state).settle()
    assert sink.ids() == list(range(7))


@pytest.mark.parametrize("key", [[], ["id"]])
def test_a_batch_committer_that_runs_again_commits_nothing_more(sink, key):
    sink.create()
    result = sink.writer(key=key).write(inserts(1, 2))
    for _ in range(2):
        sink.committer(key=key).end(result)
    assert sink.ids() == [1, 2]


def test_the_savepoint_of_a_drain_is_taken_but_not_restored(sink):
    sink.create()
    committer = sink.committer()
    committer.end(sink.writer().write(inserts(1)))
    state = committer.snapshot(1)
    with pytest.raises(FlinkError, match="drained"):
        sink.committer(state=state)
    with pytest.raises(FlinkError, match="has ended its input"):
        sink.committer().snapshot(2, sink.writer().write(inserts(2)))
    assert sink.ids() == [1]


def test_a_restored_checkpoint_that_has_lost_a_file_is_not_committed(sink):
    sink.create()
    state = sink.committer().snapshot(1, sink.writer().write(inserts(1)))
    (file,) = sink.files("*.parquet")
    file.unlink()
    with pytest.raises(FlinkError, match=f"orphan removal.*{file.name}"):
        sink.committer(state=state).settle()
    assert sink.ids() == []


def test_an_overwrite_replaces_the_partitions_that_it_writes(sink):
    sink.create("PARTITIONED BY (v)")
    writer = sink.writer()
    sink.committer().end(writer.write(inserts(1, v="a") + inserts(2, v="b")))
    sink.committer(sink="two", overwrites=True).end(writer.write(inserts(3, v="b")))
    assert sink.ids() == [1, 3]


def test_an_empty_overwrite_empties_a_table_without_partitions(sink):
    sink.create()
    sink.committer().end(sink.writer().write(inserts(1)))
    sink.committer(sink="two", overwrites=True).end()
    assert sink.ids() == []


def test_pending_rows_outlast_changes_of_schema_and_partitioning(sink, sql, calve):
    sink.create("PARTITIONED BY (v)")
    writer, committer = sink.writer(), sink.committer()
    committer.snapshot(1, writer.write(inserts(1)))
    sql("ALTER TABLE db.t ADD COLUMN extra INT")
    sql("ALTER TABLE db.t ADD PARTITION FIELD bucket(4, id)")
    committer.snapshot(2, sink.writer().write(inserts(2)))
    committer.snapshot(3, writer.write(inserts(3)))
    committer.complete(3)
    assert [calve.rows("db.t", "--where", f"id = {n}") for n in (1, 2, 3)] == [
        [{"id": n, "v": "a", "extra": None}] for n in (1, 2, 3)
    ]
    calve.run("check", "db.t")


def test_columns_that_the_rows_lack_are_null_even_if_only_version_3_has_their_type(sink, calve):
    sink.create("TBLPROPERTIES ('format-version'='3')", "id BIGINT, v STRING, ns TIMESTAMP_NS, more VARIANT")
    committer = sink.committer()
    committer.snapshot(1, sink.writer().write(inserts(1)))
    committer.complete(1)
    assert calve.rows("db.t") == [{"id": 1, "v": "a", "ns": None, "more": None}]


def test_rows_for_a_replaced_column_wait_instead_of_losing_their_values(sink, sql):
    sink.create()
    committer = sink.committer()
    state = committer.snapshot(1, sink.writer().write(inserts(1)))
    sql("ALTER TABLE db.t DROP COLUMN v")
    sql("ALTER TABLE db.t ADD COLUMN v INT")
    with pytest.raises(FlinkError, match=r"'v' of db\.t has been replaced"):
        committer.complete(1)
    sql("ALTER TABLE db.t RENAME COLUMN v TO w")
    sink.committer(state=state).settle()
    assert sink.ids() == [1]


def test_keys_past_the_memory_limit_go_through_storage(sink, calve):
    sink.create()
    small = {"key": ["id"], "memory": 1 << 20}
    writers, committer = [sink.writer(**small), sink.writer(**small)], sink.committer(**small)
    results = [
        w.write(inserts(*range(n, 20_000, 2)) + inserts(*range(n, 9_000, 2), v="b")) for n, w in enumerate(writers)
    ]
    state = committer.snapshot(1, *results)
    assert len(sink.files("pending/*.keys")) > 2
    committer.close()
    sink.committer(state=state, **small).settle()
    assert sink.ids() == list(range(20_000))
    assert calve.count("db.t", "--where", "v = 'b' AND id < 9000") == 9_000
    assert sink.files("pending/*") == []


def test_upkeep_runs_beside_the_committer(sink, calve):
    sink.create()
    writer, committer = sink.writer(), sink.committer()
    for checkpoint in range(1, 41):
        committer.snapshot(checkpoint, writer.write(inserts(checkpoint)))
        committer.complete(checkpoint)
    committer.end()
    assert sink.ids() == list(range(1, 41))
    assert int(calve.pyiceberg("db.t").current_snapshot().summary["total-data-files"]) < 20


def test_a_cancelled_writer_frees_its_memory_and_leaves_no_file(sink, sink_jvm):
    sink.create("PARTITIONED BY (bucket(50, id))")
    writer = sink.writer(memory=8 << 20)
    for start in range(0, 200_000, 20_000):
        writer.call("write", rows=[("+I", n, f"{n:0200}") for n in range(start, start + 20_000)])
        assert 0 <= sink_jvm.call("held")[1] < 16 << 20
    writer.close()
    assert sink_jvm.call("held") == [0, 0]
    assert sink.files("*.parquet") == []


@pytest.mark.parametrize(
    ("columns", "arguments", "row", "message"),
    [
        ("id BIGINT, v STRING", {}, ("-D", 1, "a"), "needs a key"),
        ("id BIGINT, v STRING", {"key": ["id"]}, ("-D", None, "a"), "key column 'id' is null"),
        ("id BIGINT, v STRING", {"key": ["w"]}, None, "no top-level column 'w'"),
        ("id BIGINT, v STRING NOT NULL", {}, ("+I", 1, None), "'v'"),
        ("id BIGINT, v STRING", {}, ("+I", 1, {"bytes": base64.b64encode(b"\xff").decode()}), "'v'.*UTF8"),
        ("id INT, v STRING", {}, None, "'id' has the type int, which cannot hold BIGINT"),
        ("id BIGINT", {}, None, "no top-level column 'v'"),
        ("id BIGINT, v STRING, w INT NOT NULL", {}, None, "lack the column 'w'"),
        ("m MAP<STRING, BIGINT>", {"type": "ROW<m MAP<STRING, BIGINT>>"}, ("+I", [None, 1]), "'m' has a null key"),
    ],
)
def test_bad_rows_are_exceptions_that_name_the_column(sink, columns, arguments, row, message):
    sink.create(columns=columns)
    with pytest.raises(FlinkError, match=message):
        sink.writer(**arguments).write([row])


def test_the_library_outlives_the_thread_that_first_used_it(sink, calve, tmp_path):
    sink.create()
    with closing(SinkJvm(tmp_path)) as jvm:
        catalog = {"warehouse": str(calve.warehouse)}
        writer, committer = Writer(jvm, catalog=catalog), Committer(jvm, catalog=catalog)
        committer.snapshot(1, *(writer.write(inserts(each)) for each in range(50)))
        committer.complete(1)
    assert sink.ids() == list(range(50))


def test_damaged_or_newer_input_and_closed_handles_are_exceptions(sink):
    sink.create()
    result, committer = sink.writer().write(inserts(1)), sink.committer()
    with pytest.raises(FlinkError, match="damaged"):
        committer.add(base64.b64encode(base64.b64decode(result)[:-9]).decode())
    state = json.loads(committer.snapshot(1))
    with pytest.raises(FlinkError, match="format version 2"):
        sink.committer(state=json.dumps(state | {"version": 2}))
    committer.close()
    with pytest.raises(FlinkError, match="closed"):
        committer.snapshot(2)
