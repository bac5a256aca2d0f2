"""The sink's native writer and committer with no cluster: a test plays Flink's part."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from support.calve import HANG_SECONDS
from support.flink import FRUGAL, JVM_OPTIONS, LIBRARY, FlinkError, connector, flink_jars
from support.processes import ask

ROW = "ROW<id BIGINT, v STRING>"
MEMORY = 64 << 20


class SinkJvm:
    def __init__(self, folder: Path) -> None:
        options = [*FRUGAL, *JVM_OPTIONS, "-Xcheck:jni", f"-Dcalve.library={LIBRARY}", f"-Djava.io.tmpdir={folder}"]
        command = ["java", *options, "-cp", ":".join(map(str, [*connector(), *flink_jars()])), "calve.flink.SinkDriver"]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8", cwd=folder
        )

    def call(self, op: str, **arguments):
        line = ask(self._process, {"op": op, **arguments})
        assert line.startswith("{"), f"the JVM hung, died or complained during {op}: {line}"
        reply = json.loads(line)
        if "error" in reply:
            raise FlinkError(reply["error"])
        return reply["result"]

    def close(self) -> None:
        with self._process:
            self._process.kill()


class Part:
    """A writer or a committer of the table db.t."""

    def __init__(self, jvm: SinkJvm, kind: str, **arguments) -> None:
        self._jvm = jvm
        self._handle = jvm.call(kind, **{"memory": MEMORY, **arguments})

    def call(self, op: str, **arguments):
        return self._jvm.call(op, handle=self._handle, **arguments)

    def close(self) -> None:
        self.call("close")


class Writer(Part):
    def __init__(self, jvm: SinkJvm, **arguments) -> None:
        super().__init__(jvm, "writer", **{"type": ROW, **arguments})

    def write(self, rows: Sequence[tuple]) -> str:
        """Each row starts with its kind. Returns the result for the committer, which is empty if there is none."""
        self.call("write", rows=rows)
        return self.call("hand_over")


class Committer(Part):
    def __init__(self, jvm: SinkJvm, **arguments) -> None:
        super().__init__(jvm, "committer", **{"sink": "one", **arguments})

    def add(self, *results: str) -> None:
        for result in filter(None, results):
            self.call("add", result=result)

    def snapshot(self, checkpoint: int, *results: str) -> str:
        self.add(*results)
        return self.call("snapshot", checkpoint=checkpoint)

    def settle(self) -> None:
        assert self.call("await", millis=HANG_SECONDS * 900)

    def complete(self, checkpoint: int) -> None:
        self.call("complete", checkpoint=checkpoint)
        self.settle()

    def end(self, *results: str) -> None:
        self.add(*results)
        self.call("end_input")
        self.settle()
        self.call("finish")
