"""Fixtures for the catalogs' servers. Each starts when a test first needs it, once for each pytest worker."""

from contextlib import closing

import pytest

from support.databases import MysqlDatabase, PostgresDatabase
from support.http_catalogs import Glue, JavaServer
from support.metastore import Metastore
from support.rest_gateway import Gateway


@pytest.fixture(scope="session")
def postgres():
    with closing(PostgresDatabase()) as server:
        yield server


@pytest.fixture(scope="session")
def mysql(tmp_path_factory):
    with closing(MysqlDatabase(tmp_path_factory.mktemp("mysql"))) as server:
        yield server


@pytest.fixture(scope="session")
def metastore(tmp_path_factory):
    with closing(Metastore(tmp_path_factory.mktemp("metastore"))) as server:
        yield server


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
def gateway(rest_server):
    with Gateway(rest_server.url) as layer:
        yield layer


@pytest.fixture(scope="session")
def glue(tmp_path_factory):
    with closing(Glue(tmp_path_factory.mktemp("glue"))) as server:
        yield server


@pytest.fixture(scope="session")
def nessie(tmp_path_factory):
    with closing(JavaServer("nessie", tmp_path_factory.mktemp("nessie"))) as server:
        yield server
