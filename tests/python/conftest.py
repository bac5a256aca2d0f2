"""The module as the wheel has it, imported beside the test environment's own pyarrow and DuckDB."""

import importlib
import shutil
import subprocess
import sys

import pytest

from support.calve import HANG_SECONDS
from tools.package.trees import lay_out_module


@pytest.fixture(scope="session")
def site_packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site-packages")
    lay_out_module(folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def module(site_packages):
    sys.path.insert(0, str(site_packages))
    return importlib.import_module("calve")


@pytest.fixture
def catalog(module, calve):
    """The warehouse that the `calve` fixture's program uses."""
    return module.connect(warehouse=calve.warehouse)


@pytest.fixture
def script(site_packages, calve):
    """Runs Python in a process of its own, and gives what it prints."""

    def run(text):
        environment = {**calve.env, "PYTHONPATH": str(site_packages)}
        done = subprocess.run(
            [sys.executable, "-c", text],
            cwd=calve.folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=HANG_SECONDS,
            check=False,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run
