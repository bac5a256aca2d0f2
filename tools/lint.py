"""Formats and checks the code. Every warning is an error."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from support.installs import install_package
from tools.layers import layer_violations
from tools.tidy import tidy
from tools.type_names import name_clashes

ROOT = Path(__file__).resolve().parents[1]
SCRIPTS = {ROOT / "dev", ROOT / ".ci/run"}


def project_files(paths: Sequence[Path]) -> list[Path]:
    """The files under the paths that git does not ignore."""
    command = ["git", "-C", str(ROOT), "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    names = subprocess.check_output([*command, *(path.resolve() for path in paths)], text=True).split("\0")
    return sorted({ROOT / name for name in names if (ROOT / name).is_file()})


def run(command: str, files: Sequence[Path]) -> bool:
    names = [file.relative_to(ROOT) for file in files]
    return subprocess.run([*command.split(), *names], cwd=ROOT, check=False).returncode == 0


def report(violations: Sequence[str]) -> bool:
    for violation in violations:
        print(violation)
    return not violations


def biome(files: Sequence[Path], fix: bool) -> bool:
    """Lints and format of the web page's scripts and styles."""
    program = install_package(ROOT / "tools/biome/package.json") / "biome"
    flags = ["--error-on-warnings", f"--config-path={ROOT / 'biome.json'}", *(["--write"] if fix else [])]
    return subprocess.run([program, "check", *flags, *files], cwd=ROOT, check=False).returncode == 0


def lint(files: Sequence[Path], fix: bool) -> list[str]:
    """Runs every check that has files to look at, and returns the names of those that failed."""
    cpp = [file for file in files if file.suffix in (".h", ".cc")]
    java = [file for file in files if file.suffix == ".java"]
    python = [file for file in files if file.suffix in (".py", ".pyi")]
    typed = [file for file in python if not file.is_relative_to(ROOT / "tests")]
    shell = [file for file in files if file.suffix == ".sh" or file in SCRIPTS]
    web = [file for file in files if file.suffix in (".js", ".css", ".html")]
    checks: list[tuple[str, Sequence[Path], Callable[[], bool]]] = [
        ("layers", cpp, lambda: report(layer_violations(ROOT))),
        ("type names", cpp, lambda: report(name_clashes(ROOT))),
        ("shellcheck", shell, lambda: run("shellcheck --external-sources", shell)),
        ("ruff format", python, lambda: run("ruff format --quiet" + ("" if fix else " --diff"), python)),
        ("ruff check", python, lambda: run("ruff check --quiet" + (" --fix" if fix else ""), python)),
        ("mypy", typed, lambda: run("mypy --no-error-summary", typed)),
        ("biome", web, lambda: biome(web, fix)),
        ("clang-tidy", cpp, lambda: tidy(ROOT, set(cpp), fix)),
        ("clang-format", cpp + java, lambda: run("clang-format " + ("-i" if fix else "-n --Werror"), cpp + java)),
    ]
    failed = []
    for name, subjects, check in checks:
        if subjects:
            print(f"== {name}", flush=True)
            if not check():
                failed.append(name)
    return failed


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--fix", action="store_true", help="apply the fixes that the tools offer")
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="only these files and folders")
    args = parser.parse_args()
    for path in args.paths:
        if not path.exists() or not path.resolve().is_relative_to(ROOT):
            parser.error(f"{path} is not a file or folder of the project")
    os.environ["MYPY_CACHE_DIR"] = f"{os.environ['CALVE_CACHE']}/mypy"
    failed = lint(project_files(args.paths), args.fix)
    print(f"Lint failed: {', '.join(failed)}" if failed else "Lint passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
