"""Reads of Calve's tables by jobs on a real cluster."""

import json
import random
from datetime import UTC, datetime

import pytest

from support.flink import FlinkError, eventually
from support.samples import COLUMNS, ingest_sample

pytestmark = pytest.mark.slow

FOLLOW = {"streaming": "true", "monitor-interval": "100ms"}


def hint(options) -> str:
    return "/*+ OPTIONS(" + ", ".join(f"'{key}'='{value}'" for key, value in options.items()) + ") */"


def load(calve, rows, *flags, table="db.t"):
    name = f"{len(list(calve.folder.iterdir()))}.jsonl"
    calve.run("ingest", calve.write(name, rows), table, *flags)


def load_ids(calve, ids, *flags):
    load(calve, [{"id": n} for n in ids], *flags)


def ids_of(rows):
    return sorted(row[0] for row in rows)


def head(calve):
    return calve.pyiceberg("db.t").current_snapshot()


@pytest.fixture
def streaming(flink, calve):
    flink.reset(calve.warehouse, "streaming", {"restart-strategy.type": "none"})
    return flink


def as_flink_shows(name, value):
    if value is None or name not in ("time", "timestamp", "timestamptz", "uuid", "struct", "structs", "pairs"):
        return value
    return {
        "time": lambda: datetime.fromisoformat(f"2000-01-01T{value[:12]}"),
        "timestamp": lambda: datetime.fromisoformat(value),
        "timestamptz": lambda: datetime.fromisoformat(value),
        "uuid": lambda: value.replace("-", ""),
        "struct": lambda: [value["x"], value["deeper"] and list(value["deeper"].values())],
        "structs": lambda: [list(item.values()) for item in value],
        "pairs": lambda: {str(pair["key"]): pair["value"] for pair in value},
    }[name]()


@pytest.mark.parametrize("options", [{"split-size": "1MiB"}, {"starting-strategy": "table_scan_then_incremental"}])
def test_every_type(flink, calve, options):
    rows = ingest_sample(calve, "db.t", list(COLUMNS.values()), "--partition-by", "decimal38, string, boolean, double")
    if "starting-strategy" in options:  # By the reader of changes, which is another path.
        flink.reset(calve.warehouse, "streaming")
        options = {**options, "changelog": "true"}

    found = sorted(flink.run(f"SELECT * FROM db.t {hint(options)}"), key=lambda row: row[0])

    for row, values in zip(rows, found, strict=True):
        for (name, expected), value in zip(row.items(), values, strict=True):
            is_moment = name.startswith("time") and value is not None
            seen = datetime.fromisoformat(f"2000-01-01T{value}" if name == "time" else value) if is_moment else value
            assert seen == as_flink_shows(name, expected), name


def test_types_of_version_3(flink, calve):
    rows = [{"n": "1969-12-31T23:59:59.999999999", "v": {"a": [1, "x", None]}}, {"n": None, "v": None}]
    load(calve, rows, "--schema", "n TIMESTAMP_NS, v VARIANT", "--property", "format-version=3")
    assert flink.run("SELECT * FROM db.t") == [tuple(row.values()) for row in rows]


def test_filters_give_what_flink_alone_would(flink, calve):
    names = ["int", "double", "decimal9", "date", "timestamp", "timestamptz", "string", "boolean", "struct"]
    ingest_sample(calve, "db.t", [COLUMNS[name] for name in names], "--partition-by", "id")
    filters = [
        "`int` IN (-1, 34) OR `int` IS NULL",
        "0.5 < `int` AND `boolean` IS NULL",
        "NOT (`double` > 1)",
        "`double` >= 1.5",
        "decimal9 BETWEEN -0.01 AND 1.28",
        "`date` < DATE '1970-01-01'",
        "`timestamp` > TIMESTAMP '1969-12-31 23:59:59.999999'",
        "`timestamptz` = CAST(TIMESTAMP '1970-01-01 03:00:00' AS TIMESTAMP_LTZ(6))",
        "`string` LIKE 'çanta%' OR `string` = 'it''s'",
        "NOT `boolean`",
        "t.`struct`.deeper.price < 0",
    ]
    flink.set({"table.local-time-zone": "GMT+03:00", "table.optimizer.reuse-source-enabled": "false"})
    flink.set({"parallelism.default": 1})
    pushed = " UNION ALL ".join(f"SELECT {n}, id FROM db.t AS t WHERE {test}" for n, test in enumerate(filters))
    tested = flink.run(f"SELECT id, {', '.join(filters)} FROM db.t AS t")

    expected = sorted((n, row[0]) for row in tested for n, passes in enumerate(row[1:]) if passes)
    assert {n for n, _ in expected} == set(range(len(filters)))
    assert sorted(flink.run(pushed)) == expected


def test_pushdown_spares_files(flink, calve):
    rows = [{"id": n, "ts": f"2026-01-0{n}T00:00:00", "r": {"a": f"a{n}", "b": n}} for n in (1, 2)]
    for row in rows:
        load(calve, [row], "--partition-by", "day(ts)")
    for file in calve.warehouse.glob("**/*2026-01-02/*.parquet"):
        file.unlink()

    many = f"id IN {tuple(range(1, 300, 2))}"
    for test in ["ts < TIMESTAMP '2026-01-02 00:00:00'", "t.r.b <> 2 AND t.r.a LIKE 'a1%' AND id IN (1, 5)", many]:
        assert flink.run(f"SELECT t.r.a, id FROM db.t AS t WHERE {test}") == [("a1", 1)]
    assert flink.run("SELECT id FROM db.t LIMIT 1") == [(1,)]
    with pytest.raises(FlinkError, match="2026-01-02"):
        flink.run("SELECT id FROM db.t")


@pytest.mark.parametrize("version", [2, 3])
def test_large_files_are_split_and_deletes_apply(flink, calve, version):
    dice = random.Random(version)
    rows = [{"id": n, "noise": dice.randbytes(2500).hex()} for n in range(3000)]
    properties = [
        f"--property={text}" for text in (f"format-version={version}", "write.parquet.row-group-size-bytes=1048576")
    ]
    load(calve, rows, "--key", "id", "--threads", 1, *properties)
    load(calve, [{"id": n, "noise": "new"} for n in range(0, 3000, 100)], "--key", "id")
    assert max(len(task.file.split_offsets) for task in calve.pyiceberg("db.t").scan().plan_files()) > 2

    found = flink.run(f"SELECT count(*), sum(id), sum(char_length(noise)) FROM db.t {hint({'split-size': '1'})}")

    assert found == [(3000, sum(range(3000)), 2970 * 5000 + 30 * 3)]


def test_time_travel(flink, calve):
    load_ids(calve, [1])
    first = head(calve)
    load(calve, [{"id": 2, "more": "x"}])
    load_ids(calve, [3])
    calve.pyiceberg("db.t").manage_snapshots().create_tag(first.snapshot_id, "one").commit()
    moment = datetime.fromtimestamp(first.timestamp_ms / 1000 + 0.0001, UTC).strftime("%F %T.%f")[:-3]

    assert flink.run(f"SELECT * FROM db.t FOR SYSTEM_TIME AS OF TIMESTAMP '{moment}'") == [(1,)]
    assert flink.run(f"SELECT * FROM db.t {hint({'snapshot-id': first.snapshot_id})}") == [(1, None)]
    between = {"start-tag": "one", "end-snapshot-id": head(calve).parent_snapshot_id}
    assert flink.run(f"SELECT * FROM db.t {hint(between)}") == [(2, "x")]
    for options, message in [
        ({"snapshot_id": 1}, "no option 'snapshot_id'"),
        ({"snapshot-id": 1}, "has no snapshot 1"),
        ({"tag": "one", "as-of-timestamp": 1}, "only one of"),
        ({"tag": "one", "streaming": "true"}, "not by time travel"),
        ({"starting-strategy": "soon"}, "no 'starting-strategy'"),
    ]:
        with pytest.raises(FlinkError, match=message):
            flink.run(f"SELECT * FROM db.t {hint(options)}")


def test_where_a_read_of_changes_starts(flink, calve):
    snapshots = [load_ids(calve, [n]) or head(calve) for n in (1, 2, 3)]
    calve.pyiceberg("db.t").manage_snapshots().create_branch(snapshots[1].snapshot_id, "two").commit()
    second = {"start-snapshot-timestamp": snapshots[1].timestamp_ms}
    for options, ids in [
        ({"branch": "two"}, [1, 2]),
        (second, [2, 3]),
        ({"start-snapshot-timestamp": 1}, [1, 2, 3]),
        ({"starting-strategy": "INCREMENTAL_FROM_EARLIEST_SNAPSHOT"}, [1, 2, 3]),
        ({"starting-strategy": "INCREMENTAL_FROM_LATEST_SNAPSHOT"}, [3]),
        ({"starting-strategy": "INCREMENTAL_FROM_LATEST_SNAPSHOT_EXCLUSIVE"}, []),
        ({"starting-strategy": "INCREMENTAL_FROM_SNAPSHOT_ID", "start-snapshot-id": snapshots[1].snapshot_id}, [2, 3]),
    ]:
        assert ids_of(flink.run(f"SELECT id FROM db.t {hint(options)}")) == ids, options

    calve.pyiceberg("db.t").maintenance.expire_snapshots().by_id(snapshots[0].snapshot_id).commit()
    with pytest.raises(FlinkError, match="expired"):
        flink.run(f"SELECT id FROM db.t {hint(second)}")


def test_a_property_that_starts_like_an_option_is_none(flink, calve):
    load_ids(calve, [1], "--key", "id", "--property", "started-by=ops")
    assert flink.run("SELECT id FROM db.t") == [(1,)]
    assert flink.run(f"SELECT id FROM db.t {hint({'snapshot-id': head(calve).snapshot_id})}") == [(1,)]


def test_connector_table_can_have_a_watermark(streaming, calve):
    load(calve, [{"id": n, "ts": f"2026-01-01T00:0{n}:00"} for n in range(4)])
    place = f"'connector'='calve', 'warehouse'='{calve.warehouse}', 'catalog-database'='db', 'catalog-table'='t'"
    columns = "ts TIMESTAMP(6), moment AS CAST(ts AS TIMESTAMP(3)), WATERMARK FOR moment AS moment"
    streaming.run(f"CREATE TEMPORARY TABLE timed ({columns}) WITH ({place})")
    streaming.run(f"CREATE TEMPORARY TABLE wrong (id INT) WITH ({place})")

    windows = "TABLE(TUMBLE(TABLE timed, DESCRIPTOR(moment), INTERVAL '3' MINUTES))"
    assert ids_of(streaming.run(f"SELECT count(*) FROM {windows} GROUP BY window_start, window_end")) == [1, 3]
    with pytest.raises(FlinkError, match="id is BIGINT in the table"):
        streaming.run("SELECT * FROM wrong")


def test_connector_table_refuses_a_misspelt_choice_of_rows(flink, calve):
    first, _ = [load_ids(calve, [n]) or head(calve).snapshot_id for n in (1, 2)]
    place = f"'connector'='calve', 'warehouse'='{calve.warehouse}', 'catalog-database'='db', 'catalog-table'='t'"
    flink.run(f"CREATE TEMPORARY TABLE placed (id BIGINT) WITH ({place}, 'cache-enabled'='false', 'split_size'='1')")

    assert flink.run(f"SELECT id FROM placed {hint({'snapshot-id': first})}") == [(1,)]
    for key in ("snapshot_id", "snapshotId"):
        with pytest.raises(FlinkError, match=f"no option '{key}'"):
            flink.run(f"SELECT id FROM placed {hint({key: first})}")


def test_stream_of_appends_passes_over_compaction_and_refuses_deletes(streaming, calve):
    load_ids(calve, [1, 2])
    first = head(calve).snapshot_id
    load_ids(calve, [3])
    whole = streaming.start(f"SELECT id FROM db.t {hint(FOLLOW)}")
    later = streaming.start(f"SELECT id FROM db.t {hint({**FOLLOW, 'start-snapshot-id': first})} WHERE id <> 4")
    assert (ids_of(whole.rows(3)), later.rows(1)) == ([1, 2, 3], [(3,)])

    assert streaming.run("CALL sys.rewrite_data_files('db.t')")[0][0] == 2
    load(calve, [{"id": 4, "added": True}, {"id": 5}])
    assert (ids_of(whole.rows(2)), later.rows(1)) == ([4, 5], [(5,)])

    calve.pyiceberg("db.t").delete("id = 1")
    with pytest.raises(FlinkError, match="deletes or updates rows"):
        whole.rows(1)


def test_stream_of_a_keyed_table_has_its_changes(streaming, calve):
    load(calve, [{"id": 1, "r": {"a": "x"}}, {"id": 2, "r": {"a": "y"}}], "--key", "id")
    result = streaming.start(f"SELECT id, r FROM db.t {hint(FOLLOW)}")
    assert sorted(result.changes(2)) == [("+I", 1, ["x"]), ("+I", 2, ["y"])]

    load(calve, [{"id": 1, "new": 0, "r": {"a": "z", "b": 1}}], "--key", "id")
    assert result.changes(2) == [("-U", 1, ["x"]), ("+U", 1, ["z"])]
    calve.run("sql", "-c", "DELETE FROM db.t WHERE id = 2")
    assert result.changes(1) == [("-D", 2, ["y"])]

    calve.run("sql", "-c", "ALTER TABLE db.t DROP COLUMN r; INSERT INTO db.t VALUES (3, 3)")
    with pytest.raises(FlinkError, match="has been dropped"):
        result.changes(1)


class Copy:
    """A job that copies a query's rows to JSON files, exactly once. It can be stopped and submitted again."""

    def __init__(self, flink, calve, query):
        self.flink, self.calve, self.query = flink, calve, query
        self.folder = calve.folder / "copied"
        self.folder.mkdir()
        self.savepoint = None

    def start(self, parallelism, query=None):
        settings = {"execution.checkpointing.interval": "300ms", "restart-strategy.type": "none"}
        settings |= {"parallelism.default": parallelism}
        settings |= {"execution.state-recovery.path": self.savepoint} if self.savepoint else {}
        self.flink.reset(self.calve.warehouse, "streaming", settings)
        self.flink.run("CREATE TEMPORARY FUNCTION slowly AS 'calve.flink.Slowly'")
        files = f"'connector'='filesystem', 'path'='file://{self.folder}', 'format'='json'"
        files += "".join(f", 'sink.rolling-policy.{name}-interval'='100ms'" for name in ("rollover", "check"))
        self.flink.run(f"CREATE TEMPORARY TABLE copied (id BIGINT) WITH ({files})")
        self.job = self.flink.start(f"INSERT INTO copied {query or self.query}").job

    def ids(self):
        lines = [line for file in self.folder.glob("part-*") for line in file.read_text().splitlines()]
        return sorted(json.loads(line)["id"] for line in lines)

    def wait_for(self, count):
        def has_them():
            assert self.flink.cluster.state(self.job) != "FAILED", self.flink.cluster.failures(self.job)[0]
            return len(self.ids()) >= count

        eventually(has_them)

    def stop(self):
        self.savepoint = self.flink.cluster.savepoint(self.job, stop=True)


def paced(calve):
    """An expression of `id` that takes a millisecond a row until the returned file is made."""
    flag = calve.folder / "hurry"
    return f"slowly(id, '{flag}')", flag


@pytest.mark.parametrize("options", [{"split-size": "2MiB"}, {"consumer": "job"}], ids=["files", "consumer"])
def test_savepoint_within_a_split(flink, calve, options):
    for start in range(0, 90_000, 30_000):
        load_ids(calve, range(start, start + 30_000))
    column, flag = paced(calve)
    copy = Copy(flink, calve, f"SELECT {column} FROM db.t {hint(FOLLOW | options)}")
    copy.start(2)
    copy.wait_for(1)
    copy.stop()
    assert len(copy.ids()) < 60_000

    load_ids(calve, range(90_000, 90_010))
    if "consumer" in options:
        flink.run("CALL sys.rewrite_data_files('db.t')")
        expire_all_but_the_head(flink)
    flag.touch()
    copy.start(3)
    copy.wait_for(90_010)
    if "consumer" in options:
        tags = lambda: [ref for name, ref in calve.pyiceberg("db.t").refs().items() if "consumer-job" in name]  # noqa: E731
        eventually(lambda: [tag.snapshot_id for tag in tags()] == [head(calve).snapshot_id])
    copy.stop()

    assert copy.ids() == list(range(90_010))


@pytest.mark.parametrize("options", [{}, {"consumer": "job"}], ids=["files", "consumer"])
def test_state_without_an_end_is_refused_by_a_bounded_query(flink, calve, options):
    load_ids(calve, [1])
    copy = Copy(flink, calve, f"SELECT id FROM db.t {hint(FOLLOW | options)}")
    copy.start(1)
    copy.wait_for(1)
    copy.stop()

    copy.start(1, "SELECT id FROM db.t")

    assert "saved without an end" in eventually(lambda: flink.cluster.failures(copy.job))[0]
    assert copy.ids() == [1]


def expire_all_but_the_head(flink):
    everything = "older_than => TIMESTAMP '2999-01-01 00:00:00', retain_last => 1"
    assert flink.run(f"CALL sys.expire_snapshots(`table` => 'db.t', {everything})")[0][0] > 0


@pytest.mark.parametrize("expired", [False, True], ids=["kept", "expired"])
def test_splits_from_before_a_retype_are_refused(flink, calve, expired):
    load_ids(calve, range(60_000))
    flag = calve.folder / "hurry"
    copy = Copy(flink, calve, f"SELECT slowly(CAST(id AS BIGINT), '{flag}') FROM db.t")
    copy.start(1)
    copy.wait_for(1)
    copy.stop()
    before = copy.ids()

    calve.run("retype", "db.t", "id", "string")
    if expired:
        expire_all_but_the_head(flink)
    flag.touch()
    copy.start(1)

    assert "had another type" in eventually(lambda: flink.cluster.failures(copy.job))[0]
    assert copy.ids() == before


def test_splits_from_after_a_retype_outlive_their_snapshot(flink, calve):
    load_ids(calve, range(60_000))
    calve.run("retype", "db.t", "id", "string")
    flag = calve.folder / "hurry"
    copy = Copy(flink, calve, f"SELECT slowly(CAST(id AS BIGINT), '{flag}') FROM db.t")
    copy.start(1)
    copy.wait_for(1)
    copy.stop()
    assert len(copy.ids()) < 60_000

    load_ids(calve, ["60000"])
    expire_all_but_the_head(flink)
    flag.touch()
    copy.start(1)
    copy.wait_for(60_000)

    assert copy.ids() == list(range(60_000))


def test_history_and_then_kafka(flink, calve, kafka):
    topic = kafka.topic(2)

    def produce(ids):
        for partition in (0, 1):
            kafka.produce(topic, [{"id": n} for n in ids if n % 2 == partition], partition=partition)

    produce(range(40_000))
    like_options = [f"--property={name}=x" for name in ("tags", "started-by", "end-user")]
    calve.run("ingest", kafka.url(topic), "db.t", *like_options)
    kafka.delete_records(topic, 20_000)  # Only the table has these now.
    produce(range(40_000, 40_010))
    column, flag = paced(calve)
    options = {"kafka.topic": topic, "kafka.properties.bootstrap.servers": kafka.address, "kafka.format": "json"}
    for key, value in [("start-snapshot-timestamp", 1), ("kafka.scan.startup.mode", "latest-offset")]:
        with pytest.raises(FlinkError, match=f"'{key}' cannot be given"):
            flink.run(f"SELECT id FROM db.t {hint(options | {key: value})}")
    copy = Copy(flink, calve, f"SELECT {column} FROM db.t {hint(options)}")
    copy.start(2)
    copy.wait_for(1)
    copy.stop()
    assert len(copy.ids()) < 40_000

    calve.run("ingest", kafka.url(topic), "db.t")  # The table's offsets move on, and the job's must not.
    flag.touch()
    copy.start(2)
    copy.wait_for(40_010)
    copy.stop()
    aborting = kafka.producer({"transactional.id": topic})
    aborting.init_transactions()
    aborting.begin_transaction()
    aborting.produce(topic, json.dumps({"id": -1}), partition=0)
    aborting.flush()
    aborting.abort_transaction()
    produce(range(40_010, 40_020))
    copy.start(3)
    copy.wait_for(40_020)
    copy.stop()

    assert copy.ids() == list(range(40_020))
