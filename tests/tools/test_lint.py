"""The project's own checks can fail."""

import pytest

from tools.layers import layer_violations
from tools.tidy import fingerprint, read_units
from tools.type_names import name_clashes


@pytest.fixture
def project(tmp_path):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path

    write(
        {
            "CMakeLists.txt": "calve_layer(base fmt)\ncalve_layer(table calve_base)\n",
            ".clang-tidy": "",
            "tools/tidy.py": "",
            "src/base/text.h": "#include <string>\n",
            "src/table/table.h": '#include "base/text.h"\n',
            "src/table/scan/scan.cc": '#include "table/table.h"\n',
        }
    )
    return write


def test_a_layer_may_include_itself_and_lower_ones(project):
    assert layer_violations(project({})) == []


@pytest.mark.parametrize("target", ['"table/table.h"', "<table/table.h>", '"../table/table.h"'])
def test_including_a_higher_layer_is_found(project, target):
    root = project({"src/base/text.cc": f'#include "base/text.h"\n#include {target}\n'})
    assert layer_violations(root) == ["src/base/text.cc:2: base may not include src/table/table.h"]


def test_two_types_of_one_name_are_found(project):
    def inside(space, text):
        return f"namespace {space}{{\n{text}\n}}  // namespace\n"

    files = {
        "src/base/a.h": inside("calve ", "class Later;\nstruct Twin {\n};"),
        "src/base/b.cc": inside("calve ", inside("", "struct Twin {};") + "class Later {};"),
        "src/base/c.h": inside("calve::api ", "struct Twin {};"),
        "src/table/d.h": inside("calve ", "class Twin final : public Error {\n};"),
    }
    assert name_clashes(project(files)) == ["calve::Twin is defined at src/base/a.h:3 and src/table/d.h:2"]


def test_a_folder_that_is_no_layer_is_found(project):
    assert layer_violations(project({"src/util/a.h": ""})) == ["src/util/a.h: not in any layer of CMakeLists.txt"]


@pytest.mark.parametrize(
    ("edited", "rechecked"),
    [("src/table/scan/scan.cc", True), ("src/base/text.h", True), (".clang-tidy", True), ("src/base/other.h", False)],
)
def test_clang_tidy_runs_again_when_anything_it_read_changes(project, tmp_path, edited, rechecked):
    root = project(
        {
            "build/unity.cxx": f'#include "{tmp_path}/src/table/scan/scan.cc"\n',
            "build/compile_commands.json": f'[{{"file": "{tmp_path}/build/unity.cxx", "command": "c++"}}]',
        }
    )
    [unit] = read_units(root, root / "build")
    before = fingerprint(unit, root)
    project({edited: "// edited\n"})
    assert (fingerprint(unit, root) != before) == rechecked
