"""No request, and nothing that a table's files say, takes the server out of the warehouse or into another namespace."""

import json
import shutil
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pytest

from support.lake import configure
from support.rest_calls import SCHEMA, Rest, add_snapshot, set_properties
from support.server import Server, path_of, token_of, write_access
from support.waiting import wait_until

FOLDER_PROPERTIES = ["write.data.path", "write.metadata.path", "write.object-storage.path", "write.folder-storage.path"]
ROWS = pa.table({"id": [1, 2, 3]})


def local(location):
    return Path(location.removeprefix("file://"))


def contents(folder):
    return {file: file.is_file() and file.read_bytes() for file in folder.rglob("*")}


@pytest.fixture
def world(calve):
    """Namespaces `db` and `db2` with a table `t` each, a client `ours` that has only `db`, and a folder outside."""
    (calve.folder / "outside").mkdir()
    access = write_access(calve, root={"admin": "*"}, ours={"admin": "db"})
    with Server(calve, "--access", access, "--maintain") as server:
        root = Rest(server, token_of("root"))
        for space in ("db", "db2"):
            root.create_namespace(space).expect(200)
            root.create(f"{space}.t", properties={"calve.upkeep.enabled": "false"}).expect(200)
        root.create_view("db.v").expect(200)
        yield server


def ways_to_name(rest, folder):
    """Each request that can carry a location, with one in `folder`."""
    statistics = {"snapshot-id": 1, "statistics-path": f"{folder}/s", "file-size-in-bytes": 1}
    puffin = statistics | {"file-footer-size-in-bytes": 1, "blob-metadata": []}
    move = {"action": "set-location", "location": folder}
    inline = {"snapshot-id": 1, "timestamp-ms": 1, "manifests": [f"{folder}/m.avro"]}
    yield rest.create("db.new", location=folder)
    yield rest.create("db.new", location=folder, stage_create=True)
    yield rest.commit("db.new", move, requirements=[{"type": "assert-create"}])
    yield rest.register("db.new", f"{folder}/00000.metadata.json")
    yield rest.commit("db.t", move)
    yield rest.transact({"db.t": {"updates": [move]}})
    yield rest.commit("db.t", *add_snapshot(f"{folder}/list.avro"))
    yield rest.commit("db.t", {"action": "add-snapshot", "snapshot": inline})
    yield rest.commit("db.t", {"action": "set-statistics", "statistics": puffin})
    yield rest.commit("db.t", {"action": "set-partition-statistics", "partition-statistics": statistics})
    yield rest.create_view("db.new", location=folder)
    yield rest.register("db.new", f"{folder}/00000.metadata.json", "register-view")
    yield rest.commit("db.v", move, collection="views")
    yield rest.create_namespace("db.new", location=folder)
    yield rest("POST", "/v1/namespaces/db/properties", {"updates": {"location": folder}})
    for key in FOLDER_PROPERTIES:
        yield rest.create("db.new", properties={key: folder})
        yield rest.commit("db.t", set_properties({key: folder}))
        yield rest.create_view("db.new", properties={key: folder})
        yield rest.commit("db.v", set_properties({key: folder}), collection="views")


@pytest.mark.parametrize(
    "spelling",
    [
        "{outside}",
        "file:{outside}",
        "file://{outside}",
        "file://localhost{outside}",
        "FILE://{warehouse}/db/x",
        "file://elsewhere{warehouse}/db/x",
        "outside",
        "warehouse/db/x",
        "{warehouse}",
        "{warehouse}//",
        "{warehouse}-2/db/x",
        "{warehouse}/catalog.db-journal",
        "{warehouse}/db/../../outside",
        "{warehouse}/db/%2e%2E/%2e%2e/outside",
        "{warehouse}/db/..%2F..%2Foutside",
        "{warehouse}/db/%252e%252e/x",
        "{warehouse}/db/..\\..\\outside",
        "{warehouse}/db/x\0y",
        "{warehouse}/db/link",
        "{warehouse}/db/link/deeper",
        "{warehouse}/db/dangling/x",
        "s3://bucket{warehouse}/db/x",
    ],
)
def test_no_request_names_a_place_outside_the_warehouse(calve, world, spelling):
    outside = calve.folder / "outside"
    (calve.warehouse / "db/link").symlink_to(outside)
    (calve.warehouse / "db/dangling").symlink_to(outside / "not-yet")
    before = contents(calve.folder)
    for reply in ways_to_name(
        Rest(world, token_of("root")), spelling.format(outside=outside, warehouse=calve.warehouse)
    ):
        reply.expect(403, "ForbiddenException")
    assert contents(calve.folder) == before


@pytest.mark.parametrize("place", ["db2", "db2/t", "db2/t/metadata", "db/../db2/t", "db/link", "unclaimed/t"])
def test_no_request_names_a_place_in_another_namespace(calve, world, place):
    (calve.warehouse / "db/link").symlink_to(calve.warehouse / "db2/t")
    before = contents(calve.folder)
    for reply in ways_to_name(Rest(world, token_of("ours")), f"file://{calve.warehouse}/{place}"):
        reply.expect(403, "ForbiddenException")
    assert contents(calve.folder) == before


def test_places_in_the_namespace_are_taken_in_any_spelling(calve, world):
    ours = Rest(world, token_of("ours"))
    for number, start in enumerate(["", "file:", "file://", "file://localhost"]):
        folder = f"{start}{calve.warehouse}/db//else where%20{number}"
        created = ours.create(f"db.t{number}", location=folder, properties={"write.data.path": folder + "-data"})
        assert created.expect(200).json["metadata-location"].startswith(folder)
        ours.commit(f"db.t{number}", *add_snapshot(f"{folder}/metadata/list.avro")).expect(200)


def test_an_admin_of_all_can_place_a_table_that_others_then_use(calve, world):
    home = f"file://{calve.warehouse}/special/t"
    Rest(world, token_of("root")).create("db.placed", location=home).expect(200)
    world.pyiceberg(token=token_of("ours")).load_table("db.placed").append(ROWS)
    ours = Rest(world, token_of("ours"))
    ours.commit("db.placed", set_properties({"write.data.path": f"{home}2"})).expect(403)
    ours.purge("db.placed").expect(204)
    assert not local(home).exists()


@pytest.mark.parametrize("name", ["..", ".", "../../outside", "a/b", "/tmp", "a\0b", "a\nb", "", "x" * 256])
@pytest.mark.parametrize("kind", ["sql", "hadoop"])
def test_a_name_does_not_become_a_path(calve, kind, name):
    if kind == "hadoop":
        configure(calve, {"type": "hadoop", "warehouse": str(calve.warehouse)})
    with Server(calve) as server:
        rest = Rest(server)
        rest.create_namespace("db").expect(200)
        file = rest.create("db.t").json["metadata-location"]
        before = contents(calve.folder)
        escaped = quote(name, safe="").replace(".", "%2E")
        moved = {"source": {"namespace": ["db"], "name": "t"}, "destination": {"namespace": ["db"], "name": name}}
        for reply in (
            rest("POST", "/v1/namespaces", {"namespace": ["db", name]}),
            rest("POST", "/v1/namespaces/db/tables", {"name": name, "schema": SCHEMA}),
            rest("POST", "/v1/namespaces/db/register", {"name": name, "metadata-location": file}),
            rest("POST", "/v1/tables/rename", moved),
            rest("GET", f"/v1/namespaces/db%1F{escaped}/tables"),
            rest("GET", f"/v1/namespaces?parent=db%1F{escaped}"),
            rest("DELETE", f"/v1/namespaces/db/tables/{escaped}?purgeRequested=true"),
        ):
            reply.expect(400, message="cannot name a folder")
        assert contents(calve.folder) == before


@pytest.fixture(params=["outside", "warehouse/db2/t/data"])
def theirs(request, calve, world):
    """A Parquet file that the client `ours` has no right to."""
    table = world.pyiceberg(token=token_of("root")).load_table("db2.t")
    table.append(pa.table({"id": [777_777]}))
    (task,) = table.scan().plan_files()
    return Path(shutil.copy(local(task.file.file_path), calve.folder / request.param / "theirs.parquet"))


def name_in_a_manifest(world, file):
    """A commit shows the server only a manifest list, so this is accepted."""
    table = world.pyiceberg(token=token_of("ours")).load_table("db.t")
    table.append(ROWS)
    with table.transaction() as change, change.update_snapshot().fast_append() as append:
        entry = next(iter(table.scan().plan_files())).file
        fields = {"content": entry.content, "file_format": entry.file_format, "partition": entry.partition}
        fields |= {"file_path": f"file://{file}", "record_count": 1, "file_size_in_bytes": file.stat().st_size}
        foreign = type(entry).from_args(**fields)
        foreign.spec_id = 0
        append.append_data_file(foreign)
    assert 777_777 in table.scan().to_arrow()["id"].to_pylist()
    return table


def test_a_purge_spares_foreign_files_that_a_manifest_names(calve, world, theirs):
    name_in_a_manifest(world, theirs)
    Rest(world, token_of("root")).purge("db.t").expect(204)
    assert theirs.exists()
    assert not (calve.warehouse / "db/t").exists()
    assert "not deleting 1 file outside the table's folders" in world.log


def test_a_preview_does_not_read_foreign_files_that_a_manifest_names(world, theirs):
    root = Rest(world, token_of("root"))
    assert b"777777" in root("GET", f"/calve{path_of('db2.t')}/rows").expect(200).body
    name_in_a_manifest(world, theirs)
    reply = Rest(world, token_of("ours"))("GET", f"/calve{path_of('db.t')}/rows")
    assert b"777777" not in reply.body
    assert reply.status in (400, 403)
    assert "is outside" in reply.json["error"]["message"]


def test_upkeep_neither_reads_nor_deletes_foreign_files_that_a_manifest_names(world, theirs):
    table = name_in_a_manifest(world, theirs)
    for _ in range(12):
        table.append(ROWS)
    Rest(world, token_of("ours")).commit("db.t", set_properties({"calve.upkeep.enabled": "true"})).expect(200)
    wait_until(lambda: "could not compact" in world.log)
    assert f"{theirs} is outside" in world.log
    assert theirs.exists()


def test_a_purge_does_not_follow_a_link(calve, world, theirs):
    link = calve.warehouse / "db/t/link"
    link.symlink_to(theirs.parent)
    name_in_a_manifest(world, link / theirs.name)
    Rest(world, token_of("ours")).purge("db.t").expect(204)
    assert theirs.exists()


def test_a_purge_spares_the_catalogs_database(calve, rest):
    rest.create("db.t").expect(200)
    table = calve.pyiceberg("db.t")
    stored = json.loads(local(table.metadata_location).read_text())
    stored["metadata-log"] = [{"timestamp-ms": 1, "metadata-file": str(calve.warehouse / "catalog.db")}]
    forged = calve.write("warehouse/db/u/metadata/00001.metadata.json", json.dumps(stored))
    rest.register("db.u", forged).expect(403, message="catalog.db")
    calve.catalog.register_table("db.u", str(forged))
    rest.purge("db.u").expect(204)
    assert calve.catalog.list_tables("db") == [("db", "t")]


@pytest.mark.parametrize("member", ["location", "properties", "metadata-log", "snapshots", "partition-statistics"])
def test_a_table_to_be_registered_may_name_nothing_foreign(calve, world, member):
    ours, other = Rest(world, token_of("ours")), f"{calve.warehouse}/db2/t"
    stored = ours.load("db.t")["metadata"] | {"last-sequence-number": 1}
    stored[member] = {
        "location": other,
        "properties": {"write.data.path": other},
        "metadata-log": [{"timestamp-ms": 1, "metadata-file": f"{other}/x"}],
        "snapshots": [add_snapshot(f"{other}/x")[0]["snapshot"]],
        "partition-statistics": [{"snapshot-id": 1, "statistics-path": f"{other}/x", "file-size-in-bytes": 1}],
    }[member]
    file = calve.write("warehouse/db/copy/00001.metadata.json", json.dumps(stored))
    ours.register("db.copy", file).expect(403, message=other)


def test_metadata_that_a_client_has_written_over_gains_it_nothing(calve, world):
    other = calve.warehouse / "db2/t"
    before = contents(other)
    ours = Rest(world, token_of("ours"))

    def forge(name, changes):
        file = local(calve.catalog.create_table(name, ROWS.schema).metadata_location)
        file.write_text(json.dumps(json.loads(file.read_text()) | changes))

    forge("db.moved", {"location": str(other)})
    ours.commit("db.moved", set_properties({"k": "v"})).expect(403, message="the metadata folder")
    ours.purge("db.moved").expect(403)

    tidy = {"write.metadata.delete-after-commit.enabled": "true", "write.metadata.previous-versions-max": "1"}
    log = [{"timestamp-ms": 1, "metadata-file": str(file)} for file in other.glob("metadata/*")]
    forge("db.tidy", {"properties": tidy, "metadata-log": log})
    ours.commit("db.tidy", set_properties({"k": "v"})).expect(200)
    ours.purge("db.tidy").expect(204)
    assert contents(other) == before


def test_a_table_outside_the_warehouse_is_served_only_if_its_place_is_allowed(calve, rest):
    calve.catalog.create_table("db.far", ROWS.schema, location=f"file://{calve.folder}/far/t")
    rest("GET", path_of("db.far")).expect(403, message="--allow-location")
    with Server(calve, "--allow-location", "far") as server:
        server.pyiceberg().load_table("db.far").append(ROWS)
    assert calve.count("db.far") == 3


@pytest.mark.parametrize("flags", [[], ["--warehouse", "./warehouse/"]], ids=str)
def test_the_warehouse_itself_may_be_a_link(calve, flags):
    (calve.folder / "disk").mkdir()
    calve.warehouse.symlink_to(calve.folder / "disk")
    calve.catalog.create_namespace("db")
    calve.catalog.create_table("db.t", ROWS.schema)
    with Server(calve, *flags) as server:
        server.pyiceberg().load_table("db.t").append(ROWS)
        server.pyiceberg().create_table("db.u", ROWS.schema).append(ROWS)
    assert (calve.count("db.t"), calve.count("db.u")) == (3, 3)


def test_a_warehouse_on_s3_is_a_prefix(calve, bucket):
    warehouse = f"{bucket.url}/warehouse"
    configure(calve, {"uri": f"sqlite:///{calve.folder}/catalog.db", "warehouse": warehouse} | bucket.properties())
    with Server(calve) as server:
        rest = Rest(server)
        rest.create_namespace("db").expect(200)
        for location in (f"{warehouse}2/t", f"{warehouse}/../t", f"{bucket.url}x/warehouse/t", f"{calve.folder}/t"):
            rest.create("db.t", location=location).expect(403)
        rest.create("db.t", location=warehouse.replace("s3:", "s3a:") + "/elsewhere").expect(200)
        catalog = server.pyiceberg(**bucket.properties())
        catalog.create_table("db.u", ROWS.schema).append(ROWS)
        assert calve.count("db.u") == 3
        rest.purge("db.u").expect(204)
