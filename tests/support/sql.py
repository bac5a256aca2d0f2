"""A `calve sql` process that takes one request after another, as a connection to a database does."""

import json
import select
import subprocess
import uuid
from dataclasses import dataclass
from typing import Any

from support.calve import HANG_SECONDS, Calve, Row

# A statement that fails in any state, and whose error ends the answer to a request.
END_KEY = "end.of.request"


class SqlError(Exception):
    pass


@dataclass(frozen=True)
class Answer:
    lines: list[str]  # Standard output, as JSON Lines.
    remarks: list[str]
    errors: list[str]

    @property
    def rows(self) -> list[Row]:
        return [json.loads(line) for line in self.lines]


class Connection:
    def __init__(self, calve: Calve, *flags: object) -> None:
        path = calve.home / f"{uuid.uuid4()}.out"
        with path.open("w") as output:
            arguments = ("sql", "--keep-going", "--output", "json", "--log-format", "json", *flags)
            self.process = calve.start(*arguments, stdin=subprocess.PIPE, stdout=output)
        self._path = path
        self._read = 0
        self._log = b""

    def ask(self, sql: str) -> Answer:
        """Runs every statement, even after one has failed. The text must close its quotes and comments."""
        self.process.stdin.write(f"{sql}\n;SET '{END_KEY}';\n")
        self.process.stdin.flush()
        remarks, errors = [], []
        while END_KEY not in (entry := self._next_entry())["message"]:
            (errors if entry["level"] == "error" else remarks).append(entry["message"])
        with self._path.open("rb") as output:
            output.seek(self._read)
            printed = output.read()
        self._read += len(printed)
        return Answer([line.decode() for line in printed.splitlines()], remarks, errors)

    def __call__(self, sql: str) -> list[Row]:
        answer = self.ask(sql)
        if answer.errors:
            raise SqlError("\n".join(answer.errors))
        return answer.rows

    def value(self, sql: str) -> Any:
        (row,) = self(sql)
        (value,) = row.values()
        return value

    def close(self) -> None:
        """Ends the input, and expects no crash."""
        _, log = self.process.communicate(timeout=HANG_SECONDS)
        assert self.process.returncode in (0, 1, 2), f"calve sql exited {self.process.returncode}:\n{log}"

    def _next_entry(self) -> dict[str, str]:
        while b"\n" not in self._log:
            assert select.select([self.process.stderr], [], [], HANG_SECONDS)[0], "calve sql does not answer"
            more = self.process.stderr.buffer.raw.read(1 << 16)
            assert more, f"calve sql exited {self.process.wait()}: {self._log.decode()}"
            self._log += more
        line, self._log = self._log.split(b"\n", 1)
        assert line.startswith(b"{"), (line + b"\n" + self._log).decode()
        return json.loads(line)
