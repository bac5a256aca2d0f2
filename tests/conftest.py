"""Fixtures for every Python test."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

# Before the peers are imported: they must not read the user's settings or look anything up outside.
for name in [name for name in os.environ if name.startswith(("PYICEBERG_", "AWS_"))]:
    del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

from support.calve import ROOT, Calve  # noqa: E402
from support.driver import Driver  # noqa: E402
from support.hdfs import Hdfs, minicluster  # noqa: E402
from support.java import Jvm  # noqa: E402
from support.kafka import Broker, Kafka  # noqa: E402
from support.minio import Bucket, Minio  # noqa: E402
from support.python_peer import PyIceberg  # noqa: E402
from support.spark import Session  # noqa: E402
from support.sql import Connection  # noqa: E402


@pytest.fixture
def calve(tmp_path: Path) -> Iterator[Calve]:
    machine = Calve(tmp_path)
    yield machine
    machine.close()


@pytest.fixture
def driver(calve: Calve) -> Iterator[Driver]:
    library = Driver(calve)
    yield library
    library.close()


@pytest.fixture
def sql(calve: Calve) -> Iterator[Connection]:
    connection = Connection(calve)
    yield connection
    connection.close()


@pytest.fixture
def pyiceberg(calve: Calve) -> PyIceberg:
    return PyIceberg(calve.catalog)


@pytest.fixture(scope="session")
def jvm():
    # Short requests: starting fast matters more than peak speed.
    process = Jvm("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g")
    yield process
    process.close()


@pytest.fixture(scope="session")
def kafka(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Kafka]:
    """A broker that tests share and must not stop. CALVE_TEST_KAFKA can name one that is running, as HOST:PORT."""
    if address := os.environ.get("CALVE_TEST_KAFKA"):
        yield Kafka(address)
        return
    broker = Broker(tmp_path_factory.mktemp("kafka"))
    yield broker
    broker.stop()


@pytest.fixture(scope="session")
def minio(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Minio]:
    server = Minio(tmp_path_factory.mktemp("minio"))
    yield server
    server.close()


@pytest.fixture
def bucket(minio: Minio) -> Bucket:
    """A new and empty one."""
    return minio.bucket()


@pytest.fixture(scope="session")
def hdfs(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Hdfs]:
    """For slow tests only. CALVE_TEST_HDFS can give the ports of one that is running, with commas between."""
    if ports := os.environ.get("CALVE_TEST_HDFS"):
        yield Hdfs(ports.split(","))
        return
    with minicluster(tmp_path_factory.mktemp("hdfs")) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder of sample data that is kept outside the repository."""
    folder = Path(os.environ.get("CALVE_SHARED", ROOT.parent / "shared"))
    if not folder.is_dir():
        pytest.skip(f"no sample data at {folder}; set CALVE_SHARED")
    return folder


@pytest.fixture(scope="session")
def spark_session(tmp_path_factory):
    """pyspark has one JVM for a process, so every test must share this."""
    session = Session(tmp_path_factory.mktemp("spark"))
    yield session
    session.close()
