"""The peers, each on the warehouse of the `calve` fixture."""

import pytest

from support.java import Java


@pytest.fixture
def java(jvm, calve):
    return Java(jvm, calve.warehouse)


@pytest.fixture(params=["pyiceberg", "java"])
def peer(request):
    return request.getfixturevalue(request.param)
