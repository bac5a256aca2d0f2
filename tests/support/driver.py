"""Calve's library, through the program in tests/driver."""

import functools
import json
import subprocess

from support.calve import BINARY, Calve
from support.processes import ask


class DriverError(Exception):
    """The library threw. The text starts with the kind of error, as in "conflict: ..."."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(f"{kind}: {message}")
        self.kind = kind


class Driver:
    """Each request is a method that takes the table's name, as in `driver.append("db.t", rows=[{"id": 1}])`.

    With `hold=True` a change is only planned, and `driver.commit(table, held=[...])` commits it later.
    """

    def __init__(self, calve: Calve, program: str = "calve_driver") -> None:
        self.catalog = {
            "type": "sql",
            "uri": f"sqlite:///{calve.warehouse}/catalog.db",
            "warehouse": f"file://{calve.warehouse}",
        }
        self._process = subprocess.Popen(
            [BINARY.with_name(program)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=calve.folder,
            env=calve.env,
            encoding="utf-8",
        )

    def call(self, op: str, table: str, **arguments):
        line = ask(self._process, {"op": op, "catalog": self.catalog, "table": table, **arguments})
        assert line, f"the driver hung or died during {op}"
        reply = json.loads(line)
        if "error" in reply:
            raise DriverError(reply["kind"], reply["error"])
        return reply["result"]

    def __getattr__(self, op: str):
        return functools.partial(self.call, op)

    def close(self) -> None:
        with self._process:
            self._process.kill()
