"""The module as a guest in a process: other libraries, threads, signals and the end."""

import itertools
import subprocess
import sys

import pytest

WORK = """
table = calve.connect().create_table("db.t", "id BIGINT", properties={"write.format.default": "orc"})
table.append(duckdb.sql("SELECT range AS id FROM range(10)"))
scan = table.scan()
assert duckdb.sql("SELECT sum(id) FROM scan").fetchall() == [(45,)]
assert calve.connect().sql("SELECT sum(id)::INT AS n FROM db.t").to_pylist() == [{"n": 45}]
import pyarrow.parquet
pyarrow.parquet.write_table(scan.to_arrow(), "out.parquet")
print(calve.connect().ingest("out.parquet", "db.u").records, os.environ.get("ARROW_DEFAULT_MEMORY_POOL"))
"""


@pytest.mark.parametrize(
    "order", [", ".join(names) for names in itertools.permutations(["calve", "pyarrow", "duckdb"])]
)
def test_any_order_of_imports(script, order):
    assert script(f"import os, {order}\n{WORK}") == "10 None\n"


def test_import_by_a_thread_that_ends(script):
    text = (
        "import threading\nthread = threading.Thread(target=__import__, args=['calve'])\nthread.start()\nthread.join()"
    )
    assert script(f"{text}\nimport os, calve, duckdb\n{WORK}") == "10 None\n"


def test_import_loads_no_other_package(script):
    assert script("import calve, sys; print({'pyarrow', 'pandas', 'polars'} & set(sys.modules))") == "set()\n"


# The signal comes from a thread of Python's, which could not run if the call held the GIL. Each call would never end.
INTERRUPTED = """
import calve, glob, itertools, os, signal, threading, pyarrow as pa
catalog = calve.connect()
table = catalog.create_table("db.t", "id BIGINT")
open("in.jsonl", "w").write('{{"id": 1}}\\n')
batch = pa.record_batch({{"id": range(1000)}})
def endless():
    while True:
        yield batch
        sum(range(100_000))
reader = lambda batches: pa.RecordBatchReader.from_batches(batch.schema, batches)
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    {call}
except KeyboardInterrupt:
    print(catalog.sql("SELECT count(*) AS n FROM db.t").to_pylist(), glob.glob("**/*.parquet", recursive=True) != [])
"""


@pytest.mark.parametrize(
    "call",
    [
        "catalog.sql('SELECT count(*) FROM range(1e15::BIGINT) WHERE hash(range) = 1; INSERT INTO db.t VALUES (1)')",
        "catalog.sql('INSERT INTO db.t SELECT range FROM range(1e15::BIGINT)')",
        "table.append(reader(itertools.repeat(batch)))",
        "table.append(reader(endless()))",
        "table.upsert(reader(endless()), 'id')",
    ],
)
def test_ctrl_c_stops_a_call_and_leaves_nothing(script, call):
    assert script(INTERRUPTED.format(call=call)) == "[{'n': 0}] False\n"


def test_ctrl_c_commits_what_a_load_has_read(script):
    text = INTERRUPTED.format(call="catalog.ingest('in.jsonl', 'db.t', follow=True, checkpoint_interval='1h')")
    assert script(text.replace("Timer(0.5", "Timer(3")) == "[{'n': 1}] True\n"


def test_process_ends_cleanly_with_calls_and_streams_open(script):
    text = """
import calve, threading, time
catalog = calve.connect()
catalog.sql("CREATE DATABASE db; CREATE TABLE db.big AS FROM range(2000000)")
reader = catalog.table("db.big").scan().to_batches()
reader.read_next_batch()
open("in.jsonl", "w").write('{"id": 1}\\n')
threading.Thread(target=catalog.ingest, args=["in.jsonl", "db.t"], kwargs={"follow": True}, daemon=True).start()
threading.Thread(target=catalog.sql, args=["SELECT max(hash(range)) FROM range(1e15::BIGINT)"], daemon=True).start()
time.sleep(0.5)
print("done")
"""
    assert script(text) == "done\n"


def test_type_checker_knows_the_module(site_packages, calve):
    program = calve.write("use.py", 'import calve\nname: str = calve.connect().table("db.t").append([{"id": 1}])\n')
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir=/dev/null", program]
    env = {**calve.env, "PYTHONPATH": str(site_packages)}
    found = subprocess.run(command, env=env, cwd=calve.folder, capture_output=True, text=True, check=False).stdout
    assert 'expression has type "int", variable has type "str"' in found
    assert "Found 1 error" in found


def test_stub_names_what_the_extension_has(module, site_packages):
    declared = {}
    exec(
        (site_packages / "calve/_calve.pyi")
        .read_text()
        .replace('"""\n', '"""\nfrom __future__ import annotations\n', 1),
        declared,
    )

    def public(names):
        return {name for name in names if not name.startswith("_")}

    assert public(dir(module._calve)) == public(declared) - {"annotations", "Callable"}
    for name in public(dir(module._calve)):
        if isinstance(stub := declared[name], type):
            assert public(dir(getattr(module._calve, name))) == public([*vars(stub), *stub.__annotations__])
