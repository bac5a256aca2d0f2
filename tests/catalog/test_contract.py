"""What every catalog does alike. conftest.py lists the back ends."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from pyiceberg.schema import Schema
from pyiceberg.table import StaticTable
from pyiceberg.types import LongType, NestedField

from support.driver import DriverError
from support.kill_and_resume import kill_and_resume
from support.lake import configure
from support.peer import by_id


def fails(kind):
    return pytest.raises(DriverError, match=f"^{kind}: ")


def create(catalog, table, **properties):
    created = catalog.swap(table, create=True, set=properties)
    assert created["outcome"] == "applied", created
    return created


def test_what_is_absent(catalog, lake):
    for space in (lake.space, lake.space + "x"):
        assert catalog.load_table(f"{space}.t") is None
        assert catalog.load_view(f"{space}.t") is None
        assert not catalog.drop_table(f"{space}.t")
        assert not catalog.drop_view(f"{space}.t")
        with fails("not_found"):
            catalog.swap(f"{space}.t", set={"a": "1"})
    assert not catalog.drop_namespace(lake.space + "x")
    for call in (catalog.list_tables, catalog.list_namespaces, catalog.namespace_properties):
        with fails("not_found"):
            call(lake.space + "x")


def test_a_namespace_must_be_empty_to_go(catalog, lake):
    assert not catalog.create_namespace(lake.space)
    listed = catalog.list_namespaces([])
    assert [lake.space] in listed
    assert listed == sorted(listed)
    assert catalog.list_namespaces(lake.space) == catalog.list_tables(lake.space) == []
    create(catalog, f"{lake.space}.t")
    with fails("conflict"):
        catalog.drop_namespace(lake.space)
    assert catalog.drop_table(f"{lake.space}.t")
    assert catalog.drop_namespace(lake.space)
    assert not catalog.drop_namespace(lake.space)
    assert [lake.space] not in catalog.list_namespaces([])


def test_namespaces_nest(catalog, lake):
    if not lake.has("nesting"):
        with fails("usage"):
            catalog.create_namespace(f"{lake.space}.a")
        return
    for name in ("a_", "ab", "ab.c"):
        assert catalog.create_namespace(f"{lake.space}.{name}")
    assert catalog.list_namespaces(lake.space) == [[lake.space, "a_"], [lake.space, "ab"]]
    assert catalog.list_namespaces(f"{lake.space}.ab") == [[lake.space, "ab", "c"]]
    assert catalog.list_namespaces(f"{lake.space}.a_") == []
    with fails("conflict"):
        catalog.drop_namespace(f"{lake.space}.ab")
    create(catalog, f"{lake.space}.ab.c.t")
    assert catalog.list_tables(f"{lake.space}.ab.c") == ["t"]
    assert catalog.list_tables(f"{lake.space}.ab") == []


def test_namespace_properties(catalog, lake):
    if not lake.has("namespace properties"):
        assert catalog.namespace_properties(lake.space) == {}
        with fails("usage"):
            catalog.update_namespace(lake.space, set={"a": "1"})
        return
    before = catalog.namespace_properties(lake.space)
    catalog.update_namespace(lake.space, set={"a": "1", "b": "it's é", "comment": "ours"})
    catalog.update_namespace(lake.space, set={"a": "2"}, remove=["never set"])
    assert catalog.namespace_properties(lake.space) == before | {"a": "2", "b": "it's é", "comment": "ours"}
    catalog.update_namespace(lake.space, remove=["a", "b"])
    assert catalog.namespace_properties(lake.space) == before | {"comment": "ours"}
    if lake.has("comment removal"):
        catalog.update_namespace(lake.space, remove=["comment"])
        assert catalog.namespace_properties(lake.space) == before
    else:
        with fails("usage"):
            catalog.update_namespace(lake.space, remove=["comment"])
    with fails("not_found"):
        catalog.update_namespace(lake.space + "x", set={"a": "1"})


def test_a_table_is_created_once_and_seen_by_others(catalog, lake, connect):
    table = f"{lake.space}.t"
    assert catalog.site_for(table)
    assert catalog.load_table(table) is None
    created = create(catalog, table, a="1")
    assert catalog.swap(table, create=True)["outcome"] == "rejected"
    create(catalog, f"{lake.space}.s")
    other = connect(lake.properties)
    loaded = other.load_table(table)
    assert (loaded["uuid"], loaded["file"], loaded["properties"]["a"]) == (created["uuid"], created["file"], "1")
    assert other.list_tables(lake.space) == ["s", "t"]
    assert other.list_namespaces(lake.space) == []


def test_a_commit_builds_on_the_current_version_not_the_known_one(catalog, lake, connect):
    table = f"{lake.space}.t"
    create(catalog, table)
    second = connect(lake.properties).swap(table, set={"a": "1"})
    third = catalog.swap(table, set={"b": "2"}, known=True)
    assert third["properties"].items() >= {"a": "1", "b": "2"}.items()
    assert third["log"][-1] == second["file"]
    assert catalog.load_table(table, known=True)["file"] == third["file"]


def test_a_replaced_table_is_not_mistaken_for_the_known_one(catalog, lake, connect):
    table, other = f"{lake.space}.t", connect(lake.properties)
    old = create(catalog, table)
    assert other.drop_table(table)
    assert catalog.load_table(table, known=True) is None
    new = create(other, table)
    assert catalog.swap(table, set={"a": "1"}, uuid=old["uuid"], known=True)["outcome"] == "rejected"
    assert catalog.load_table(table, known=True)["uuid"] == new["uuid"]


def test_rename(catalog, lake):
    old, new, taken = (f"{lake.space}.old", f"{lake.space}b.new", f"{lake.space}.taken")
    created = create(catalog, old)
    if not lake.has("rename"):
        with fails("usage"):
            catalog.rename_table(old, to=taken)
        return
    create(catalog, taken)
    with fails("already_exists"):
        catalog.rename_table(old, to=taken)
    catalog.create_namespace(f"{lake.space}b")
    catalog.rename_table(old, to=new)
    assert catalog.list_tables(lake.space) == ["taken"]
    assert catalog.load_table(new)["file"] == created["file"]
    assert catalog.swap(new, set={"a": "1"})["location"] == created["location"]
    with fails("not_found"):
        catalog.rename_table(old, to=f"{lake.space}.other")


def test_register_adopts_a_metadata_file(catalog, lake):
    created, copy = create(catalog, f"{lake.space}.t"), f"{lake.space}.copy"
    with fails("(not_found|invalid)"):
        catalog.register_table(copy, file=created["location"] + "/metadata/none.metadata.json")
    catalog.register_table(copy, file=created["file"])
    assert catalog.swap(copy, set={"a": "1"})["uuid"] == created["uuid"]
    with fails("already_exists"):
        catalog.register_table(copy, file=created["file"])


@pytest.mark.parametrize("name", ["it's; -- ?", '100% é."t"\\', "a+b&c=d#e"])
def test_an_odd_name_is_kept_or_refused(catalog, lake, name):
    if not lake.has("odd names"):
        with fails("usage"):
            catalog.swap([lake.space, name], create=True)
        assert catalog.list_tables(lake.space) == []
        return
    created = create(catalog, [lake.space, name])
    assert catalog.list_tables(lake.space) == [name]
    assert catalog.swap([lake.space, name], set={name: name})["uuid"] == created["uuid"]
    assert catalog.load_table([lake.space, name])["properties"][name] == name
    assert catalog.drop_table([lake.space, name])


def test_names_that_differ_in_case_are_never_confused(catalog, lake):
    lower, upper = f"{lake.space}.t", f"{lake.space}.T"
    created = create(catalog, lower)
    if lake.has("case"):
        assert catalog.load_table(upper) is None
        assert create(catalog, upper)["uuid"] != created["uuid"]
        assert catalog.list_tables(lake.space) == ["T", "t"]
        assert catalog.drop_table(upper)
    else:
        try:
            assert catalog.swap(upper, create=True)["outcome"] == "rejected"
        except DriverError as error:
            assert error.kind in ("usage", "already_exists")  # noqa: PT017
    assert catalog.load_table(lower)["file"] == created["file"]


def test_views(catalog, lake, connect):
    view, table = f"{lake.space}.v", f"{lake.space}.t"
    if not lake.has("views"):
        with fails("usage"):
            catalog.put_view(view, sql="SELECT 1")
        assert catalog.list_views(lake.space) == []
        return
    create(catalog, table)
    catalog.put_view(view, sql="SELECT 1", set={"comment": "first"})
    assert (catalog.list_views(lake.space), catalog.list_tables(lake.space)) == (["v"], ["t"])
    assert catalog.load_table(view) is catalog.load_view(table) is None
    assert not catalog.drop_table(view)
    assert not catalog.drop_view(table)
    for name in (view, table):
        with fails("already_exists"):
            catalog.put_view(name, sql="SELECT 2")
    with fails("already_exists"):
        catalog.swap(view, create=True)

    other = connect(lake.properties)
    first = other.load_view(view)
    assert catalog.load_view(view) == first
    catalog.put_view(view, sql="SELECT 2", set={"a": "1"}, replace=True)
    second = catalog.load_view(view)
    assert (second["sql"], second["uuid"], second["version"]) == ("SELECT 2", first["uuid"], first["version"] + 1)
    assert second["properties"].items() >= {"comment": "first", "a": "1"}.items()

    with fails("already_exists"):
        catalog.rename_view(view, to=table)
    with fails("not_found"):
        catalog.rename_view(table, to=f"{lake.space}.w")
    catalog.rename_view(view, to=f"{lake.space}.w")
    assert catalog.load_view(f"{lake.space}.w")["file"] == second["file"]
    with fails("conflict"):
        other.put_view(view, sql="SELECT 3", replace=True)
    catalog.drop_table(table)
    with fails("conflict"):
        catalog.drop_namespace(lake.space)
    assert catalog.drop_view(f"{lake.space}.w")
    assert catalog.list_views(lake.space) == []


def test_a_commit_to_many_tables_is_all_or_nothing(catalog, lake):
    a, b, c = (f"{lake.space}.{name}" for name in "abc")
    files = [create(catalog, table)["file"] for table in (a, b)]
    commits = [{"table": b, "set": {"x": "1"}}, {"table": a, "set": {"x": "1"}}]
    assert catalog.commits_many_tables([]) == lake.has("many tables")
    if not lake.has("many tables"):
        with fails("usage"):
            catalog.swap_all(commits)
        return
    wrong = {"table": c, "set": {"x": "1"}, "uuid": catalog.load_table(a)["uuid"]}
    create(catalog, c)
    assert catalog.swap_all([*commits, wrong])["outcome"] == "rejected"
    assert [catalog.load_table(table)["file"] for table in (a, b)] == files
    assert catalog.swap_all(commits)["outcome"] == "applied"
    assert [catalog.load_table(table)["properties"].get("x") for table in (a, b, c)] == ["1", "1", None]


def test_racing_writers_create_once_and_lose_no_commit(lake, connect):
    table, writers, commits = f"{lake.space}.t", 3, 5
    drivers = [connect(lake.properties) for _ in range(writers)]

    def write(number):
        own = drivers[number]
        own.create_namespace(lake.space)
        created = own.swap(table, create=True)["outcome"]
        for key in (f"race.{number}.{commit}" for commit in range(commits)):
            while (outcome := own.swap(table, set={key: "1"})["outcome"]) != "applied":
                assert outcome == "rejected"
        return created

    with ThreadPoolExecutor(writers) as pool:
        assert sorted(pool.map(write, range(writers))) == ["applied"] + ["rejected"] * (writers - 1)
    loaded = drivers[0].load_table(table)
    assert sum(key.startswith("race.") for key in loaded["properties"]) == writers * commits
    assert len(loaded["log"]) == writers * commits


def test_a_peer_shares_the_catalog(calve, catalog, lake):
    ours, theirs = f"{lake.space}.ours", f"{lake.space}.theirs"
    configure(calve, lake.properties)
    calve.run("ingest", calve.write("1.jsonl", [{"id": 1}]), ours)
    if not lake.has("peer"):
        by_path = StaticTable.from_metadata(catalog.load_table(ours)["location"], lake.properties)
        assert by_path.scan().to_arrow().to_pylist() == [{"id": 1}]
        return
    peer = lake.open_peer()
    peer.create_table(theirs, Schema(NestedField(1, "id", LongType())))
    peer.append(theirs, [{"id": 1}])
    assert peer.list_tables(lake.space) == [ours, theirs]
    assert catalog.list_tables(lake.space) == ["ours", "theirs"]
    for table in (ours, theirs):
        peer.append(table, [{"id": 2}])
        calve.run("ingest", calve.write("3.jsonl", [{"id": 3}]), table)
        assert by_id(peer.scan(table).rows) == by_id(calve.rows(table)) == [{"id": 1}, {"id": 2}, {"id": 3}]


def test_kill_and_resume(calve, lake):
    kill_and_resume(calve, f"{lake.space}.t", lake.properties, lake.properties | lake.when_killed, kills=3)
