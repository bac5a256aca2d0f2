"""Each package, installed as a user would and run where neither the checkout nor the build environment can be seen."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from support.calve import ROOT

pytestmark = pytest.mark.slow

SYSTEM_PATH = "/usr/bin:/bin"
OUT_OF_REACH = [ROOT, Path(os.environ["CALVE_CACHE"])]
MAIN_JOB = "calve ingest events.jsonl demo.events && calve scan demo.events --count"
MODULE_JOB = """python -c '
import calve
catalog = calve.connect(warehouse="warehouse")
catalog.ingest("events.jsonl", "demo.orc", properties={"write.format.default": "orc"})
catalog.table("demo.events").append(catalog.table("demo.orc").scan())
print(catalog.sql("SELECT count(*) AS n FROM demo.events").to_json(), end="")'"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def elsewhere(calve):
    """Runs shell text with one folder on PATH, in a mount namespace where empty folders lie over ours."""
    shutil.copy(ROOT / "examples/events.jsonl", calve.folder)
    hide = " && ".join(f"mount -t tmpfs none '{folder}'" for folder in OUT_OF_REACH)

    def run_there(programs, text):
        env = {**calve.env, "PATH": f"{programs}:{SYSTEM_PATH}"}
        script = f"{hide} && test ! -e '{os.environ['CALVE_ENV']}' && {text}"
        return run("unshare", "--map-root-user", "--mount", "sh", "-c", script, cwd=calve.folder, env=env)

    return run_there


def package(kind, folder):
    run(ROOT / "dev", "package", kind, "--output", folder / "dist")
    (file,) = (folder / "dist").iterdir()
    return file


def install(folder, *requirements):
    """In a new environment of the system's own Python. Gives its programs."""
    run("/usr/bin/python3", "-m", "venv", folder / "venv")
    outside = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "CCACHE"))}
    run(folder / "venv/bin/pip", "install", *requirements, env=outside)
    return folder / "venv/bin"


def test_wheel(tmp_path, elsewhere):
    wheel = package("wheel", tmp_path)
    programs = install(tmp_path, "--no-index", wheel)
    assert elsewhere(programs, f"{MAIN_JOB} && {MODULE_JOB}") == '100\n{"n":200}\n'

    # A later Python takes the module for the stable ABI. This one's libstdc++ is the system's, as pyarrow's is.
    run(sys.executable, "-m", "pip", "install", "--no-index", "--target", tmp_path / "later", wheel)
    assert "abi3" in run(sys.executable, "-c", "import calve; print(calve._calve.__file__)", cwd=tmp_path / "later")
    run(programs / "pip", "install", "--quiet", "pyarrow", "duckdb")
    for order in ("calve, pyarrow, duckdb", "duckdb, pyarrow, calve"):
        query = 'rows = calve.connect().sql("FROM demo.events").to_arrow(); print(len(duckdb.sql("FROM rows")))'
        assert elsewhere(programs, f"python -c 'import {order}; {query}'") == "200\n"


def test_git_url(tmp_path, elsewhere):
    repository = tmp_path / "repository"
    git = [
        "git",
        f"--git-dir={repository}",
        f"--work-tree={ROOT}",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@test",
    ]
    run("git", "init", "--quiet", "--bare", repository)
    run(*git, "add", "--all")  # The files as they are now, committed or not.
    run(*git, "commit", "--quiet", "--message", "All")

    programs = install(tmp_path, f"git+file://{repository}")

    assert elsewhere(programs, f"{MAIN_JOB} && {MODULE_JOB}") == '100\n{"n":200}\n'


def test_tarball(tmp_path, calve, elsewhere):
    with tarfile.open(package("tarball", tmp_path)) as archive:
        archive.extractall(tmp_path / "unpacked", filter="data")
    (unpacked,) = (tmp_path / "unpacked").iterdir()
    prefix = unpacked.rename(tmp_path / "moved here")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/calve").symlink_to(prefix / "bin/calve")

    assert elsewhere(tmp_path / "bin", MAIN_JOB) == "100\n"
    assert elsewhere(tmp_path / "bin", "calve --version") == calve.run("--version").stdout
    assert "_calve" in (prefix / "share/bash-completion/completions/calve").read_text()
    files = [path for path in prefix.rglob("*") if path.is_file()]
    assert [file for file in files if os.environb[b"CALVE_ENV"] in file.read_bytes()] == []

    # The example project, with the system's own CMake and compiler.
    shutil.copytree(ROOT / "examples/cpp", calve.folder / "example")
    elsewhere("", f"cmake -S example -B built '-DCMAKE_PREFIX_PATH={prefix}' && cmake --build built")
    first, second = (elsewhere("", "built/load_and_query lake events.jsonl").splitlines() for _ in range(2))
    assert first[:2] == ["loaded 100 records", "the table has 100 rows"]
    assert second == ["loaded 0 records", *first[1:]]
    assert first[2].startswith('{"country":')
    assert "error: " in elsewhere("", "! built/load_and_query lake missing.jsonl 2>&1")
