"""Fills the wheel, for `./dev package` and for pip. The build itself is ./dev's."""

import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def oldest_glibc(folder: Path) -> str:
    """The newest version of a symbol that any binary asks for."""
    binaries = [*folder.rglob("*.so*"), *folder.rglob("bin/*")]
    minors = {int(minor) for file in binaries for minor in re.findall(rb"\0GLIBC_2\.(\d+)", file.read_bytes())}
    return f"2_{max(minors)}"


class WheelHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("Calve has no editable install. `./dev package module --output DIR` fills a folder")
        self._scratch = tempfile.TemporaryDirectory()
        folder = Path(self._scratch.name)
        # pip's PYTHONPATH hides every other Python's packages from it, the build's own included.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        dev = Path(self.root, "dev")
        subprocess.run(["bash", dev, "package", "module", "--output", folder], env=environment, check=True)
        build_data["force_include"] = {str(path): path.name for path in folder.iterdir()}
        build_data["pure_python"] = False
        build_data["tag"] = f"cp311-abi3-manylinux_{oldest_glibc(folder)}_x86_64"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
