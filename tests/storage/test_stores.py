"""The storage contract, on the local disk and on S3."""

import pytest

from support.storage_contract import StorageContract, Store


class TestLocalDisk(StorageContract):
    @pytest.fixture
    def store(self, driver, tmp_path):
        return Store(driver, f"file://{tmp_path}/store", {})


class TestS3(StorageContract):
    @pytest.fixture
    def store(self, driver, bucket):
        return Store(driver, f"{bucket.url}/root", bucket.properties())
