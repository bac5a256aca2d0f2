"""Every catalog that has a server, behind a proxy that fails."""

import pytest

from support.kill_and_resume import kill_and_resume
from support.lake import configure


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


def test_kill_and_resume_among_faults(calve, served_lake, faults, table):
    faults.disturb(seed=1)
    kill_and_resume(calve, table, served_lake.properties, faults.properties, kills=3)
    assert faults.fired >= 3
