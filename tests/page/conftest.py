import pytest

from support.server import Server


@pytest.fixture
def origin(calve):
    """The address of a server without an access file."""
    with Server(calve) as server:
        yield server.url
