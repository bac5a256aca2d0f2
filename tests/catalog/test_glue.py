"""What is particular to Glue. The server is moto, behind the layer in support/http_catalogs.py."""

import json
from contextlib import closing

import pytest

from support.certificates import server_context
from support.driver import DriverError
from support.http_catalogs import GLUE_KEY, GLUE_SECRET, glue_action, is_signed, json_reply
from support.lake import configure
from support.proxy import HttpProxy, first


@pytest.fixture
def catalog(connect, glue_lake):
    driver = connect(glue_lake.properties)
    driver.create_namespace(glue_lake.space)
    return driver


@pytest.fixture
def faults(glue_lake):
    with closing(glue_lake.faults()) as proxy:
        yield proxy


def before_update(faults, action):
    """Runs `action` just before the next UpdateTable reaches Glue."""
    is_first = first(1, True, lambda request: glue_action(request) == "UpdateTable")
    faults.proxy.rule = lambda request: is_first(request) and action() and None


def test_the_entry_describes_the_table_and_keeps_what_others_added(calve, glue, glue_lake, catalog):
    space, client = glue_lake.space, glue.client()
    catalog.update_namespace(space, set={"location": glue_lake.properties["warehouse"] + "/chosen"})
    configure(calve, glue_lake.properties)
    calve.run("ingest", calve.write("1.jsonl", [{"id": 1, "s": {"tags": ["a"]}}]), f"{space}.t")
    entry = client.get_table(DatabaseName=space, Name="t")["Table"]
    entry["StorageDescriptor"]["Columns"][0]["Comment"] = "theirs"
    theirs = {"Description": "ours", "Parameters": entry["Parameters"] | {"team": "a"}}
    kept = {key: entry[key] for key in ("Name", "TableType", "StorageDescriptor")}
    client.update_table(DatabaseName=space, TableInput=kept | theirs)

    calve.run("ingest", calve.write("2.jsonl", [{"id": 2, "ok": True}]), f"{space}.t")
    now = client.get_table(DatabaseName=space, Name="t")["Table"]
    assert (now["TableType"], now["Description"], now["Parameters"]["team"]) == ("EXTERNAL_TABLE", "ours", "a")
    assert now["Parameters"]["previous_metadata_location"] == entry["Parameters"]["metadata_location"]
    assert now["StorageDescriptor"]["Location"].endswith("/chosen/t")
    assert [(each["Name"], each["Type"], each.get("Comment")) for each in now["StorageDescriptor"]["Columns"]] == [
        ("id", "bigint", "theirs"),
        ("s", "struct<tags:array<string>>", None),
        ("ok", "boolean", None),
    ]


def test_a_table_of_another_kind_is_left_alone(glue, glue_lake, catalog):
    space = glue_lake.space
    glue.client().create_table(DatabaseName=space, TableInput={"Name": "hive"})
    assert catalog.list_tables(space) == []
    assert not catalog.drop_table(f"{space}.hive")
    with pytest.raises(DriverError, match="is not an Iceberg table"):
        catalog.swap(f"{space}.hive", create=True)
    with pytest.raises(DriverError, match=r"^conflict"):
        catalog.drop_namespace(space)


def test_a_commit_just_before_ours_is_not_undone(glue_lake, catalog, connect, faults):
    table = f"{glue_lake.space}.t"
    catalog.swap(table, create=True)
    before_update(faults, lambda: catalog.swap(table, set={"theirs": "1"}))
    assert connect(faults.properties).swap(table, set={"ours": "1"})["outcome"] == "rejected"
    assert "theirs" in catalog.load_table(table)["properties"]


def test_a_commit_during_a_rename_is_not_lost(glue_lake, catalog, connect, faults):
    table = f"{glue_lake.space}.t"
    catalog.swap(table, create=True)
    before_update(faults, lambda: catalog.swap(table, set={"theirs": "1"}))
    with pytest.raises(DriverError, match="changed while it was being renamed"):
        connect(faults.properties).rename_table(table, to=table + "2")
    assert catalog.list_tables(glue_lake.space) == ["t"]
    assert "theirs" in catalog.load_table(table)["properties"]


@pytest.mark.parametrize(
    ("status", "code", "outcome"),
    [
        (400, "ThrottlingException", "applied"),
        (400, "OperationTimeoutException", "unknown"),
        (500, "Internal", "unknown"),
    ],
)
def test_only_a_throttled_commit_is_sent_again(glue_lake, catalog, connect, faults, status, code, outcome):
    table = f"{glue_lake.space}.t"
    catalog.swap(table, create=True)
    reply = json_reply(status, {"__type": f"com.amazonaws.glue#{code}"})
    faults.proxy.rule = first(1, reply, lambda request: glue_action(request) == "UpdateTable")
    assert connect(faults.properties | {"glue.id": "123456789012"}).swap(table, set={"a": "1"})["outcome"] == outcome
    assert {json.loads(each.body)["CatalogId"] for each in faults.proxy.log} == {"123456789012"}


def test_a_wrong_key_is_named_but_not_shown(calve, glue):
    configure(calve, glue.properties() | {"glue.secret-access-key": "wrong-secret"})
    errors = calve.run("list", status=1).stderr
    assert f"{glue.url} answers GetDatabases with 400 InvalidSignatureException" in errors
    assert "wrong-secret" not in errors


def test_keys_and_region_come_from_the_usual_places(calve, glue):
    bare = {"type": "glue", "glue.endpoint": glue.url}
    configure(calve, bare)
    assert "found no AWS credentials" in calve.run("list", env={"AWS_REGION": "eu-west-1"}, status=1).stderr
    calve.run(
        "list", env={"AWS_ACCESS_KEY_ID": GLUE_KEY, "AWS_SECRET_ACCESS_KEY": GLUE_SECRET, "AWS_REGION": "eu-west-1"}
    )

    (calve.home / ".aws").mkdir()
    (calve.home / ".aws/config").write_text("[profile lake]\nregion = eu-west-1\n")
    keys = f"[lake]\naws_access_key_id = {GLUE_KEY}\naws_secret_access_key = {GLUE_SECRET}\n"
    (calve.home / ".aws/credentials").write_text(keys)
    calve.run("list", env={"AWS_PROFILE": "lake"})
    configure(calve, bare | {"glue.profile-name": "lake"})
    calve.run("list")


def test_a_role_is_assumed(calve, glue):
    with HttpProxy(glue.moto) as aws:
        role = {"client.assume-role.arn": "arn:aws:iam::123456789012:role/lake", "client.assume-role.external-id": "x7"}
        configure(calve, glue.properties(aws.url) | role | {"sts.endpoint": aws.url})
        calve.run("list")
        assumption, listing = aws.log[:2]
        assert is_signed(assumption, GLUE_KEY, GLUE_SECRET, "sts", "eu-west-1")
        assert b"ExternalId=x7" in assumption.body
        assert "Credential=ASIA" in listing.headers["authorization"]
        assert listing.headers["x-amz-security-token"]

        aws.rule = lambda _: (403, {}, b"<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>")
        assert "cannot assume the role arn:aws:iam::123456789012:role/lake" in calve.run("list", status=1).stderr


def test_the_server_that_grants_a_role_must_be_trusted(calve, glue):
    certificate, context = server_context(calve.home)
    with HttpProxy(glue.moto, tls=context) as sts:
        role = {"client.assume-role.arn": "arn:aws:iam::123456789012:role/lake", "sts.endpoint": sts.url}
        configure(calve, glue.properties(glue.moto) | role)
        assert "certificate" in calve.run("list", status=1).stderr
        assert not sts.log
        calve.run("list", env={"AWS_CA_BUNDLE": str(certificate)})
