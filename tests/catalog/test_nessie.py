"""What is particular to Nessie: branches, and the files that they share."""

import json
from contextlib import closing
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from support.catalog_faults import is_table_commit
from support.damage import findings
from support.http_catalogs import json_reply
from support.lake import configure
from support.proxy import first

pytestmark = pytest.mark.slow


@pytest.fixture
def fork(nessie, nessie_lake):
    """Makes a branch or tag at the head of main, and returns the properties of its catalog."""

    def make(name, kind="BRANCH"):
        name = f"{nessie_lake.space}/{name}"
        with urlopen(f"{nessie.url}/trees/main") as reply:
            main = json.load(reply)["reference"]
        body, headers = json.dumps(main).encode(), {"Content-Type": "application/json"}
        urlopen(Request(f"{nessie.url}/trees?name={name}&type={kind}", body, headers)).close()
        return nessie_lake.properties | {"ref": name}

    return make


def ids(calve, properties, table):
    configure(calve, properties)
    return sorted(row["id"] for row in calve.rows(table))


def test_each_branch_has_its_own_rows_and_positions(calve, nessie_lake, fork):
    table, main = f"{nessie_lake.space}.t", nessie_lake.properties
    configure(calve, main)
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), table)
    branch, tag = fork("dev"), fork("v1", "TAG")
    configure(calve, branch)
    calve.run("ingest", calve.write("in.jsonl", [{"id": 2}], append=True), table)
    assert [ids(calve, each, table) for each in (main, branch, tag)] == [[1], [1, 2], [1]]
    assert "not the head of a branch" in calve.run("ingest", "in.jsonl", table, status=2).stderr
    configure(calve, main)
    calve.run("ingest", "in.jsonl", table)
    assert ids(calve, main, table) == [1, 2]

    configure(calve, main | {"ref": "absent"})
    assert "absent" in calve.run("ingest", "in.jsonl", table, status=1).stderr


def test_nothing_that_another_branch_uses_is_deleted(calve, nessie_lake, fork, connect):
    table, main = f"{nessie_lake.space}.t", nessie_lake.properties
    short = (
        "write.metadata.previous-versions-max=1",
        "calve.history.file-grace-ms=0",
        "history.expire.max-snapshot-age-ms=1",
    )
    flags = ("--key", "id", "--checkpoint-rows", 1, *(word for each in short for word in ("--property", each)))
    configure(calve, main)
    calve.run("ingest", calve.write("in.jsonl", [{"id": i % 3} for i in range(5)]), table, *flags)
    branch, library = fork("old"), connect(main)
    loaded = library.load_table(table)
    assert (
        loaded["properties"]["gc.enabled"]
        == loaded["properties"]["write.metadata.delete-after-commit.enabled"]
        == "false"
    )
    files = {file for file in Path(loaded["location"].removeprefix("file://")).rglob("*") if file.is_file()}

    calve.run("ingest", calve.write("in.jsonl", [{"id": i} for i in range(5)], append=True), table, *flags)
    calve.run("maintain", table, "--rewrite-all")
    assert "gc.enabled" in library.expire(table, retain_last=1, older_than_ms=2**60)["skipped"]
    assert "gc.enabled" in library.remove_orphans(table, older_than_ms=2**60, force=True)["skipped"]
    assert "other branches" in calve.run("drop", table, "--purge", status=2).stderr
    calve.run("drop", table)
    assert len(files) > 10
    assert all(file.exists() for file in files)
    assert ids(calve, branch, table) == [0, 1, 2]
    assert not findings(calve, table)


def test_only_a_commit_to_the_same_table_conflicts(nessie_lake, connect):
    ours, other, direct = f"{nessie_lake.space}.ours", f"{nessie_lake.space}.other", connect(nessie_lake.properties)
    direct.create_namespace(nessie_lake.space)
    for table in (ours, other):
        direct.swap(table, create=True)
    with closing(nessie_lake.faults()) as faults:
        for table, outcome in ((other, "applied"), (ours, "rejected")):
            is_first = first(1, True, is_table_commit)
            faults.proxy.rule = lambda request, table=table, is_first=is_first: (
                is_first(request) and direct.swap(table, set={"theirs": "1"}) and None
            )
            assert connect(faults.properties).swap(ours, set={"a": outcome})["outcome"] == outcome


def test_a_listing_follows_its_pages_with_a_bearer_token(nessie_lake, connect):
    def answer(request):
        if request.headers.get("authorization") != "Bearer the-token":
            return json_reply(401, {})
        request.path += "&max-records=1" if "/entries" in request.path else ""
        return None

    with closing(nessie_lake.faults()) as faults:
        faults.proxy.rule = answer
        catalog = connect(faults.properties | {"authentication.type": "BEARER", "authentication.token": "the-token"})
        space = [nessie_lake.space, "a.b"]
        catalog.create_namespace(space)
        for name in "abc":
            catalog.swap([*space, name], create=True)
        assert catalog.list_tables(space) == ["a", "b", "c"]
        assert sum("page-token" in each.path for each in faults.proxy.log) >= 2
