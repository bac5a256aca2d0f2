"""The jar that `./dev package` makes, on the system's own Java."""

import os
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from support.flink import FRUGAL, LIBRARY, Cluster, connector
from support.metastore import Metastore
from tools.package.jar import build_jar

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def jar(tmp_path_factory) -> Path:
    path = tmp_path_factory.mktemp("dist") / "calve-flink.jar"
    build_jar(LIBRARY, path)
    return path


@pytest.fixture(scope="module")
def deployed(tmp_path_factory, jar) -> Iterator[Cluster]:
    cluster = Cluster(tmp_path_factory.mktemp("flink"), java=["/usr/bin/java", *FRUGAL], jars=[jar, connector()[-1]])
    yield cluster
    cluster.close()


def test_jar_names_no_path_of_the_build_environment(jar):
    with zipfile.ZipFile(jar) as archive:
        assert [name for name in archive.namelist() if os.environb[b"CALVE_ENV"] in archive.read(name)] == []
        assert b"libarrow" in archive.read("calve/native/THIRD-PARTY.txt")


@pytest.mark.parametrize("file_format", ["parquet", "orc"])
def test_data_stream_runs_on_the_bundled_libraries(deployed, calve, file_format):
    rows = calve.write("in.jsonl", [{"id": 1, "ts": "2026-01-01T10:00:00"}])
    calve.run("ingest", rows, "db.t", "--property", f"write.format.default={file_format}")

    assert deployed.run("calve.flink.PrintTable", "ts", "warehouse", calve.warehouse) == "2026-01-01T10:00\n"

    mapped = Path(f"/proc/{deployed.task_managers[0].pid}/maps").read_text()
    assert re.search(r"calve-native-\d+/lib/clvstdc\+\+\.so\.6 \(deleted\)", mapped)
    assert os.environ["CALVE_ENV"] not in mapped


def test_sql_client_loads_kafka_into_a_hive_metastore_table(deployed, calve, kafka, tmp_path):
    rows = [{"id": n, "country": ["tr", "de"][n % 2], "ts": f"2026-01-0{1 + n % 3} 10:00:00"} for n in range(100)]
    topic = kafka.topic(2)
    kafka.produce(topic, rows)
    (tmp_path / "hive").mkdir()
    metastore = Metastore(tmp_path / "hive")
    try:
        output = deployed.sql_client(f"""
            SET 'table.dml-sync' = 'true';
            SET 'sql-client.execution.result-mode' = 'tableau';
            SET 'execution.checkpointing.interval' = '1s';
            CREATE CATALOG hive WITH ('type'='calve', 'catalog-type'='hive', 'uri'='{metastore.uri}',
              'warehouse'='file://{metastore.warehouse}');
            USE CATALOG hive;
            CREATE DATABASE db;
            CREATE TABLE db.events (id BIGINT, country STRING, ts TIMESTAMP(6))
              PARTITIONED BY (country) WITH ('partitioning'='day(ts)');
            CREATE TEMPORARY TABLE topic (id BIGINT, country STRING, ts TIMESTAMP(3)) WITH (
              'connector'='kafka', 'topic'='{topic}', 'properties.bootstrap.servers'='{kafka.address}', 'format'='json',
              'scan.startup.mode'='earliest-offset', 'scan.bounded.mode'='latest-offset');
            INSERT INTO db.events SELECT * FROM topic;
            SELECT 'partitions: ' || CAST(count(*) AS STRING) FROM db.`events$partitions`;
        """)
        with metastore.client() as client:
            location = client.get_table("db", "events").parameters["metadata_location"]
    finally:
        metastore.close()

    assert "partitions: 6" in output
    calve.catalog.create_namespace("db")
    found = calve.catalog.register_table("db.events", location).scan().to_arrow().to_pylist()
    assert sorted(({**row, "ts": str(row["ts"])} for row in found), key=lambda row: row["id"]) == rows
