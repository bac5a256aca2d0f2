"""The back ends of the contract suite. To add one, write a fixture NAME_lake that gives a Lake, and list NAME."""

from contextlib import closing

import pytest

from support.driver import Driver
from support.java import Java, Jvm
from support.lake import Lake

# Those with no server.
LOCAL = ["sqlite", "hadoop"]

# Those whose Lake has `faults`. Wrap a name in pytest.param to mark it slow.
SERVED = []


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
