"""Each script is a test. support/sql_script.py says how to write one."""

from pathlib import Path

import pytest

from support.sql_script import ScriptRun

SCRIPTS = Path(__file__).parent / "scripts"


@pytest.mark.parametrize("script", sorted(str(path.relative_to(SCRIPTS)) for path in SCRIPTS.rglob("*.test")))
def test_script(calve, request, script):
    ScriptRun(calve, request.getfixturevalue).run(SCRIPTS / script)
