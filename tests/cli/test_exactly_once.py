"""Every row lands once, whatever happens to the process."""

import random
import resource
import signal
import subprocess
import time

import pytest

from support.calve import BINARY, HANG_SECONDS
from support.waiting import rows_so_far, wait_for_rows, wait_until


def records(start, stop, **extra):
    return [{"id": i, "text": f"row {i}", **extra} for i in range(start, stop)]


def ids(calve, table="db.t"):
    return sorted(calve.pyiceberg(table).scan(selected_fields=("id",)).to_arrow()["id"].to_pylist())


@pytest.mark.parametrize("racers", [1, 2])
def test_fifty_kills_lose_and_double_nothing(calve, racers):
    """New input keeps coming, so that every kill finds work to interrupt."""
    chance = random.Random(racers)
    command = (
        "ingest",
        "in",
        "db.t",
        "--checkpoint-rows",
        700,
        "--chunk-size",
        "8KiB",
        "--partition-by",
        "bucket(2, id)",
    )
    total = kills = kills_between_commits = 0
    while kills < 50:
        before = rows_so_far(calve, "db.t")
        while total < before + 6000:
            # Now and then a new column.
            extra = {f"c{total // 20000}": 1}
            calve.write(f"in/{chance.randrange(12)}.jsonl", records(total, total + 500, **extra), append=True)
            total += 500
        processes = [calve.start(*command) for _ in range(racers)]
        for process in processes:
            process.stderr.readline()
        # By progress and not by the clock alone, so that a slow machine is killed at the same stages.
        if chance.random() < 0.7:
            newest = max(calve.warehouse.glob("db/t/metadata/*.json"), default=None)
            wait_until(
                lambda newest=newest, processes=processes: (
                    max(calve.warehouse.glob("db/t/metadata/*.json"), default=None) != newest
                    or all(process.poll() is not None for process in processes)
                )
            )
        for process in processes:
            time.sleep(chance.uniform(0, 0.02))
            process.kill()
        outcomes = [(process.wait(), process.communicate()[1]) for process in processes]
        for status, errors in outcomes:
            assert status in (0, -signal.SIGKILL) or (racers > 1 and "another process is loading" in errors), errors
        if any(status == -signal.SIGKILL for status, _ in outcomes):
            kills += 1
            kills_between_commits += before < rows_so_far(calve, "db.t") < total
    calve.run(*command)
    assert kills_between_commits >= 10
    assert ids(calve) == list(range(total))


def test_of_two_racers_one_finishes_and_the_other_leaves_no_files(calve):
    calve.write("in.jsonl", records(0, 20000))
    processes = [calve.start("ingest", "in.jsonl", "db.t", "--checkpoint-rows", 200) for _ in range(2)]
    outcomes = sorted((process.wait(), process.stderr.read()) for process in processes)
    assert outcomes[0][0] == 0
    assert outcomes[1][0] == 0 or "another process is loading" in outcomes[1][1]
    assert ids(calve) == list(range(20000))
    files = calve.pyiceberg("db.t").inspect.all_data_files()["file_path"].to_pylist()
    named = {path.removeprefix("file://") for path in files}
    assert {str(path) for path in calve.warehouse.rglob("*.parquet")} == named


@pytest.mark.parametrize("table_exists", [False, True])
def test_four_processes_each_add_a_column(calve, table_exists):
    if table_exists:
        calve.run("ingest", "-", "db.t", "--schema", "id BIGINT, text STRING")
    values = {"a": lambda i: i * 2, "b": lambda i: f"b{i}", "c": lambda i: i + 0.5, "d": lambda i: {"deep": [i]}}
    expected = []
    for n, (name, value) in enumerate(values.items()):
        rows = [{**row, name: value(row["id"])} for row in records(n * 3000, (n + 1) * 3000)]
        calve.write(f"{name}.jsonl", rows)
        expected += [dict.fromkeys(values) | row for row in rows]
    processes = [calve.start("ingest", f"{name}.jsonl", "db.t", "--checkpoint-rows", 500) for name in values]
    for process in processes:
        assert process.wait() == 0, process.stderr.read()
    assert sorted(calve.pyiceberg("db.t").scan().to_arrow().to_pylist(), key=lambda row: row["id"]) == expected
    assert sorted(calve.rows("db.t"), key=lambda row: row["id"]) == expected


def test_standard_input_survives_another_writer_taking_its_field_id(calve):
    calve.run("ingest", "-", "db.t", stdin='{"id": 0}\n')
    process = calve.start("ingest", "-", "db.t", "--checkpoint-interval", "1h", stdin=subprocess.PIPE)
    process.stdin.write('{"id": 1, "mine": "x"}\n')
    process.stdin.flush()
    while not process.stderr.readline().startswith("Stream:"):
        pass
    calve.run("ingest", "-", "db.t", stdin='{"id": 2, "theirs": 5}\n')
    process.stdin.close()
    assert process.wait() == 0
    assert calve.rows("db.t")[1:] == [{"id": 2, "theirs": 5, "mine": None}, {"id": 1, "theirs": None, "mine": "x"}]


def test_checkpoints_hold_exactly_the_records_asked_for(calve):
    calve.write("in/a.jsonl", records(0, 1234))
    calve.write("in/b.jsonl", records(1234, 2500))
    calve.run("ingest", "in", "db.t", "--checkpoint-rows", 1000, "--chunk-size", 4096, "--threads", 4)
    history = calve.json("history", "db.t")
    assert [row["added_records"] for row in history] == [1000, 1000, 500]
    first = calve.pyiceberg("db.t").scan(snapshot_id=history[0]["snapshot_id"]).to_arrow()["id"].to_pylist()
    assert sorted(first) == list(range(1000))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_commits_what_has_been_read(calve, number):
    process = calve.start("ingest", "-", "db.t", "--checkpoint-interval", "1h", stdin=subprocess.PIPE)
    # Far more than a pipe holds: the write returns only when the first lines have been read.
    process.stdin.write('{"id": 1}\n' * 1000 + "\n" * (4 << 20) + '{"id": ')
    process.stdin.flush()
    process.send_signal(number)
    assert process.wait() == 128 + number
    assert calve.count("db.t") == 1000


def test_follow_takes_new_lines_and_files_and_waits_for_a_half_written_line(calve):
    process = calve.start("ingest", "in/*.jsonl", "db.t", "--follow", "--checkpoint-interval", "50ms")
    calve.write("in/b.jsonl", '{"id": 0}\n{"id": 1')
    wait_for_rows(calve, "db.t", 1)
    calve.write("in/b.jsonl", "0}\n", append=True)
    calve.write("in/a.jsonl", records(2, 4))
    wait_for_rows(calve, "db.t", 4)
    process.terminate()
    assert process.wait() == 0
    assert ids(calve) == [0, 2, 3, 10]


@pytest.mark.parametrize("replace", [False, True])
def test_a_stream_stops_when_its_table_is_dropped_or_replaced(calve, replace):
    calve.write("in.jsonl", records(0, 3))
    process = calve.start("ingest", "in.jsonl", "db.t", "--follow", "--checkpoint-interval", "50ms")
    wait_for_rows(calve, "db.t", 3)
    process.send_signal(signal.SIGSTOP)
    calve.run("drop", "db.t", status=None)
    if replace:
        calve.run("ingest", "-", "db.t", stdin='{"other": 1}\n')
    calve.write("in.jsonl", records(3, 4), append=True)
    process.send_signal(signal.SIGCONT)
    assert process.wait() == 1
    assert ("replaced" if replace else "dropped") in process.stderr.read()


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("room", [0, 2000, 20000])
def test_a_full_disk_leaves_the_table_as_it_was(calve, room):
    """A limit on the size of files stands in for the disk: small limits fail the metadata, large ones the data."""
    calve.run("ingest", calve.write("in.jsonl", records(0, 10)), "db.t")
    before = files_in(calve.warehouse)
    more = 11 if room == 2000 else 50000
    calve.write("in.jsonl", records(10, more), append=True)
    result = subprocess.run(
        [BINARY, "ingest", "in.jsonl", "db.t"],
        cwd=calve.folder,
        env=calve.env,
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert result.returncode == 1
    assert "cannot write" in result.stderr
    assert str(calve.warehouse) in result.stderr
    assert files_in(calve.warehouse) == before
    calve.run("ingest", "in.jsonl", "db.t")
    assert ids(calve) == list(range(more))


@pytest.mark.parametrize("folder", ["db/t/data", "db/t/metadata", "."])
def test_a_read_only_folder_leaves_the_table_as_it_was(calve, folder):
    calve.run("ingest", calve.write("in.jsonl", records(0, 10)), "db.t")
    before = files_in(calve.warehouse)
    calve.write("in.jsonl", records(10, 20), append=True)
    (calve.warehouse / folder).chmod(0o555)
    # Root may write anywhere until it gives that right up.
    as_user = ["setpriv", "--bounding-set=-dac_override"] if calve.warehouse.stat().st_uid == 0 else []
    command = [*as_user, BINARY, "ingest", "in.jsonl", "db.t"]
    result = subprocess.run(command, cwd=calve.folder, env=calve.env, capture_output=True, text=True, check=False)
    (calve.warehouse / folder).chmod(0o755)
    assert result.returncode == 1
    assert str(calve.warehouse) in result.stderr.splitlines()[-1]
    assert files_in(calve.warehouse) == before
    calve.run("ingest", "in.jsonl", "db.t")
    assert ids(calve) == list(range(20))


@pytest.mark.parametrize("source", ["in.jsonl", "-"])
def test_a_signal_does_not_wait_for_a_checkpoint_of_each_row_read_ahead(calve, source):
    with calve.write("in.jsonl", '{"id": 1}\n' * 50_000).open() as file:
        process = calve.start("ingest", source, "db.t", "--checkpoint-rows", 1, stdin=file)
    wait_until(lambda: rows_so_far(calve, "db.t") > 0)
    process.terminate()
    status = process.wait(HANG_SECONDS)
    if source != "-":
        assert status == 128 + signal.SIGTERM
        calve.run("ingest", source, "db.t")
    assert calve.count("db.t") == 50_000


def test_following_goes_on_when_a_replay_finds_fewer_records(calve):
    command = ("ingest", "in", "db.t", "--follow", "--checkpoint-interval", "2s")
    gone = calve.write("in/a.jsonl", [{"id": 0, "x": 1}] * 5)
    process = calve.start(*command)
    assert any(line.startswith("Stream:") for line in process.stderr)
    time.sleep(0.5)
    calve.write("in/b.jsonl", [{"id": 1, "x": 1.5}])
    gone.unlink()
    wait_until(lambda: rows_so_far(calve, "db.t") > 0)
    assert ids(calve).count(1) == 1


def test_two_processes_read_one_file_under_two_names(calve):
    path = calve.write("in/a.jsonl", records(0, 10))
    process = calve.start("ingest", "in", "db.t", "--follow", "--checkpoint-interval", "1h")
    assert any(line.startswith("Stream:") for line in process.stderr)
    time.sleep(0.5)
    path.rename(calve.folder / "moved.jsonl")
    calve.run("ingest", "moved.jsonl", "db.t")
    process.terminate()
    process.wait()
    assert ids(calve) == list(range(10))
