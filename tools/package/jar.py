"""Builds the Flink connector as one jar, with its native libraries."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from support.installs import run_maven
from tools.package.bundle import Bundle

ROOT = Path(__file__).resolve().parents[2]
NATIVE = "calve/native"  # BundledLibrary.java unpacks what the file `index` there lists.


def libraries_archive(bundle: Bundle, cache: Path) -> Path:
    """Compressing the libraries takes most of the time, so the result is kept."""
    key = hashlib.sha256()
    for file in [
        *(Path(__file__).with_name(name) for name in ("bundle.py", "elf.py")),
        *sorted(bundle.libraries.values()),
    ]:
        key.update(file.read_bytes())
    archive = cache / f"bundle-{key.hexdigest()[:12]}.zip"
    if not archive.exists():
        draft = archive.with_suffix(f".{os.getpid()}")
        with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=3) as out:
            for name, content in bundle.files():
                out.writestr(f"{NATIVE}/{name}", content)
        draft.replace(archive)
    return archive


def build_jar(library: Path, output: Path) -> None:
    cache = Path(os.environ["CALVE_CACHE"])
    bundle = Bundle([library], Path(os.environ["CALVE_ENV"]))
    with tempfile.TemporaryDirectory() as scratch:
        project = shutil.copytree(ROOT / "flink", Path(scratch, "flink"), ignore=shutil.ignore_patterns("target"))
        run_maven(project, cache / "maven", "compile")
        draft = shutil.copy(libraries_archive(bundle, cache), project / "draft.jar")
        with ZipFile(draft, "a", ZIP_DEFLATED, compresslevel=3) as jar:
            jar.writestr(f"{NATIVE}/lib/libcalve_flink.so", bundle.relocated(library, "$ORIGIN"))
            jar.writestr(f"{NATIVE}/index", "\n".join(name.removeprefix(f"{NATIVE}/") for name in jar.namelist()))
            classes = project / "target/classes"
            for file in sorted(classes.rglob("*")):
                jar.write(file, file.relative_to(classes))
        output.parent.mkdir(exist_ok=True)
        shutil.move(draft, output)
