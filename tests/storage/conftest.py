"""A folder on S3 that is reached through a proxy. The tests of other stores have fixtures of these names too."""

import pytest

from support.proxy import HttpProxy
from support.storage_contract import Store


@pytest.fixture
def proxy(minio):
    with HttpProxy(minio.url) as proxy:
        yield proxy


@pytest.fixture
def store(driver, bucket, proxy):
    return Store(driver, f"{bucket.url}/root", bucket.properties(proxy.url) | {"io.retry.min-wait-ms": "1"})
