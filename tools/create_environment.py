"""Creates a conda environment on a machine with no conda tool. It needs only python3, and no root.

Usage: create_environment.py FILE PREFIX CACHE
"""

import asyncio
import subprocess
import sys
from pathlib import Path

# Both are loaded by this Python, from a folder in the cache.
REQUIREMENTS = ["py-rattler==0.30.0", "pyyaml==6.0.3"]


def pip_command() -> list[str]:
    """Python's own pip or, where that is not installed, the wheel that comes with the venv module."""
    command = [sys.executable, "-m", "pip"]
    if subprocess.run([*command, "--version"], capture_output=True, check=False).returncode == 0:
        return command
    for folder in (*(Path(entry, "ensurepip/_bundled") for entry in sys.path), Path("/usr/share/python-wheels")):
        for wheel in folder.glob("pip-*.whl"):
            return [sys.executable, str(wheel / "pip")]
    sys.exit("Cannot set up: install pip for python3, or put micromamba, mamba or conda on PATH.")


def load_installer(cache: Path) -> None:
    folder = cache / "-".join(["installer", sys.implementation.cache_tag, *REQUIREMENTS]).replace("==", "-")
    if not (folder / ".ready").exists():
        options = ["--quiet", "--upgrade", "--only-binary", ":all:", "--target", str(folder)]
        subprocess.run([*pip_command(), "install", *options, *REQUIREMENTS], check=True)
        (folder / ".ready").touch()
    sys.path.insert(0, str(folder))


async def create(file: Path, prefix: Path, cache: Path) -> None:
    import rattler
    import yaml

    wanted = yaml.safe_load(file.read_text())
    records = await rattler.solve(
        wanted["channels"],
        wanted["dependencies"],
        gateway=rattler.Gateway(cache_dir=cache / "rattler/repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=cache / "rattler/packages", execute_link_scripts=True, show_progress=False
    )


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    file, prefix, cache = map(Path, sys.argv[1:])
    load_installer(cache)
    asyncio.run(create(file, prefix, cache))


if __name__ == "__main__":
    main()
