import pytest

from support.encryption import install_key_file


@pytest.fixture(autouse=True)
def key_file(calve):
    return install_key_file(calve)
