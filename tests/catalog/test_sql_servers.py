"""The SQL catalog on PostgreSQL and MySQL: addresses, credentials, TLS, schemas, and servers that misbehave."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

import pytest

from support.certificates import self_signed
from support.databases import PASSWORD, USER
from support.driver import DriverError
from support.lake import configure
from support.processes import free_ports
from support.proxy import HANG, TcpProxy, first

V0_TABLES = """CREATE TABLE iceberg_tables (
    catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
    metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000),
    PRIMARY KEY (catalog_name, table_namespace, table_name))"""


@pytest.fixture(params=["postgres", pytest.param("mysql", marks=pytest.mark.slow)])
def kind(request):
    return request.param


@pytest.fixture
def server(request, kind):
    return request.getfixturevalue(kind)


@pytest.fixture
def database(server):
    return server.create_database()


@pytest.fixture
def at(connect, calve):
    return lambda uri, more=(): connect({"uri": uri, "warehouse": str(calve.warehouse), **dict(more)})


def refusal(calve, uri, more=()):
    """What an ingest says, which would wait for a server that it took to be down for a while."""
    configure(calve, {"uri": uri, "warehouse": "w", **dict(more)})
    result = calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), "db.t", status=None)
    assert result.returncode in (1, 2), result.stderr
    assert "s3cr" not in result.stderr
    return result.stderr


def test_every_form_of_address(server, database, at):
    assert at(server.uri(database)).create_namespace("db")
    scheme, place = server.scheme.split("+")[0], f"127.0.0.1:{server.port}/{database}"
    (closed,) = free_ports(1)
    for uri, more in [
        (f"jdbc:{scheme}://{place}", {"jdbc.user": USER, "jdbc.password": PASSWORD, "type": "jdbc"}),
        (f"jdbc:{scheme}://{place}?user={USER}&password={quote(PASSWORD, safe='')}&{server.plain}", {}),
        (f"{scheme}://{USER}@127.0.0.1:{closed},{place}", {"jdbc.password": PASSWORD}),
    ]:
        catalog = at(uri, more)
        assert catalog.list_namespaces([]) == [["db"]]
        assert place in catalog.describe_catalog([])
        assert "s3cr" not in catalog.describe_catalog([])


def test_looking_creates_nothing(server, database, at):
    catalog = at(server.uri(database))
    assert (catalog.list_namespaces([]), catalog.load_table("db.t")) == ([], None)
    with pytest.raises(DriverError, match=r"^usage: .*init-catalog-tables"):
        at(server.uri(database), {"jdbc.init-catalog-tables": "false"}).create_namespace("db")
    with pytest.raises(Exception, match="exist"):
        server.run(database, "SELECT * FROM iceberg_tables")


def test_racing_processes_set_up_one_database(server, database, at):
    catalogs = [at(server.uri(database)) for _ in range(4)]
    assert [catalog.list_namespaces([]) for catalog in catalogs] == [[]] * 4
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda catalog: catalog.create_namespace("db"), catalogs)) == 1


def test_what_is_wrong_is_named_at_once(calve, server, database):
    (closed,) = free_ports(1)
    assert f"127.0.0.1:{closed}" in refusal(calve, server.uri(database, port=closed))
    assert "nowhere" in refusal(calve, server.uri("nowhere"))
    assert USER in refusal(calve, server.uri(database).replace("s3cr", "s3cr3"))
    assert "'sslmod' is not an option" in refusal(calve, server.uri(database) + "?sslmod=disable")
    assert "Percent-encode" in refusal(calve, f"{server.scheme}://{USER}:s3cr?s3cr@127.0.0.1:{closed}/db")


def test_tls_is_verified(calve, kind, server, database, at):
    option = {"postgres": "?sslmode=verify-full&sslrootcert=", "mysql": "?sslMode=VERIFY_IDENTITY&ssl_ca="}[kind]
    uri = server.uri(database, host="localhost")
    assert at(f"{uri}{option}{server.certificate}").create_namespace("db")
    assert "certificate" in refusal(calve, f"{uri}{option}{self_signed(calve.home, 'other')[0]}")
    assert "certificate" in refusal(calve, uri + option.split("&")[0])
    assert at(uri + {"postgres": "?sslmode=require", "mysql": "?sslMode=REQUIRED"}[kind]).list_namespaces([]) == [
        ["db"]
    ]


def test_tls_is_verified_unasked_for_a_server_elsewhere(calve, kind, server, database, at):
    """127.1 leads to loopback, but is not a spelling that Calve knows to."""
    assert "certificate" in refusal(calve, server.uri(database, host="127.1"))
    option = {"postgres": "?sslrootcert=", "mysql": "?ssl_ca="}[kind]
    uri = server.uri(database, host="localhost") + option
    assert "certificate" in refusal(calve, f"{uri}{self_signed(calve.home, 'other')[0]}")
    assert at(f"{uri}{server.certificate}").list_namespaces([]) == []


def test_a_silent_server_is_given_up(calve, kind, server, database, at):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        port = mute.getsockname()[1]
        assert f"127.0.0.1:{port}" in refusal(calve, server.uri(database, port=port) + "?connect_timeout=2")
    limit = {"postgres": "socketTimeout=1", "mysql": "socketTimeout=1000"}[kind]
    assert at(server.uri(database)).swap("db.t", create=True)["outcome"] == "applied"
    with TcpProxy(server.port) as proxy:
        catalog = at(f"{server.uri(database, port=proxy.port)}?{server.plain}&{limit}")
        proxy.rule = lambda data: HANG if b"FROM iceberg_tables" in data else None
        with pytest.raises(DriverError, match=r"^unavailable: lost the connection"):
            catalog.load_table("db.t")
        proxy.rule = first(1, HANG, lambda data: b"COMMIT\0" in data or data.endswith(b"COMMIT"))
        assert catalog.swap("db.t", set={"a": "1"})["outcome"] == "unknown"


def test_a_lost_idle_connection_is_replaced(server, database, at):
    with TcpProxy(server.port) as proxy:
        catalog = at(server.uri(database, port=proxy.port))
        assert catalog.swap("db.t", create=True)["outcome"] == "applied"
        proxy.cut()
        assert catalog.swap("db.t", set={"a": "1"})["outcome"] == "applied"


def test_a_row_that_stays_locked_is_an_outage(calve, kind, server, database, at):
    catalog = at(server.uri(database) + {"postgres": "?socketTimeout=2", "mysql": "?read_timeout=2"}[kind])
    at(server.uri(database)).swap("db.t", create=True)
    with closing(server.connect(database)) as other, other.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("SELECT * FROM iceberg_tables FOR UPDATE")
        with pytest.raises(DriverError, match=r"^unavailable: "):
            catalog.swap("db.t", set={"a": "1"})
    assert len(list(calve.warehouse.rglob("*.metadata.json"))) == 1


def test_a_location_that_does_not_fit_is_not_cut_short(calve, server, database, at):
    catalog = at(server.uri(database))
    first_file = catalog.swap("db.t", create=True)["file"]
    with pytest.raises(DriverError, match=r"^usage: .*too long"):
        catalog.swap("db.t", set={"write.metadata.path": str(calve.warehouse) + ("/" + "x" * 200) * 5})
    assert catalog.load_table("db.t")["file"] == first_file


def test_the_first_schema_gains_views_only_if_asked(kind, server, database, at):
    grant = [f"ALTER TABLE iceberg_tables OWNER TO {USER}"] if kind == "postgres" else []
    server.run(database, V0_TABLES, *grant)
    early = at(server.uri(database))
    early.swap("db.t", create=True)
    assert early.swap("db.t", set={"a": "1"})["outcome"] == "applied"
    with pytest.raises(DriverError, match=r"^usage: .*jdbc.schema-version"):
        early.put_view("db.v", sql="SELECT 1")
    assert len(server.run(database, "SELECT * FROM iceberg_tables")[0]) == 5
    at(server.uri(database), {"jdbc.schema-version": "V1"}).put_view("db.v", sql="SELECT 1")
    assert (early.list_tables("db"), early.list_views("db"), early.drop_table("db.v")) == (["t"], ["v"], False)


@pytest.mark.slow
def test_a_collation_without_case_confuses_no_names(mysql, at):
    """Java and PyIceberg create their tables with the server's default collation, which ignores case and accents."""
    database = mysql.create_database()
    mysql.run(database, V0_TABLES)
    catalog = at(mysql.uri(database))
    created = catalog.swap("db.cafe", create=True)
    for other in ("db.CAFE", "db.café", "DB.cafe"):
        assert catalog.load_table(other) is None
        assert not catalog.drop_table(other)
        with pytest.raises(DriverError, match=r"^already_exists: .*collation"):
            catalog.swap(other, create=True)
    catalog.swap("DB.other", create=True)
    assert catalog.list_namespaces([]) == [["DB"], ["db"]]
    assert catalog.list_tables("db") == ["cafe"]
    assert catalog.load_table("db.cafe")["file"] == created["file"]


def test_a_schema_of_its_own(postgres, at):
    database = postgres.create_database()
    postgres.run(database, f"CREATE SCHEMA lake AUTHORIZATION {USER}")
    assert at(postgres.uri(database) + "?currentSchema=lake").create_namespace("db")
    assert postgres.run(database, "SELECT namespace FROM lake.iceberg_namespace_properties") == [("db",)]
    assert at(postgres.uri(database)).list_namespaces([]) == []
