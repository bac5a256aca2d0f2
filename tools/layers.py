"""The layer check: a folder of src includes only itself and the layers listed before it in CMakeLists.txt."""

import re
from pathlib import Path

from tools.includes import included_files


def layer_violations(root: Path) -> list[str]:
    layers = re.findall(r"^calve_layer\((\w+)", (root / "CMakeLists.txt").read_text(), re.MULTILINE)
    source = root.resolve() / "src"
    violations = []
    for file in sorted(path for path in source.rglob("*") if path.suffix in (".h", ".cc")):
        name = file.relative_to(source)
        layer = name.parts[0]
        if layer not in layers:
            violations.append(f"src/{name}: not in any layer of CMakeLists.txt")
            continue
        allowed = layers[: layers.index(layer) + 1]
        for line, target in included_files(file, [source]):
            if not any(target.is_relative_to(source / lower) for lower in allowed):
                shown = target.relative_to(source.parent)
                violations.append(f"src/{name}:{line}: {layer} may not include {shown}")
    return violations
