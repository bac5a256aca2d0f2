import pytest

from support.rest_calls import Rest
from support.server import Server


@pytest.fixture
def server(calve):
    """Without an access file."""
    with Server(calve) as running:
        yield running


@pytest.fixture
def rest(server):
    """A client of it, with the namespace `db`."""
    client = Rest(server)
    client.create_namespace("db").expect(200)
    return client
