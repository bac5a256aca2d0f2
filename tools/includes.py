"""Reads the #include lines of C++ files."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def included_files(file: Path, search_path: Sequence[Path]) -> Iterator[tuple[int, Path]]:
    """The line and target of each include that is found beside the file or on the search path."""
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        if match := INCLUDE.match(line):
            candidates = (folder / match[1] for folder in (file.parent, *search_path))
            if target := next((path for path in candidates if path.is_file()), None):
                yield number, target.resolve()


def include_closure(file: Path, search_path: Sequence[Path]) -> set[Path]:
    """The file and all that it includes, at any depth."""
    seen = {file}
    pending = [file]
    while pending:
        found = {target for _, target in included_files(pending.pop(), search_path)} - seen
        seen |= found
        pending += found
    return seen
