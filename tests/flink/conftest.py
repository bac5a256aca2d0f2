"""The cluster that Flink tests share. A test that kills a process starts its own."""

from collections.abc import Iterator

import pytest

from support.calve import Calve
from support.flink import Cluster, Session


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    shared = Cluster(tmp_path_factory.mktemp("flink"))
    yield shared
    shared.close()


@pytest.fixture(scope="session")
def session(cluster: Cluster) -> Session:
    return Session(cluster)


@pytest.fixture
def flink(session: Session, calve: Calve) -> Iterator[Session]:
    """In batch mode, in the catalog of the `calve` fixture."""
    session.reset(calve.warehouse)
    yield session
    session.cluster.cancel_all()
