"""The peers, each on the warehouse of the `calve` fixture."""

import pytest

from support.java import Java, Jvm


@pytest.fixture(scope="session")
def jvm():
    # Short requests: starting fast matters more than peak speed.
    process = Jvm("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g")
    yield process
    process.close()


@pytest.fixture
def java(jvm, calve):
    return Java(jvm, calve.warehouse)


@pytest.fixture(params=["pyiceberg", "java"])
def peer(request):
    return request.getfixturevalue(request.param)
