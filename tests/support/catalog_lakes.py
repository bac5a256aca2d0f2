"""A fixture NAME_lake for each back end of the contract suite."""

from contextlib import ExitStack, closing

import pytest

from support.catalog_faults import HttpFaults, TcpFaults
from support.java import Java, Jvm
from support.lake import Lake

HADOOP_LACKS = {"views", "rename", "namespace properties", "many tables"}


@pytest.fixture
def sqlite_lake(calve):
    return Lake({"type": "sql", "uri": f"sqlite:///{calve.warehouse}/catalog.db", "warehouse": str(calve.warehouse)})


@pytest.fixture
def hadoop_lake(calve, request):
    return Lake(
        {"type": "hadoop", "warehouse": str(calve.warehouse)},
        lacks=HADOOP_LACKS,
        peer=lambda: Java(request.getfixturevalue("jvm"), calve.warehouse, "hadoop"),
    )


@pytest.fixture
def hadoop_s3_lake(bucket):
    def at(url):
        return {"type": "hadoop", "warehouse": f"{bucket.url}/warehouse"} | bucket.properties(url)

    # PyIceberg has no Hadoop catalog, and Java's cannot commit safely to S3.
    return Lake(at(None), lacks={*HADOOP_LACKS, "peer"}, faults=lambda: HttpFaults(bucket.server.url, at))


@pytest.fixture
def hadoop_hdfs_lake(calve, hdfs, request):
    properties = {"type": "hadoop", "warehouse": hdfs.folder()} | hdfs.properties
    return Lake(
        properties,
        lacks=HADOOP_LACKS,
        peer=lambda: Java(request.getfixturevalue("jvm"), calve.warehouse, properties=properties),
    )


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


def metastore_lake(metastore, store):
    def through(port):
        return {"type": "hive", "uri": f"thrift://127.0.0.1:{port}"} | store

    return Lake(
        through(metastore.port),
        lacks={"nesting", "comment removal", "many tables", "odd names", "case"},
        faults=lambda: TcpFaults(metastore.port, through, b"alter_table", b"create_table"),
        when_killed={"hive.lock-lease-ms": "4000"},  # So that its lock soon goes.
    )


@pytest.fixture
def hive_lake(calve, metastore):
    return metastore_lake(metastore, {"warehouse": f"file://{calve.warehouse}"})


@pytest.fixture
def hive_hdfs_lake(metastore, hdfs):
    return metastore_lake(metastore, {"warehouse": hdfs.folder()} | hdfs.properties)


@pytest.fixture
def rest_lake(rest_server, rest_bucket):
    def at(url):
        return {"type": "rest", "uri": url} | rest_bucket.properties()

    return Lake(at(rest_server.url), faults=lambda: HttpFaults(rest_server.url, at))


@pytest.fixture
def glue_lake(glue, bucket):
    def at(url):
        return glue.properties(url) | bucket.properties() | {"warehouse": bucket.url}

    lacks = {"views", "nesting", "many tables", "odd names", "case"}
    return Lake(at(glue.url), lacks=lacks, faults=lambda: HttpFaults(glue.url, at))


@pytest.fixture
def nessie_lake(calve, nessie):
    def at(url):
        return {"type": "nessie", "uri": url, "warehouse": f"file://{calve.warehouse}"}

    with ExitStack() as stack:

        def peer():
            jvm = stack.enter_context(closing(Jvm("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", jars=nessie.jars)))
            return Java(jvm, calve.warehouse, properties=at(nessie.url))

        yield Lake(at(nessie.url), peer=peer, faults=lambda: HttpFaults(nessie.url, at))
