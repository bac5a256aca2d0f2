"""Installs peers and servers into the cache folder, once for all checkouts and pytest workers."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

SYSTEM_TRUST_STORES = [Path("/etc/ssl/certs/java/cacerts"), Path("/etc/pki/java/cacerts")]


@contextmanager
def _locked(file: Path) -> Iterator[None]:
    with file.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, key: bytes, make: Callable[[Path], object]) -> Path:
    """The folder for this key. Unless an earlier call has finished it, `make` creates and fills it."""
    folder = Path(os.environ["CALVE_CACHE"]) / f"{name}-{hashlib.sha256(key).hexdigest()[:12]}"
    with _locked(folder.parent / f"{name}.lock"):
        if not (folder / ".ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            (folder / ".ready").touch()
    return folder


def run_maven(project: Path, repository: Path, *goals: str) -> None:
    """One run at a time uses the repository."""
    # The environment's JDK has its own list of authorities, which lacks any that this machine adds for a proxy.
    trust = [f"-Djavax.net.ssl.trustStore={store}" for store in SYSTEM_TRUST_STORES if store.exists()][:1]
    env = {**os.environ, "MAVEN_OPTS": " ".join([*trust, os.environ.get("MAVEN_OPTS", "")])}
    options = ["--batch-mode", "--quiet", "--update-snapshots", f"-Dmaven.repo.local={repository}"]
    with _locked(repository.with_suffix(".lock")):
        subprocess.run(["mvn", *options, *goals], cwd=project, env=env, check=True)


def copy_jars(pom: Path, folder: Path) -> None:
    """Creates `folder`, with the jars that `pom` names under `jars`."""
    shutil.copytree(pom.parent, folder)
    run_maven(folder, folder.parent / "maven", "dependency:copy-dependencies")


def install(pom: Path) -> Path:
    """The folder of the jars that `pom` names."""
    return cached(pom.parent.name, pom.read_bytes(), lambda folder: copy_jars(pom, folder)) / "jars"


def install_package(package: Path) -> Path:
    """The folder of the programs that a package.json asks npm for."""

    def make(folder: Path) -> None:
        folder.mkdir()
        shutil.copy(package, folder)
        quiet = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]
        subprocess.run(["npm", "install", "--ignore-scripts", *quiet], cwd=folder, check=True)

    return cached(package.parent.name, package.read_bytes(), make) / "node_modules/.bin"
