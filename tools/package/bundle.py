"""Gathers what binaries of Calve need from the build environment, in a form that runs on any Linux with glibc.

The bundle has the environment's layout: lib/ with its plug-ins, and share/zoneinfo. A binary goes in lib/ or bin/.
Calve finds the rest from its own place (src/base/bundled_plugins.cc, src/data/orc/orc_library.cc), and takes its
certificate authorities from the machine.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from tools.package.elf import Elf

GLIBC = {"ld-linux-x86-64", "libc", "libdl", "libm", "libpthread", "libresolv", "librt", "libutil"}
LIBRARY_FOLDERS = ["lib", "lib/mariadb"]
MYSQL_LOGINS = ["caching_sha2_password", "client_ed25519", "mysql_clear_password", "parsec", "sha256_password"]
PLUGINS = [*(f"lib/mariadb/plugin/{name}.so" for name in MYSQL_LOGINS), "lib/sasl2/libgssapiv2.so"]


class Bundle:
    def __init__(self, binaries: Sequence[Path], environment: Path) -> None:
        self._own = {binary.name for binary in binaries}
        self._environment = environment
        self.libraries: dict[str, Path] = {}  # By soname.
        for root in [*binaries, *(environment / name for name in PLUGINS)]:
            self._add_needs_of(root)
        # A host that has loaded another libstdc++ or libarrow must not be taken to have ours.
        self._private = {name: "clv" + name[3:] for name in self.libraries}

    def files(self) -> Iterator[tuple[str, bytes]]:
        """All but the binaries, by their paths in the bundle."""
        for name, path in sorted(self.libraries.items()):
            yield f"lib/{self._private[name]}", self.relocated(path, "$ORIGIN")
        for name in PLUGINS:
            yield name, self.relocated(self._environment / name, None)
        for path in sorted((self._environment / "share/zoneinfo").rglob("*")):
            if path.is_file():
                yield str(path.relative_to(self._environment)), path.read_bytes()
        yield "THIRD-PARTY.txt", self._notices().encode()

    def _add_needs_of(self, file: Path) -> None:
        for name in Elf(file.read_bytes()).needed():
            if name in self.libraries or name in self._own or name.split(".so")[0] in GLIBC:
                continue
            found = [path for folder in LIBRARY_FOLDERS if (path := self._environment / folder / name).exists()]
            if not found:
                raise FileNotFoundError(f"{file} needs {name}, which is not in {self._environment}")
            self.libraries[name] = found[0].resolve()
            self._add_needs_of(found[0])

    def relocated(self, file: Path, search_path: str | None) -> bytes:
        """A binary that uses the bundle's libraries, from `search_path` if that is given."""
        elf = Elf(file.read_bytes())
        elf.rename_libraries(self._private)
        elf.weaken_unique_symbols()
        if search_path:
            elf.set_search_path(search_path)
        # Libraries look for settings and plug-ins where they were installed. Elsewhere, anyone might own that path.
        prefix = bytes(self._environment)
        return bytes(elf.content.replace(prefix, b"/dev/null".ljust(len(prefix), b"/")))

    def _notices(self) -> str:
        used = {str(path.relative_to(self._environment.resolve())) for path in self.libraries.values()}
        notices = []
        for record in sorted(self._environment.glob("conda-meta/*.json")):
            package = json.loads(record.read_text())
            if used.isdisjoint(package["files"]):
                continue
            notices.append(f"==== {package['name']} {package['version']}: {package.get('license')}")
            texts = Path(package.get("extracted_package_dir", "/dev/null"), "info/licenses").rglob("*")
            notices += [text.read_text(errors="replace") for text in sorted(texts) if text.is_file()]
        return "\n\n".join(notices)
