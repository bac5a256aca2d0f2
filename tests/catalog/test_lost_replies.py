"""Every catalog that has a server, behind a proxy that fails."""

from contextlib import suppress

import pytest

from support.damage import findings
from support.driver import DriverError
from support.kill_and_resume import kill_and_resume
from support.lake import configure, slow
from support.sql import Connection


@pytest.fixture
def table(served_lake, connect):
    name, direct = f"{served_lake.space}.t", connect(served_lake.properties)
    direct.create_namespace(served_lake.space)
    assert direct.swap(name, create=True)["outcome"] == "applied"
    return name


@pytest.mark.parametrize("applied", [True, False])
def test_the_outcome_of_an_unanswered_commit_is_never_wrong(served_lake, faults, connect, table, applied):
    catalog = connect(faults.properties)
    faults.lose_commit(applied=applied)
    outcome = catalog.swap(table, set={"a": "1"})["outcome"]
    assert faults.fired == 1
    loaded = catalog.load_table(table)
    assert outcome in ("unknown", "applied" if "a" in loaded["properties"] else "rejected")
    assert "a" in loaded["properties"] or not applied
    assert len(loaded["log"]) <= 1


@pytest.mark.parametrize("applied", [True, False])
def test_an_ingest_lands_an_unanswered_commit_once(calve, faults, table, applied):
    configure(calve, faults.properties)
    faults.lose_commit(applied=applied)
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1}, {"id": 2}]), table, "--checkpoint-rows", 1)
    assert faults.fired == 1
    assert sorted(row["id"] for row in calve.rows(table)) == [1, 2]


@pytest.mark.parametrize("served_lake", ["rest", "glue", "hadoop_s3", *slow("hive", "nessie")], indirect=True)
def test_a_commit_that_is_sent_twice_is_not_taken_for_a_lost_race(calve, served_lake, faults, connect):
    table, direct = f"{served_lake.space}.t", connect(served_lake.properties)
    direct.create_namespace(served_lake.space)
    configure(calve, faults.properties)
    faults.repeat_commits()
    calve.run("ingest", calve.write("1.jsonl", [{"id": 1}, {"id": 2}]), table, "--checkpoint-rows", 1)
    assert faults.fired >= 2

    # Another writer has built on the first sending by the time of the second.
    faults.proxy.rule = lambda _: None
    if served_lake.properties["type"] == "hive":  # Or it would wait for our lock.
        direct.swap(table, set={"engine.hive.lock-enabled": "false"})
    faults.repeat_commits(between=lambda: [direct.swap(table, set={"theirs": value}) for value in "ab"])
    connect(faults.properties).append(table, rows=[{"id": 3}])
    assert direct.load_table(table)["properties"]["theirs"] == "b"
    assert sorted(row["id"] for row in calve.rows(table)) == [1, 2, 3]
    assert not findings(calve, table)


@pytest.mark.parametrize("served_lake", ["glue", *slow("nessie")], indirect=True)
def test_a_refusal_that_the_history_cannot_explain_is_unknown(served_lake, faults, connect, table):
    direct = connect(served_lake.properties)
    direct.swap(table, set={"write.metadata.previous-versions-max": "1"})
    faults.repeat_commits(between=lambda: [direct.swap(table, set={"theirs": value}) for value in "abc"])
    assert connect(faults.properties).swap(table, set={"ours": "1"})["outcome"] == "unknown"


@pytest.mark.parametrize("served_lake", ["rest", "glue", *slow("nessie")], indirect=True)
def test_a_table_renamed_between_two_sendings_keeps_its_files(calve, served_lake, faults, connect, table):
    direct = connect(served_lake.properties)
    faults.repeat_commits(between=lambda: direct.rename_table(table, to=table + "2"))
    with pytest.raises(DriverError, match=r"^outcome"):
        connect(faults.properties).append(table, rows=[{"id": 1}])
    configure(calve, served_lake.properties)
    assert calve.rows(table + "2") == [{"id": 1}]


@pytest.mark.parametrize("served_lake", ["rest"], indirect=True)
def test_a_snapshot_expired_between_two_sendings_keeps_its_files(calve, served_lake, faults, connect, table):
    direct = connect(served_lake.properties)

    def build_on_it_and_expire_it():
        faults.proxy.rule = lambda _: None
        direct.append(table, rows=[{"id": 2}])
        assert direct.expire(table, retain_last=1, older_than_ms=2**60)["expired"]

    faults.repeat_commits(between=build_on_it_and_expire_it)
    with suppress(DriverError):  # It may be unable to tell.
        connect(faults.properties).append(table, rows=[{"id": 1}])
    configure(calve, served_lake.properties)
    assert sorted(row["id"] for row in calve.rows(table)) == [1, 2]
    assert faults.fired == 1


@pytest.mark.parametrize("served_lake", ["hadoop_s3"], indirect=True)
def test_a_version_that_is_tidied_before_it_is_read_back_is_unknown(served_lake, faults, connect, table):
    direct, sent = connect(served_lake.properties), []
    tidy = {"write.metadata.previous-versions-max": "1", "write.metadata.delete-after-commit.enabled": "true"}
    direct.swap(table, set=tidy)

    def rule(request):
        if faults.is_commit(request):
            faults.deliver(request)
            sent.append(request.path)
        elif request.path in sent:
            sent.clear()
            for value in "abc":
                direct.swap(table, set={"theirs": value})

    faults.proxy.rule = rule
    assert connect(faults.properties).swap(table, set={"ours": "1"})["outcome"] == "unknown"
    assert direct.load_table(table)["properties"].items() >= {"ours": "1", "theirs": "c"}.items()


@pytest.mark.parametrize("served_lake", ["glue", *slow("nessie")], indirect=True)
def test_a_rename_that_is_sent_twice_keeps_the_table(served_lake, faults, connect, table):
    catalog = connect(faults.properties)
    file = catalog.load_table(table)["file"]
    faults.repeat_commits()
    catalog.rename_table(table, to=table + "2")
    assert faults.fired
    assert (catalog.load_table(table), catalog.load_table(table + "2")["file"]) == (None, file)


@pytest.mark.parametrize("applied", [True, False])
def test_a_statement_lands_an_unanswered_commit_once(calve, served_lake, faults, table, applied):
    configure(calve, faults.properties)
    sql, name = Connection(calve), f"{served_lake.space}.counter"
    sql(f"CREATE TABLE {name} AS SELECT 0 AS n")
    add_one = f"UPDATE {name} SET n = n + 1"
    for script in (add_one, f"BEGIN; {add_one}; {add_one}; COMMIT"):
        faults.lose_commit(applied=applied)
        sql(script)
    assert sql.value(f"SELECT n FROM {name}") == 3
    assert faults.fired == 2


def test_kill_and_resume_among_faults(calve, served_lake, faults, table):
    faults.disturb(seed=1)
    kill_and_resume(calve, table, served_lake.properties, faults.properties | served_lake.when_killed, kills=3)
    assert faults.fired >= 3


@pytest.mark.parametrize("served_lake", slow("hive_hdfs"), indirect=True)
def test_kill_and_resume_among_faults_on_hdfs(calve, served_lake, faults, table):
    test_kill_and_resume_among_faults(calve, served_lake, faults, table)
    assert calve.rows(f"{table}.files")[0]["file_path"].startswith(served_lake.properties["warehouse"])
