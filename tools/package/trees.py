"""Lays out the folders that the tarball and the wheel hold. They can be moved anywhere."""

import os
import shutil
import subprocess
from pathlib import Path

from tools.package.bundle import Bundle

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/release"
COMPLETIONS = {
    "bash": "share/bash-completion/completions/calve",
    "zsh": "share/zsh/site-functions/_calve",
    "fish": "share/fish/vendor_completions.d/calve.fish",
}


def write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def lay_out_program(folder: Path) -> Bundle:
    """The program, the C++ library and the shells' completions, with all that they need."""
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder], check=True, stdout=subprocess.DEVNULL)
    (library,) = folder.glob("lib/libcalve.so.*")
    program = folder / "bin/calve"
    bundle = Bundle([program, library], Path(os.environ["CALVE_ENV"]))
    program.write_bytes(bundle.relocated(program, "$ORIGIN/../lib"))
    library.write_bytes(bundle.relocated(library, "$ORIGIN"))
    for name, content in bundle.files():
        write_file(folder / name, content)
    for shell, name in COMPLETIONS.items():
        write_file(folder / name, subprocess.check_output([program, "completion", shell]))
    return bundle


def lay_out_module(folder: Path) -> None:
    """What goes into site-packages."""
    shutil.copytree(ROOT / "python", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.cc", "__pycache__"))
    bundle = lay_out_program(folder / "calve/_native")
    for module in (BUILD / "python").glob("_calve.*.so"):
        write_file(folder / "calve" / module.name, bundle.relocated(module, "$ORIGIN/_native/lib"))
