"""Metrics, health and logs of a running ingest."""

import gzip
import json
import socket
from datetime import datetime
from urllib.parse import urlsplit

import pytest

from support.job import Job
from support.waiting import wait_until

FOLLOW = ["--follow", "--checkpoint-interval", "50ms"]
MOMENT = "2024-05-01T12:00:00+00:00"


def test_metrics_follow_the_table(calve):
    source = calve.write("in.jsonl", [{"id": 1, "ts": MOMENT}, {"id": 2}])
    job = Job(calve, source, "db.t", *FOLLOW, "--on-error", "dead-letter")
    job.wait_for(committed_rows_total=2, lag_bytes=0, ready=1)
    calve.write("in.jsonl", 'oops\n{"id": 3}\n{"id":', append=True)
    job.wait_for(committed_rows_total=3, bad_records_total=1, lag_bytes=len('{"id":'), pending_checkpoints=0)

    metrics, [facts] = job.metrics('table="db.t",stream="default"'), calve.json("describe", "db.t")
    assert metrics["read_bytes_total"] == source.stat().st_size - len('{"id":')
    assert metrics["committed_bytes_total"] == facts["total_bytes"]
    assert metrics["commits_total"] == metrics["snapshots"] == facts["snapshots"]
    assert metrics["watermark_timestamp_seconds"] == datetime.fromisoformat(MOMENT).timestamp()
    assert "lag_records" not in metrics
    assert (job.get("/healthz"), job.get("/readyz")) == ((200, "alive\n"), (200, "ready\n"))
    assert job.get("/")[0] == 404
    job.stop()


def test_the_last_commit_is_known_after_a_restart(calve):
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), "db.t")
    job = Job(calve, "in.jsonl", "db.t", *FOLLOW)
    job.wait_for(ready=1, committed_rows_total=0, lag_bytes=0)
    committed = datetime.fromisoformat(calve.json("stream", "list", "db.t")[0]["committed_at"])
    metrics = job.metrics()
    assert metrics["last_commit_timestamp_seconds"] == pytest.approx(committed.timestamp(), abs=1e-3, rel=0)
    wait_until(lambda: job.metrics()["last_commit_age_seconds"] > metrics["last_commit_age_seconds"])


def test_a_stream_with_nothing_to_read_is_ready(calve):
    Job(calve, "absent/*.jsonl", "db.t", *FOLLOW).wait_for(ready=1, lag_bytes=0, commits_total=0)


def test_lag_counts_what_is_read_and_not_committed(calve):
    source = calve.write("in.jsonl", [{"id": 1}])
    job = Job(calve, source, "db.t", "--follow", "--checkpoint-interval", "1h")
    job.wait_for(read_bytes_total=source.stat().st_size, lag_bytes=source.stat().st_size, committed_rows_total=0)


def test_rotated_and_compressed_files_leave_no_lag(calve):
    calve.write("logs/a.jsonl.gz", gzip.compress(b'{"id": 1}\n' * 100))
    log = calve.write("logs/b.jsonl", [{"id": 2}])
    job = Job(calve, "logs", "db.t", *FOLLOW)
    job.wait_for(committed_rows_total=101, lag_bytes=0)
    log.rename(log.with_name("b.jsonl.1"))
    assert job.metrics()["lag_bytes"] == 0


def test_label_values_are_escaped(calve):
    job = Job(calve, calve.write("in.jsonl", [{"id": 1}]), "db.t", *FOLLOW, "--stream", 'a"} 7\n\\b')
    job.wait_for(committed_rows_total=1)
    assert job.metrics('stream="a\\"} 7\\n\\\\b"')["committed_rows_total"] == 1


def test_the_port_is_on_loopback_and_one_jobs_alone(calve):
    job = Job(calve, "in.jsonl", "db.t", *FOLLOW)
    address = urlsplit(job.url)
    assert address.hostname == "127.0.0.1"
    source = calve.write("b.jsonl", [{"id": 1}])
    error = calve.run("ingest", source, "db.b", "--metrics-port", address.port, status=1).stderr
    assert f"port {address.port} of '127.0.0.1': Address already in use" in error
    assert calve.json("list") == []

    other = Job(calve, "in.jsonl", "db.u", *FOLLOW, "--metrics-host", "127.0.0.2")
    assert other.url.startswith("http://127.0.0.2:")
    assert other.get("/healthz")[0] == 200


def test_silent_and_garbled_clients_do_not_block_a_probe(calve):
    job = Job(calve, "in.jsonl", "db.t", *FOLLOW)
    clients = [socket.create_connection(("127.0.0.1", urlsplit(job.url).port)) for _ in range(4)]
    clients[0].sendall(b"\x00\xff nonsense\r\n\r\n")
    assert job.get("/healthz")[0] == 200
    for client in clients:
        client.close()
    job.stop()


def test_json_logs(calve):
    source = calve.write('a"\n.jsonl', '{"id": 1}\noops\n')
    result = calve.run("ingest", source, "db.t", "--log-format", "json", status=1)
    entries = [json.loads(line) for line in result.stderr.splitlines()]
    assert {entry["level"] for entry in entries[:-1]} == {"info"}
    assert entries[-1]["level"] == "error"
    assert "line 2" in entries[-1]["message"]
    assert all(datetime.fromisoformat(entry["time"]).tzinfo for entry in entries)

    usage = calve.run("--log-format", "json", "scan", "db.t", "--nope", status=2).stderr
    assert "unknown flag" in json.loads(usage)["message"]
    assert "text, json" in calve.run("list", "--log-format", "xml", status=2).stderr


def test_a_keyed_table_counts_its_changes_and_has_a_watermark(calve):
    calve.write("in.jsonl", [{"id": 1, "ts": "2024-01-01T00:00:00Z"}, {"id": 2}])
    job = Job(calve, "in.jsonl", "db.t", *FOLLOW, "--key", "id")
    job.wait_for(inserted_rows_total=2)
    calve.write("in.jsonl", [{"id": 1, "ts": MOMENT}], append=True)
    job.wait_for(updated_rows_total=1, watermark_timestamp_seconds=datetime.fromisoformat(MOMENT).timestamp(), ready=1)


def test_kafka_lag_is_what_the_table_lacks(calve, kafka):
    topic = kafka.topic(2)
    kafka.produce(topic, [{"id": 1}, {"id": 2}])
    job = Job(calve, kafka.url(topic), "db.t", "--follow", "--checkpoint-interval", "1h", "--checkpoint-rows", 2)
    job.wait_for(committed_rows_total=2, lag_records=0, source_up=1, ready=1)
    kafka.produce(topic, [{"id": 3}])
    job.wait_for(committed_rows_total=2, lag_records=1)
    assert "lag_bytes" not in job.metrics()
