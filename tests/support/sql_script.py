"""Runs the scripts under tests/sql/scripts.

A script is blocks with blank lines between them. Lines that start with # at the head of a block are comments.
A block is SQL, or a command:

    .connection NAME    later SQL goes to this process, started at its first use
    .restart [FLAGS]    ends every process; new ones get these flags
    .file PATH          writes the rest of the block; .append PATH adds it
    .run ARGS           runs `calve ARGS`, with the rest of the block as its input
    .peer TABLE         reads the table with PyIceberg; expect its rows sorted
    .produce TOPIC      sends the rest of the block to Kafka, a message to a line; a new topic has one partition

Everything must succeed, unless the block ends with what to expect:

    ----                these rows in this order, with ` | ` between cells and NULL for null
    ---- sorted         these rows in any order
    ---- header         the names of the columns, then the rows
    ---- error          the last statement, and no other, fails with each of these lines in its message
    ---- remark         standard error has each of these lines
    ---- contains       standard output has each of these lines
    ---- let NAME       the only cell of the result becomes ${NAME}

Rows are in the form of `--output json`, which `.run` needs to be given. An empty string is `(empty)`, and a line break
`\\n`. ${FOLDER} is the working folder, ${KAFKA} a broker's address, and ${UNIQUE} a word for naming topics.
"""

import json
import re
import shlex
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.calve import HANG_SECONDS, Calve
from support.python_peer import PyIceberg
from support.sql import Answer, Connection


@dataclass(frozen=True)
class Block:
    line: int
    text: str
    check: list[str] | None  # The words after the dashes.
    expected: list[str]


def read_blocks(script: str) -> Iterator[Block]:
    for match in re.finditer(r"(?:^.+\n?)+", script, re.MULTILINE):
        lines = match[0].rstrip("\n").split("\n")
        number = script.count("\n", 0, match.start()) + 1
        while lines and lines[0].startswith("#"):
            lines, number = lines[1:], number + 1
        cut = next((i for i, line in enumerate(lines) if line.startswith("----")), len(lines))
        if lines:
            check = lines[cut].split()[1:] if cut < len(lines) else None
            yield Block(number, "\n".join(lines[:cut]), check, lines[cut + 1 :])


def cells(line: str) -> Iterator[tuple[str, str]]:
    """Numbers and nested values keep their spelling, and columns may share a name."""
    decoder, at = json.JSONDecoder(), 0
    while line[at] != "}":
        name, at = decoder.raw_decode(line, at + 1)
        value, end = decoder.raw_decode(line, at + 1)
        if isinstance(value, str):
            yield name, value.replace("\n", "\\n") or "(empty)"
        else:
            yield name, "NULL" if value is None else line[at + 1 : end]
        at = end


def check_answer(block: Block, answer: Answer) -> None:
    kind = (block.check or [""])[0]
    assert len(answer.errors) == (kind == "error"), "\n".join(answer.errors) or "it did not fail"
    texts = {"error": answer.errors, "remark": answer.remarks, "contains": answer.lines}
    if kind in texts:
        assert block.expected, "expect some text"
        for part in block.expected:
            assert part in "\n".join(texts[kind]), "\n".join(texts[kind])
    elif block.check is not None and kind != "let":
        assert kind in ("", "sorted", "header"), f"there is no check {kind}"
        rows = [" | ".join(value for _, value in cells(line)) for line in answer.lines]
        if kind == "header":
            rows.insert(0, " | ".join(name for name, _ in cells(answer.lines[0])))
        got, wanted = (sorted(rows), sorted(block.expected)) if kind == "sorted" else (rows, block.expected)
        assert got == wanted, "the rows are:\n" + "\n".join(rows)


class ScriptRun:
    def __init__(self, calve: Calve, fixture: Callable[[str], Any]) -> None:
        self._calve = calve
        self._fixture = fixture
        self._connections: dict[str, Connection] = {}
        self._current = "main"
        self._flags: list[str] = []
        self._variables = {"FOLDER": str(calve.folder), "UNIQUE": f"u{uuid.uuid4().hex}"}

    def run(self, path: Path) -> None:
        blocks = list(read_blocks(path.read_text()))
        assert any(block.check is not None for block in blocks), f"{path} checks nothing"
        for written in blocks:
            try:
                expected = [self._expand(line) for line in written.expected]
                self._run_block(Block(written.line, self._expand(written.text), written.check, expected))
            except AssertionError as failure:
                raise AssertionError(f"{path}:{written.line}:\n{written.text}\n\n{failure}") from None
        self._restart([])

    def _expand(self, text: str) -> str:
        if "${KAFKA}" in text:
            self._variables["KAFKA"] = self._fixture("kafka").address
        return re.sub(r"\$\{(\w+)\}", lambda name: self._variables[name[1]], text)

    def _run_block(self, block: Block) -> None:
        answer = self._command(block.text) if block.text.startswith(".") else self._connection().ask(block.text)
        check_answer(block, answer)
        if block.check and block.check[0] == "let":
            ((_, self._variables[block.check[1]]),) = (cell for line in answer.lines for cell in cells(line))

    def _connection(self) -> Connection:
        if self._current not in self._connections:
            self._connections[self._current] = Connection(self._calve, *self._flags)
        return self._connections[self._current]

    def _restart(self, flags: list[str]) -> None:
        while self._connections:
            self._connections.popitem()[1].close()
        self._flags = flags

    def _command(self, text: str) -> Answer:
        head, _, body = text.partition("\n")
        match shlex.split(head):
            case [".connection", name]:
                self._current = name
            case [".restart", *flags]:
                self._restart(flags)
            case [".file" | ".append" as verb, path]:
                self._calve.write(path, body + "\n", append=verb == ".append")
                body = ""
            case [".run", *args]:
                done = self._calve.run(*args, stdin=body + "\n", status=None)
                assert done.returncode in (0, 1, 2), done.stderr
                return Answer(done.stdout.splitlines(), [done.stderr], [done.stderr] if done.returncode else [])
            case [".peer", table]:
                rows = PyIceberg(self._calve.catalog).scan(table).rows
                return Answer([json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in rows], [], [])
            case [".produce", topic]:
                self._produce(topic, body.split("\n"))
                body = ""
            case _:
                raise AssertionError(f"there is no command {head}")
        # SQL may follow a command that takes no text.
        return self._connection().ask(body) if body else Answer([], [], [])

    def _produce(self, topic: str, messages: list[str]) -> None:
        kafka = self._fixture("kafka")
        if topic not in kafka.topics():
            kafka.topic(name=topic)
        producer = kafka.producer()
        for message in messages:
            producer.produce(topic, message.encode(), partition=0)
        assert producer.flush(HANG_SECONDS) == 0
