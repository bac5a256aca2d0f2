"""The interactive shell, through a terminal."""

import signal

import pexpect
import pytest

from support.calve import BINARY, HANG_SECONDS

pytestmark = pytest.mark.filterwarnings("ignore:.*forkpty:DeprecationWarning")  # The child only calls exec.

PROMPT = r"default\.\w+\*?> "
UP = "\x1b[A"


class Terminal:
    def __init__(self, calve, **env):
        self.child = pexpect.spawn(
            str(BINARY),
            ["sql", "--output", "json"],
            cwd=calve.folder,
            env={**calve.env, "TERM": "dumb", **env},
            encoding="utf-8",
            timeout=HANG_SECONDS,
            dimensions=(24, 500),
        )
        self.child.delaybeforesend = None
        self.prompt()

    def prompt(self, pattern=PROMPT):
        """What was shown before the next prompt, once the editor has the terminal."""
        self.child.expect(r"\n\r?" + pattern)  # A line that is drawn again repeats its prompt after a bare CR.
        shown = self.child.before
        assert self.child.waitnoecho()
        return shown

    def enter(self, keys, pattern=PROMPT):
        self.child.send(keys + "\r")
        return self.prompt(pattern)

    def complete(self, keys, shown):
        self.child.send(keys + "\t")
        self.child.expect_exact(shown)

    def status(self):
        self.child.expect(pexpect.EOF)
        return self.child.wait()


@pytest.fixture
def terminal(calve):
    opened = []
    yield lambda **env: opened.append(Terminal(calve, **env)) or opened[-1]
    for each in opened:
        each.child.close(force=True)


def test_statements_span_lines_and_errors_do_not_end_the_shell(terminal):
    shell = terminal(LANG="C")
    shell.enter("SELECT 'é;", "  -> ")
    shell.enter("日本' AS s", "  -> ")
    assert '{"s":"é;\\n日本"}' in shell.enter(";")
    assert "line 1, column 8" in shell.enter("SELECT nope;")
    assert '{"s":"ab"}' in shell.enter("SELECT 'aé\x7fb' AS s;")
    shell.enter("CREATE DATABASE db; USE db; BEGIN;", r"default\.db\*> ")
    shell.child.sendeof()
    assert shell.status() == 0
    assert "rolled back" in shell.child.before


def test_ctrl_c_cancels_the_line_or_the_statement(terminal):
    shell = terminal()
    shell.enter("SELECT 'never", "  -> ")
    shell.child.send("ended")
    shell.child.expect("ended")
    shell.child.sendintr()
    shell.prompt()
    shell.child.send("SELECT 1 AS a; SELECT count(*) FROM range(1000000000000000); SELECT 1 + 1 AS b;\r")
    shell.child.expect_exact('{"a":1}')
    shell.child.sendintr()
    assert '{"b":2}' not in shell.prompt()
    assert '{"c":3}' in shell.enter("SELECT 3 AS c;")
    shell.child.kill(signal.SIGTERM)
    assert shell.status() == 128 + signal.SIGTERM


def test_history_outlives_the_shell_without_its_secrets(calve, terminal):
    shell = terminal()
    shell.enter("CREATE CATALOG c WITH ('type'='calve', 'warehouse'='w', 'jdbc.password'='hunter2');")
    shell.enter("SELECT 'é' ||", "  -> ")
    shell.enter("'x' AS s;")
    assert '{"s":"éx"}' in shell.enter(UP)
    shell.child.send("quit\r")
    assert shell.status() == 0
    history = calve.home / ".local/state/calve/sql_history"
    assert "jdbc.password" in history.read_text()
    assert "hunter2" not in history.read_text()
    assert history.stat().st_mode & 0o077 == 0
    assert '{"s":"éx"}' in terminal().enter(UP)


def test_tab_completes_keywords_catalogs_tables_and_columns(calve, terminal):
    calve.run(
        "sql",
        "-c",
        "CREATE TABLE sales.orders AS SELECT 5 AS amount, 6 AS `größe eins`; CREATE TABLE sales.owners (n INT)",
    )
    shell = terminal()
    for keys, shown in (("FROM sal", "sales"), (".or", "orders"), (" sele", "select"), (" amo", "amount")):
        shell.complete(keys, shown)
    assert '{"amount":5}' in shell.enter(";")
    shell.complete("SELECT count(*) AS n FROM def", "default")
    shell.enter(".sales.orders o", "  -> ")
    shell.complete("WHERE o.grö", "`größe eins`")
    assert '{"n":1}' in shell.enter(" = 6;")
    shell.complete("DESCRIBE sales.o", "orders  owners")


def test_pasted_tabs_stay_tabs(terminal):
    assert '{"s":"a\\tb"}' in terminal().enter("\tSELECT\t'a\tb'\tAS\ts;")
