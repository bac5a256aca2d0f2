"""Files, folders, globs and pipes, and the positions that the table keeps for them."""

import os
import pty
import threading

import pytest


def load(calve, *args, status=0):
    return calve.run("ingest", *args, "db.t", status=status)


def values(calve):
    return sorted(row["n"] for row in calve.rows("db.t"))


def numbers(*ns):
    return [{"n": n} for n in ns]


def test_the_same_command_adds_only_what_is_new(calve):
    calve.write("in/m.jsonl", numbers(1, 2))
    assert "starts at the beginning" in load(calve, "in").stderr
    again = load(calve, "in").stderr
    assert "resumes after line 2" in again
    assert "Loaded 0 rows" in again
    assert len(calve.json("history", "db.t")) == 1
    calve.write("in/m.jsonl", numbers(3), append=True)
    os.utime(calve.write("in/deeper/a.jsonl", numbers(4)), (0, 0))
    assert "Loaded 2 rows" in load(calve, "in").stderr
    assert values(calve) == [1, 2, 3, 4]


def test_a_last_line_without_its_newline_loads_once(calve):
    load(calve, calve.write("in.jsonl", '{"n": 1}'))
    calve.write("in.jsonl", '\n{"n": 2}\nnonsense\n', append=True)
    assert "in.jsonl, line 3" in load(calve, "in.jsonl", status=1).stderr
    assert values(calve) == [1, 2]


def test_a_file_reached_by_two_spellings_loads_once(calve):
    path = calve.write("in/a.jsonl", numbers(1))
    (calve.folder / "link").symlink_to("in")
    (calve.folder / "in/loop").symlink_to(calve.folder / "in")
    os.link(path, calve.folder / "in/hard.jsonl")
    load(calve, "in/a.jsonl", "./in/../in/a.jsonl", "link", "i*/**/*.jsonl")
    load(calve, f"file://{path}", path, "in")
    assert values(calve) == [1]


def test_files_with_the_same_contents_both_load(calve):
    load(calve, calve.write("a.jsonl", numbers(1)))
    (calve.folder / "a.jsonl").unlink()
    load(calve, calve.write("b.jsonl", numbers(1)), calve.write("c.jsonl", numbers(1)))
    assert values(calve) == [1, 1, 1]


def test_a_folder_leaves_out_hidden_files_drafts_and_the_warehouse(calve):
    for name in (".hidden.jsonl", "_SUCCESS", "_temporary/a.jsonl", "b.jsonl.tmp", "b.jsonl~"):
        calve.write(name, "not JSON")
    calve.write("a b/数据 [1].jsonl", numbers(1))
    calve.write(os.fsdecode(b"latin\xe9.jsonl"), numbers(2))
    for _ in range(2):
        load(calve, ".")
    load(calve, "a b/数据 [1].jsonl")
    assert values(calve) == [1, 2]


def test_globs(calve):
    for n, name in enumerate(["in/a.jsonl", "in/x/b.jsonl", "in/x/y/c.jsonl", "in/x/d.txt"]):
        calve.write(name, numbers(n))
    load(calve, "in/*/*.jsonl")
    assert values(calve) == [1]
    load(calve, "in/**/[ac].jsonl")
    assert values(calve) == [0, 1, 2]


@pytest.mark.parametrize(("name", "message"), [("no.jsonl", "there is no file"), ("no/*.jsonl", "no file matches")])
def test_a_missing_source_is_an_error_and_creates_nothing(calve, name, message):
    assert message in load(calve, calve.write("in.jsonl", numbers(1)), name, status=1).stderr
    calve.run("scan", "db.t", status=1)


def test_pipes_keep_no_position(calve):
    for _ in range(2):
        calve.run("ingest", "-", calve.write("in.jsonl", numbers(2)), "db.t", stdin='{"n": 1}')
    os.mkfifo(calve.folder / "fifo")
    writer = threading.Thread(target=calve.write, args=("fifo", numbers(3)))
    writer.start()
    load(calve, "fifo")
    writer.join()
    assert values(calve) == [1, 1, 2, 3]


@pytest.mark.parametrize("where", [0, 2500, 4999])
@pytest.mark.parametrize("grows", [False, True])
def test_a_rewritten_file_is_an_error_with_ways_on(calve, where, grows):
    rows = numbers(*range(10000, 15000))
    load(calve, calve.write("in.jsonl", rows))
    rows[where] = {"n": 99999}
    calve.write("in.jsonl", rows + numbers(7) * grows)
    error = load(calve, "in.jsonl", status=1).stderr
    assert "in.jsonl was rewritten" in error
    assert "calve stream reset db.t --file in.jsonl --to earliest" in error
    assert calve.count("db.t") == 5000


@pytest.mark.parametrize(("to", "expected"), [("earliest", [1, 2, 5, 6, 9]), ("latest", [1, 2, 6, 9])])
def test_reset_of_one_file(calve, to, expected):
    load(calve, calve.write("a.jsonl", numbers(1, 2)), calve.write("b.jsonl", numbers(9)))
    load(calve, calve.write("a.jsonl", numbers(5)), status=1)
    calve.run("stream", "reset", "db.t", "--file", "a.jsonl", "--to", to)
    load(calve, calve.write("a.jsonl", numbers(6), append=True), "b.jsonl")
    assert values(calve) == expected


def test_streams_keep_their_own_positions(calve):
    calve.write("in.jsonl", numbers(1, 2))
    for stream in ("one", "two", "one"):
        load(calve, "in.jsonl", "--stream", stream)
    listed = calve.json("stream", "list", "db.t")
    assert [(row["stream"], row["records"], row["files"]) for row in listed] == [("one", 2, 1), ("two", 2, 1)]
    assert calve.json("stream", "list", "db.t", "--files", "--stream", "two")[0]["lines"] == 2
    calve.run("stream", "forget", "db.t", "--stream", "one")
    assert "no stream 'one'" in calve.run("stream", "forget", "db.t", "--stream", "one", status=1).stderr
    load(calve, "in.jsonl", "--stream", "two")
    assert calve.count("db.t") == 4
    calve.run("stream", "reset", "db.t", "--stream", "two", "--to", "earliest")
    load(calve, "in.jsonl", "--stream", "two")
    assert calve.count("db.t") == 6


def test_progress_stays_small_as_files_accumulate(calve):
    for n in range(600):
        calve.write(f"in/{n:04}.jsonl", numbers(n))
    load(calve, "in", "--checkpoint-rows", 7)
    assert max(len(row["summary"]["calve.progress"]) for row in calve.json("history", "db.t")) < 3000
    calve.write("in/0000.jsonl", numbers(600), append=True)
    calve.run("stream", "reset", "db.t", "--file", "in/0001.jsonl", "--to", "earliest")
    load(calve, "in")
    assert values(calve) == sorted([1, *range(601)])


def test_a_lost_or_newer_ledger_stops_the_stream(calve):
    for n in range(10):
        calve.write(f"in/{n}.jsonl", numbers(n))
    load(calve, "in")
    (segment,) = calve.warehouse.glob("db/t/_calve/*/ledger/*")
    segment.write_text(segment.read_text().replace('"version":1', '"version":2'))
    assert "format version 2" in load(calve, "in", status=1).stderr
    segment.unlink()
    assert segment.name in load(calve, "in", status=1).stderr
    assert calve.count("db.t") == 10


def test_positions_in_doubt_stop_the_stream_until_it_is_reset(calve, pyiceberg):
    load(calve, calve.write("in.jsonl", numbers(1)))
    theirs = pyiceberg.append("db.t", numbers(50))
    load(calve, calve.write("in.jsonl", numbers(2), append=True))
    pyiceberg.roll_back("db.t", theirs)
    pyiceberg.expire_snapshots("db.t")
    assert "calve stream reset db.t" in load(calve, "in.jsonl", status=1).stderr
    load(calve, calve.write("other.jsonl", numbers(60)), "--stream", "other")
    load(calve, "in.jsonl", status=1)
    calve.run("stream", "reset", "db.t")
    load(calve, calve.write("in.jsonl", numbers(3), append=True))
    assert values(calve) == [1, 3, 50, 60]


def test_a_terminal_gets_a_progress_bar(calve):
    ours, theirs = pty.openpty()
    process = calve.start("ingest", calve.write("in.jsonl", numbers(1)), "db.t", "--follow", stderr=theirs)
    os.close(theirs)
    shown = b""
    while b"\r1 record  " not in shown:
        shown += os.read(ours, 4096)
    process.terminate()
    while b"Loaded 1 row" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    assert process.wait() == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--schema", "n STRING"], "contradicts the table"),
        (["--schema", "extra INT NOT NULL"], "NOT NULL"),
        (["--schema", "n BIGGINT"], "BIGGINT"),
        (["--partition-by", "bucket(4, n)"], "contradicts the table"),
        (["--partition-by", "nothing"], "contradicts the table"),
        (["--checkpoint-interval", "soon"], "duration"),
        (["--checkpoint-rows", "0"], "whole number"),
        (["--property", "novalue"], "KEY=VALUE"),
        (["--stream", ""], "needs a name"),
        (["--folow"], "unknown flag"),
    ],
)
def test_wrong_usage(calve, flags, message):
    load(calve, calve.write("in.jsonl", numbers(1)))
    calve.write("in.jsonl", numbers(2), append=True)
    assert message in load(calve, "in.jsonl", *flags, status=2).stderr
    assert values(calve) == [1]


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["--no-create"], 1),
        (["--partition-by", "day(n)"], 2),
        (["--partition-by", "missing"], 2),
        (["--property", "format-version=9"], 2),
        (["--property", "write.parquet.compression-codec=magic"], 2),
    ],
)
def test_a_table_that_cannot_be_made_leaves_nothing(calve, flags, status):
    load(calve, calve.write("in.jsonl", numbers(1)), *flags, status=status)
    calve.run("scan", "db.t", status=1)
    assert not list(calve.warehouse.rglob("*.parquet"))
