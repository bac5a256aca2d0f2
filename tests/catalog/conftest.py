"""The back ends of the contract suite. To add one, write a fixture NAME_lake that gives a Lake, and list NAME."""

from contextlib import ExitStack, closing

import pytest

from support.databases import MysqlDatabase, PostgresDatabase
from support.driver import Driver
from support.http_catalogs import Glue, HttpFaults, JavaServer
from support.java import Java, Jvm
from support.lake import Lake
from support.metastore import Metastore
from support.rest_gateway import Gateway
from support.tcp_faults import TcpFaults

# Those with no server.
LOCAL = ["sqlite", "hadoop"]

# Those whose Lake has `faults`. Wrap a name in pytest.param to mark it slow.
SERVED = [
    "postgres",
    "rest",
    "glue",
    *(pytest.param(name, marks=pytest.mark.slow) for name in ["mysql", "hive", "nessie"]),
]


@pytest.fixture(params=LOCAL + SERVED)
def lake(request) -> Lake:
    return request.getfixturevalue(f"{request.param}_lake")


@pytest.fixture(params=SERVED)
def served_lake(request) -> Lake:
    return request.getfixturevalue(f"{request.param}_lake")


@pytest.fixture
def faults(served_lake):
    with closing(served_lake.faults()) as proxy:
        yield proxy


@pytest.fixture
def connect(calve):
    """Starts a process of its own with the catalog that has the given properties."""
    drivers = []

    def start(properties):
        drivers.append(Driver(calve))
        drivers[-1].catalog = properties
        return drivers[-1]

    yield start
    for driver in drivers:
        driver.close()


@pytest.fixture
def catalog(connect, lake):
    """The lake's catalog, in which its namespace has been created."""
    driver = connect(lake.properties)
    assert driver.create_namespace(lake.space)
    return driver


@pytest.fixture(scope="session")
def jvm():
    with closing(Jvm("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g")) as process:
        yield process


@pytest.fixture
def sqlite_lake(calve):
    return Lake({"type": "sql", "uri": f"sqlite:///{calve.warehouse}/catalog.db", "warehouse": str(calve.warehouse)})


@pytest.fixture
def hadoop_lake(calve, request):
    return Lake(
        {"type": "hadoop", "warehouse": str(calve.warehouse)},
        lacks={"views", "rename", "namespace properties", "many tables"},
        peer=lambda: Java(request.getfixturevalue("jvm"), calve.warehouse, "hadoop"),
    )


@pytest.fixture(scope="session")
def rest_bucket(minio):
    return minio.bucket()


@pytest.fixture(scope="session")
def rest_server(tmp_path_factory, rest_bucket):
    folder, store = tmp_path_factory.mktemp("rest"), rest_bucket.properties()
    properties = {"type": "jdbc", "uri": f"jdbc:sqlite:{folder}/catalog.db?synchronous=off", "clients": "1"}
    properties |= {"jdbc.schema-version": "V1", "jdbc.strict-mode": "true", "warehouse": rest_bucket.url}
    properties |= store | {"io-impl": "org.apache.iceberg.aws.s3.S3FileIO", "client.region": store["s3.region"]}
    with closing(JavaServer("rest", folder, *map("=".join, properties.items()))) as server:
        yield server


@pytest.fixture
def rest_lake(rest_server, rest_bucket):
    def at(url):
        return {"type": "rest", "uri": url} | rest_bucket.properties()

    return Lake(at(rest_server.url), faults=lambda: HttpFaults(rest_server.url, at))


@pytest.fixture
def gateway(rest_server):
    with Gateway(rest_server.url) as layer:
        yield layer


@pytest.fixture(scope="session")
def glue(tmp_path_factory):
    with closing(Glue(tmp_path_factory.mktemp("glue"))) as server:
        yield server


@pytest.fixture
def glue_lake(glue, bucket):
    def at(url):
        return glue.properties(url) | bucket.properties() | {"warehouse": bucket.url}

    lacks = {"views", "nesting", "many tables", "odd names", "case"}
    return Lake(at(glue.url), lacks=lacks, faults=lambda: HttpFaults(glue.url, at))


@pytest.fixture(scope="session")
def nessie(tmp_path_factory):
    with closing(JavaServer("nessie", tmp_path_factory.mktemp("nessie"))) as server:
        yield server


@pytest.fixture
def nessie_lake(calve, nessie):
    def at(url):
        return {"type": "nessie", "uri": url, "warehouse": f"file://{calve.warehouse}"}

    with ExitStack() as stack:

        def peer():
            jvm = stack.enter_context(closing(Jvm("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", jars=nessie.jars)))
            return Java(jvm, calve.warehouse, properties=at(nessie.url))

        yield Lake(at(nessie.url), peer=peer, faults=lambda: HttpFaults(nessie.url, at))


@pytest.fixture(scope="session")
def postgres():
    with closing(PostgresDatabase()) as server:
        yield server


@pytest.fixture(scope="session")
def mysql(tmp_path_factory):
    with closing(MysqlDatabase(tmp_path_factory.mktemp("mysql"))) as server:
        yield server


def database_lake(calve, server, commit):
    database, warehouse = server.shared_database, f"file://{calve.warehouse}"

    def through(port):
        return {"uri": f"{server.uri(database, port=port)}?{server.plain}", "warehouse": warehouse}

    properties = {"type": "sql", "uri": server.uri(database), "warehouse": warehouse}
    return Lake(properties, faults=lambda: TcpFaults(server.port, through, commit))


@pytest.fixture
def postgres_lake(calve, postgres):
    return database_lake(calve, postgres, b"COMMIT\0")


@pytest.fixture
def mysql_lake(calve, mysql):
    return database_lake(calve, mysql, b"COMMIT")


@pytest.fixture(scope="session")
def metastore(tmp_path_factory):
    with closing(Metastore(tmp_path_factory.mktemp("metastore"))) as server:
        yield server


def metastore_lake(metastore, **more):
    def through(port):
        # A short lease, so that the lock of a killed process soon goes.
        return {"type": "hive", "uri": f"thrift://127.0.0.1:{port}", "hive.lock-lease-ms": "2000", **more}

    return Lake(
        through(metastore.port),
        lacks={"nesting", "many tables", "odd names", "case"},
        faults=lambda: TcpFaults(metastore.port, through, b"alter_table"),
    )


@pytest.fixture
def hive_lake(calve, metastore):
    return metastore_lake(metastore, warehouse=f"file://{calve.warehouse}")
