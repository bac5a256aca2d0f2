"""The JSON that the web page draws, and its files, without a browser."""

import json
import re
from pathlib import Path

import pytest

from support.calve import ROOT
from support.page import ask, fetch, refusal

ASSETS = ROOT / "src/server/page/assets"
HUGE = 2**53 + 1


@pytest.fixture
def orders(sql):
    """Three snapshots: two appends over three months, then a delete."""
    sql("""CREATE TABLE db.t (id BIGINT NOT NULL COMMENT 'the order', day DATE, place ROW<x INT, tags ARRAY<STRING>>)
           PARTITIONED BY (month(day)) TBLPROPERTIES ('format-version' = '3', 'write.delete.mode' = 'merge-on-read')""")
    sql("INSERT INTO db.t (id, day) VALUES (1, DATE '2026-01-05'), (2, DATE '2026-02-05'), (3, DATE '2026-02-06')")
    sql(f"INSERT INTO db.t (id, day) VALUES ({HUGE}, DATE '2026-03-01'), (5, DATE '2026-02-07')")
    sql("DELETE FROM db.t WHERE id = 2")


def test_every_file_of_the_page_is_served_as_it_is(origin):
    kinds = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
    files = [file for file in ASSETS.iterdir() if file.suffix != ".cc"]
    assert len(files) > 3
    for file in files:
        status, kind, body = fetch(f"{origin}/ui/{file.name}")
        assert (status, kind, body) == (200, kinds[file.suffix], file.read_bytes()), file.name
    assert fetch(f"{origin}/")[2] == (ASSETS / "index.html").read_bytes()
    assert fetch(f"{origin}/ui/assets.cc")[0] == 404


def test_the_overview_and_history_agree_with_the_commands(calve, orders, origin):
    [described] = calve.json("describe", "db.t")
    overview = ask(origin, "overview")
    assert overview["snapshot_id"] == str(described["snapshot_id"])
    for key in ("uuid", "partitioning", "total_records", "data_files", "delete_files", "total_bytes", "properties"):
        assert overview[key] == described[key]
    assert overview["refs"] == [{"name": "main", "type": "branch", "snapshot_id": overview["snapshot_id"]}]
    assert ask(origin, "health") == described["health"]

    ids = [str(row["snapshot_id"]) for row in calve.json("history", "db.t")]
    assert [item["snapshot_id"] for item in ask(origin, "timeline")["items"]] == ids
    assert [item["snapshot_id"] for item in ask(origin, "snapshots")["items"]] == ids[::-1]
    second = ask(origin, "snapshots", offset=1, limit=1)
    assert (second["total"], [(i["snapshot_id"], i["parent_id"]) for i in second["items"]]) == (3, [(ids[1], ids[0])])
    assert ask(origin, "snapshots", offset=2**63 - 1)["items"] == []


def test_a_schema_has_its_nested_fields_and_its_earlier_versions(orders, sql, origin):
    sql("ALTER TABLE db.t ADD COLUMN country STRING DEFAULT 'NO'")
    now = ask(origin, "schema")
    assert [(field["depth"], field["name"], field["type"]) for field in now["items"]] == [
        (0, "id", "long"),
        (0, "day", "date"),
        (0, "place", "struct"),
        (1, "x", "int"),
        (1, "tags", "list"),
        (2, "element", "string"),
        (0, "country", "string"),
    ]
    assert (now["items"][0]["doc"], now["items"][0]["required"], now["items"][-1]["default"]) == (
        "the order",
        True,
        "NO",
    )
    assert ask(origin, "schema", id=now["ids"][0])["items"] == now["items"][:-1]


def test_the_tree_reaches_every_file_and_its_bounds(calve, orders, origin):
    listed = ask(origin, "manifests")
    assert listed["metadata_location"] == calve.pyiceberg("db.t").metadata_location
    assert listed["manifest_list"] == calve.pyiceberg("db.t").current_snapshot().manifest_list
    found = {}
    for manifest in range(listed["total"]):
        entries = ask(origin, "entries", manifest=manifest)["items"]
        for at, entry in enumerate(entries):
            assert ask(origin, "entries", manifest=manifest, offset=at, limit=1)["items"] == [entry]
            found[entry["location"]] = (entry, ask(origin, "metrics", manifest=manifest, entry=at)["items"])
    assert set(found) == {row["file_path"] for row in calve.rows("db.t.files")}
    [vector] = [entry for entry, _ in found.values() if entry["content"] == "deletion vector"]
    assert found[vector["referenced_data_file"]][0]["partition"] == "day_month=2026-02"
    [march] = [metrics for entry, metrics in found.values() if entry["partition"] == "day_month=2026-03"]
    assert {row["column"]: row["upper_bound"] for row in march}["id"] == str(HUGE)


def test_sizes_and_partitions_add_up(calve, orders, origin):
    files = calve.rows("db.t.files")
    buckets = ask(origin, "sizes")["items"]
    assert sum(bucket["data_files"] + bucket["delete_files"] for bucket in buckets) == len(files) == 5
    for bucket in buckets:
        sizes = range(bucket["from_bytes"], bucket["below_bytes"])
        assert bucket["data_files"] == sum(f["content"] == 0 and f["file_size_in_bytes"] in sizes for f in files)

    by_value = ask(origin, "partitions")["items"]
    assert [(row["partition"], row["records"], row["files"], row["delete_files"]) for row in by_value] == [
        ("day_month=2026-01", 1, 1, 0),
        ("day_month=2026-02", 3, 2, 1),
        ("day_month=2026-03", 1, 1, 0),
    ]
    fullest = ask(origin, "partitions", order="records", limit=1)
    assert (fullest["total"], fullest["largest"], fullest["items"]) == (3, 3, [by_value[1]])
    assert ask(origin, "partitions", snapshot=calve.json("history", "db.t")[0]["snapshot_id"])["total"] == 2


def test_each_partition_is_named_by_its_own_spec(sql, origin):
    sql("CREATE TABLE db.t (id INT, kind STRING)")
    sql("INSERT INTO db.t VALUES (1, 'a')")
    sql("ALTER TABLE db.t ADD PARTITION FIELD kind")
    sql("INSERT INTO db.t VALUES (2, 'b'), (3, NULL)")
    assert sorted(row["partition"] for row in ask(origin, "partitions")["items"]) == ["", "kind=b", "kind=null"]


def test_rows_are_exact_filtered_and_of_the_chosen_snapshot(calve, orders, origin):
    answer = ask(origin, "rows", where="id > 5")
    assert [column["name"] for column in answer["columns"]] == ["id", "day", "place"]
    assert (answer["rows"], answer["more"]) == ([[str(HUGE), "2026-03-01", None]], False)
    assert {row[0] for row in ask(origin, "rows")["rows"]} == {"1", "3", "5", str(HUGE)}
    first = calve.json("history", "db.t")[0]["snapshot_id"]
    assert {row[0] for row in ask(origin, "rows", snapshot=first)["rows"]} == {"1", "2", "3"}
    assert [(len(a["rows"]), a["more"]) for a in (ask(origin, "rows", limit=n) for n in (3, 4))] == [
        (3, True),
        (4, False),
    ]


def test_a_preview_of_wide_rows_is_bounded(calve, origin):
    rows = [{f"c{n}": "x" + "é" * 600 for n in range(30)}] * 100
    calve.run("ingest", calve.write("in.jsonl", rows), "db.t")
    answer = ask(origin, "rows")
    assert answer["rows"][0][0] == "x" + "é" * 499 + "…"
    assert answer["more"]
    assert 2**21 < sum(len(cell.encode()) + 4 for row in answer["rows"] for cell in row) < 2**21 + 31_000


def test_a_long_timeline_is_sampled_and_numbers_past_2_53_are_strings(calve, orders, origin):
    path = Path(calve.pyiceberg("db.t").metadata_location.removeprefix("file://"))
    metadata = json.loads(path.read_text())
    head = metadata["snapshots"][-1]
    for number in range(1, 1001):
        child = {"snapshot-id": number, "parent-snapshot-id": head["snapshot-id"], "sequence-number": 3 + number}
        head = head | child | {"summary": head["summary"] | {"total-records": str(HUGE)}}
        metadata["snapshots"].append(head)
    metadata |= {"current-snapshot-id": 1000, "last-sequence-number": 1003, "snapshot-log": []}
    metadata["refs"]["main"]["snapshot-id"] = 1000
    longer = path.with_name("00009-longer.metadata.json")
    longer.write_text(json.dumps(metadata))
    calve.catalog.register_table("db.long", f"file://{longer}")

    timeline = ask(origin, "timeline", table="long")
    assert (timeline["total"], len({item["snapshot_id"] for item in timeline["items"]})) == (1003, 400)
    assert timeline["items"][0]["total_records"] == 3
    assert (timeline["items"][-1]["snapshot_id"], timeline["items"][-1]["total_records"]) == ("1000", str(HUGE))
    assert len(ask(origin, "snapshots", table="long")["items"]) == 100


def test_streams_have_their_positions(calve, origin):
    sources = [
        calve.write(f"in/{name}.jsonl", [{"id": n} for n in range(lines)]) for name, lines in (("a", 2), ("b", 3))
    ]
    calve.run("ingest", *sources, "db.t", "--stream", "files")
    answer = ask(origin, "streams")
    assert answer["streams"] == calve.json("describe", "db.t")[0]["streams"]
    assert answer["now"] >= answer["streams"][0]["committed_at"]
    second = ask(origin, "positions", stream="files", offset=1)
    assert (second["total"], [(Path(i["file"]).name, i["lines"]) for i in second["items"]]) == (2, [("b.jsonl", 3)])
    assert "calve.progress" not in json.dumps([ask(origin, "snapshots"), ask(origin, "overview")])


@pytest.mark.slow
def test_a_topic_has_an_offset_for_each_partition(calve, kafka, origin):
    topic = kafka.topic(2)
    kafka.produce(topic, [{"id": 1}, {"id": 2}, {"id": 3}], partition=1)
    calve.run("ingest", kafka.url(topic), "db.t")
    assert ask(origin, "positions", stream="default")["items"] == [
        {"topic": topic, "partition": 0, "offset": 0},
        {"topic": topic, "partition": 1, "offset": 3},
    ]


def test_secrets_are_masked(calve, origin):
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), "db.t")
    secrets = {"s3.secret-access-key": "hunter2", "source": "postgres://me:hunter2@db/shop"}
    table = calve.pyiceberg("db.t")
    table.transaction().set_properties(secrets).commit_transaction()
    table.append(table.scan().to_arrow(), snapshot_properties=secrets)
    masked = {"s3.secret-access-key": "***", "source": "postgres://me:***@db/shop"}
    overview, snapshots = ask(origin, "overview"), ask(origin, "snapshots")
    assert masked.items() <= overview["properties"].items()
    assert masked.items() <= snapshots["items"][0]["summary"].items()
    assert "hunter2" not in json.dumps([overview, snapshots])


def test_a_table_without_snapshots_has_empty_views(sql, origin):
    sql("CREATE TABLE db.t (id INT)")
    for view in ("snapshots", "timeline", "manifests", "sizes", "partitions"):
        assert ask(origin, view)["items"] == []
    assert (ask(origin, "rows")["rows"], ask(origin, "streams")["streams"]) == ([], [])
    assert refusal(origin, "entries", manifest=0)[0] == 404


def test_a_bad_request_says_what_is_wrong(orders, origin):
    for view, parameters, status, message in [
        ("nothing", {}, 404, "no view .nothing.*overview, health"),
        ("entries", {"manifest": 0, "path": "a.avro"}, 400, "no parameter .path.*snapshot, manifest"),
        ("entries", {}, 400, "manifest is missing"),
        ("entries", {"manifest": "a.avro"}, 400, "manifest must be a whole number"),
        ("entries", {"manifest": -1}, 400, "manifest must be at least 0"),
        ("entries", {"manifest": 99}, 404, "no manifest 99"),
        ("metrics", {"manifest": 0, "entry": 99}, 404, "no entry 99"),
        ("manifests", {"snapshot": 7}, 404, "no snapshot 7"),
        ("schema", {"id": 2**32}, 404, "no schema 4294967296"),
        ("rows", {"limit": 1001}, 400, "limit must be at most 1000"),
        ("rows", {"where": "nope = 1"}, 400, "nope"),
        ("partitions", {"order": "age"}, 400, "order takes value"),
        ("positions", {}, 400, "stream is missing"),
        ("positions", {"stream": "gone"}, 404, "gone"),
    ]:
        found_status, found_message = refusal(origin, view, **parameters)
        assert found_status == status, found_message
        assert re.search(message, found_message), found_message
