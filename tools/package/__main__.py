"""Makes one of Calve's packages from the release build."""

import argparse
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tools.package.trees import BUILD, ROOT, lay_out_module, lay_out_program


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "root", "root"
    return entry


def build_tarball(output: Path) -> Path:
    version = subprocess.check_output([BUILD / "calve", "--version"], text=True).split()[-1]
    name = f"calve-{version}-linux-x86_64"
    with tempfile.TemporaryDirectory() as scratch:
        lay_out_program(Path(scratch, name))
        with tarfile.open(output / f"{name}.tar.gz", "w:gz", compresslevel=4) as archive:
            archive.add(Path(scratch, name), name, filter=without_owner)
    return output / f"{name}.tar.gz"


def build_wheel(output: Path) -> Path:
    with tempfile.TemporaryDirectory(dir=output) as scratch:
        folder = Path(scratch).resolve()
        subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
        (wheel,) = folder.iterdir()
        return wheel.replace(output / wheel.name)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev package", description=__doc__)
    parser.add_argument("kind", choices=["tarball", "wheel", "jar", "module"], help="a module is the wheel, unpacked")
    parser.add_argument("--output", type=Path, default=ROOT / "dist", help="a folder, or the jar's own path")
    args = parser.parse_args()
    jar = args.output if args.output.suffix == ".jar" else args.output / "calve-flink.jar"
    jar.parent.mkdir(parents=True, exist_ok=True)
    if args.kind == "module":
        lay_out_module(args.output)
        return
    if args.kind == "jar":
        from tools.package.jar import build_jar  # Only the test environment has Maven.

        build_jar(BUILD / "libcalve_flink.so", jar)
        made = jar
    else:
        made = build_tarball(args.output) if args.kind == "tarball" else build_wheel(args.output)
    print(f"{made}: {made.stat().st_size >> 20} MiB")


if __name__ == "__main__":
    main()
