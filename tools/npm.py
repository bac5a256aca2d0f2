"""Installs npm packages into the cache folder."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path


def install_package(package: Path) -> Path:
    """The folder of the programs that a package.json asks for. They are installed once for each version of the file."""
    cache = Path(os.environ["CALVE_CACHE"])
    name = package.parent.name
    folder = cache / f"{name}-{hashlib.sha256(package.read_bytes()).hexdigest()[:12]}"
    with (cache / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            shutil.copy(package, folder)
            quiet = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]
            subprocess.run(["npm", "install", "--ignore-scripts", *quiet], cwd=folder, check=True)
            (folder / ".ready").touch()
    return folder / "node_modules/.bin"
