"""The check that no two types of src share a name. The linker would give one of them the other's inline functions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# clang-format starts each of these at the margin, unless it is inside a class or a function.
OPENING = re.compile(r"namespace ?([\w:]*) \{$")
CLOSING = re.compile(r"\}  // namespace")
DEFINITION = re.compile(r"(?:class|struct|union|enum(?: class)?) (?:\[\[.*?\]\] )?([\w:]*\w)(?: final)?(?: \{| : |$)")


def linked_types(text: str) -> Iterator[tuple[int, str]]:
    """The line and full name of each type that is defined outside anonymous namespaces."""
    spaces: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        if opening := OPENING.match(line):
            spaces.append(opening[1])
        elif CLOSING.match(line):
            spaces = spaces[:-1]
        elif (definition := DEFINITION.match(line)) and all(spaces):
            yield number, "::".join([*spaces, definition[1]])


def name_clashes(root: Path) -> list[str]:
    places = defaultdict(list)
    for file in sorted(path for folder in ("src", "include") for path in (root / folder).rglob("*")):
        if file.suffix in (".h", ".cc"):
            for line, name in linked_types(file.read_text()):
                places[name].append(f"{file.relative_to(root)}:{line}")
    return [f"{name} is defined at {' and '.join(found)}" for name, found in places.items() if len(found) > 1]
