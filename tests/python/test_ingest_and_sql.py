import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import polars as pl
import pytest

from support.waiting import wait_for_rows


def test_ingest_shares_its_progress_with_the_program(catalog, calve, caplog):
    file = calve.write("in.jsonl", [{"id": 1}, {"id": 2}])
    with caplog.at_level(logging.INFO, "calve"):
        done = catalog.ingest(file, "db.t", partition_by="id", properties={"format-version": 3})
    calve.write("in.jsonl", [{"id": 3}], append=True)
    calve.run("ingest", file, "db.t")

    assert (done.records, done.commits, done.finished) == (2, 1, True)
    assert catalog.ingest([file], "db.t").records == 0
    assert calve.count("db.t") == 3
    assert str(calve.warehouse) in caplog.text


def test_ingest_takes_the_programs_flags(catalog, calve):
    file = calve.write("in.txt", "1|2|-\n1|2|b\n3|x|c\n")
    options = {"format": "csv", "delimiter": "|", "header": False, "null": "-", "no_create": False, "stream": None}
    schema = ["a INT", "b INT", "c STRING"]

    done = catalog.ingest(file, "db.t", schema=schema, key=["a", "b"], on_error="dead-letter", **options)

    assert (done.bad_records, done.inserted) == (1, 1)
    assert calve.rows("db.t") == [{"a": 1, "b": 2, "c": "b"}]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folow": True}, "no option 'folow'"),
        ({"follow": "maybe"}, "true or false"),
        ({"format": "xml"}, "--format takes one of"),
        ({"stream": "", "help": True}, "no option 'help'"),
        ({"schema_registry_auth": "a:b"}, "requires --schema-registry"),
    ],
)
def test_wrong_options(module, catalog, calve, options, message):
    with pytest.raises(module.UsageError, match=message):
        catalog.ingest(calve.write("in.jsonl", [{"id": 1}]), "db.t", **options)


def test_bad_record_names_its_place_even_if_that_is_not_utf8(module, catalog, calve):
    calve.write("logs/caf\udce9.jsonl", '{"id": 1}\n{"id": oops}\n')
    with pytest.raises(module.Error, match="logs/caf"):
        catalog.ingest(calve.folder / "logs", "db.t")


def test_following_a_topic_until_told_to_stop(catalog, calve, kafka):
    topic, stop = kafka.topic(2), threading.Event()
    options = {"follow": True, "checkpoint_interval": timedelta(milliseconds=100), "kafka": {"client.id": "a"}}
    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(catalog.ingest, f"kafka://{kafka.address}/{topic}", "db.t", stop=stop, **options)
        try:
            kafka.produce(topic, [{"id": n} for n in range(10)])
            wait_for_rows(calve, "db.t", 10)
        finally:
            stop.set()
    assert (load.result().records, load.result().finished) == (10, False)


def test_sql_keeps_its_session(module, catalog, calve):
    assert catalog.sql("CREATE DATABASE db; USE db; CREATE TABLE t (id INT); BEGIN").to_pylist() == []
    catalog.sql("INSERT INTO t VALUES (1), (2)")
    assert calve.count("db.t") == 0
    assert catalog.sql("COMMIT; SELECT sum(id) AS n FROM t -- the end").to_pylist() == [{"n": 3}]
    with pytest.raises(module.Error, match="nope"):
        catalog.sql("DELETE FROM t WHERE id = 1; SELECT nope FROM t; DELETE FROM t")
    assert calve.rows("db.t") == [{"id": 2}]


def test_sql_reads_the_callers_data_for_one_call(module, catalog, calve):
    frame = pl.DataFrame({"id": [1, 2], "name": ["a", "'; DROP TABLE db.t; --"]})
    catalog.sql("CREATE DATABASE db; CREATE TABLE db.t AS FROM given", given=frame)
    merge = (
        "MERGE INTO db.t t USING text s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    )
    catalog.sql(merge, text=[{"id": 1, "name": "b"}])

    found = catalog.sql("FROM db.t SEMI JOIN wanted USING (name)", wanted={"name": ["b", frame["name"][1]]})

    assert sorted(row["id"] for row in found) == [1, 2]
    with pytest.raises(module.Error, match="given"):
        catalog.sql("FROM given")
    catalog.sql("CREATE TEMPORARY VIEW mine AS SELECT 1 AS n")
    with pytest.raises(module.AlreadyExistsError):
        catalog.sql("FROM mine", mine=frame)
    assert catalog.sql("FROM mine").to_pylist() == [{"n": 1}]
