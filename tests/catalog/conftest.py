"""The back ends of the contract suite. To add one, write its Lake in support/catalog_lakes.py, and list it here."""

from contextlib import closing

import pytest

from support.catalog_lakes import *  # noqa: F403
from support.catalog_servers import *  # noqa: F403
from support.driver import Driver
from support.lake import Lake, slow

# Those whose Lake has `faults`.
SERVED = ["postgres", "rest", "glue", "hadoop_s3", *slow("mysql", "hive", "nessie")]


@pytest.fixture(params=["sqlite", "hadoop", *slow("hadoop_hdfs"), *SERVED])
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
