"""`ingest --job FILE`."""

import json

import pytest

BASE = "source: in.jsonl\ntable: db.t\n"


@pytest.fixture(autouse=True)
def _source(calve):
    calve.write("in.jsonl", [{"id": i, "part": "a"} for i in range(4)])


def run_job(calve, text, *flags, **options):
    return calve.run("ingest", "--job", calve.write("job.yaml", text).name, *flags, **options)


def test_every_shape_of_flag(calve):
    calve.write("more.jsonl", [{"id": 4}])
    job = """
sources: [in.jsonl, more.jsonl]
table: ${SPACE}.t
warehouse: ${LAKE:-lake}
log-format: json
follow: no
checkpoint_rows: 2
partition-by: [part, "bucket(2, id)"]
property:
  format-version: 3
  note: "${NOTE} costs $5, not $${NOTE}"
"""
    result = run_job(calve, job, env={"SPACE": "db", "NOTE": "a: [${SPACE}\n#"})
    assert "Loaded 5 rows" in json.loads(result.stderr.splitlines()[-1])["message"]
    [facts] = calve.json("describe", "db.t", "--warehouse", "lake")
    assert (facts["format_version"], facts["snapshots"], facts["partitioning"]) == (3, 3, "part, bucket(2, id)")
    assert facts["properties"]["note"] == "a: [${SPACE}\n# costs $5, not ${NOTE}"


def test_switches(calve):
    assert "there is no table" in run_job(calve, BASE + "no-create: true", status=1).stderr
    assert "nothing was written" in run_job(calve, BASE + "dry-run: yes").stderr
    assert calve.json("list") == []


def test_the_flag_called_null(calve):
    calve.write("in.csv", "a,b\n1,none\n2,x\n")
    run_job(calve, "source: in.csv\ntable: db.t\nnull: none")
    assert [row["b"] for row in calve.rows("db.t")] == [None, "x"]


def test_the_command_line_wins(calve):
    job = BASE + "catalog: absent\ncheckpoint-rows: 1\nproperty: {a: file, b: file}"
    flags = ["--checkpoint-rows", 2, "--property", "a=line", "--warehouse", "warehouse"]
    run_job(calve, job, *flags, "in.jsonl", "db.other")
    [facts] = calve.json("describe", "db.other")
    assert (facts["snapshots"], facts["properties"]["a"], facts["properties"]["b"]) == (2, "line", "file")
    assert calve.catalog.list_tables("db") == [("db", "other")]


def test_a_flag_finds_what_it_needs_in_the_file(calve):
    assert "http://127.0.0.2:" in run_job(calve, BASE + "metrics-port: 0", "--metrics-host", "127.0.0.2").stderr


def test_one_word_gives_what_the_file_lacks(calve):
    run_job(calve, "table: db.a", "in.jsonl")
    run_job(calve, "source: in.jsonl", "db.b")
    assert calve.count("db.a") == calve.count("db.b") == 4
    assert "give both" in run_job(calve, BASE, "db.c", status=2).stderr
    assert "has no `table`" in run_job(calve, "source: [in.jsonl, db.c]", status=2).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("folow: true", "line 3: unknown key 'folow'"),
        ("job: other.yaml", "line 3: unknown key 'job'"),
        ("${SECRET}: 1", "line 3: unknown key '${SECRET}'"),
        ("password=hunter2: 1", "line 3: unknown key 'password'"),
        ("table: db.u", "line 3: 'table' is given twice"),
        ("stream: ${ABSENT}", "line 3: the variable ABSENT is not set"),
        ("property:\n  a: b\n  c: ${ABSENT}", "line 5: the variable ABSENT is not set"),
        ("stream: ${hunter2 x", "line 3: write a variable as"),
        ("stream:", "line 3: a value is missing"),
        ("stream: [a, b]", "line 3: stream takes one value"),
        ("stream: {a: b}", "line 3: stream takes no map"),
        ("property: {a: !hunter2 x}", "line 3: a value that starts with ! needs quotes"),
        ("property: hunter2", "line 3: property takes a map"),
        ("property: {a: [b]}", "line 3: expected one value"),
        ("follow: maybe", "line 3: follow takes true or false"),
        ("checkpoint-rows: many", "line 3: --checkpoint-rows takes a whole number"),
        ("checkpoint-rows: ${SECRET}", "line 3: checkpoint-rows cannot take what it gets from the variable SECRET"),
        ("spill-dir: ${SECRET}", "line 3: spill-dir cannot take"),
        ("stream: *hunter2", "line 3: this is not YAML"),
        ("property:\n\ta: b", "Indent with spaces"),
        ("---\nfollow: true", "line 4: a job file holds one YAML document"),
        ("metrics-host: 127.0.0.1", "requires --metrics-port"),
    ],
)
def test_a_fault_is_named_with_its_line_and_shows_no_secret(calve, line, message):
    error = run_job(calve, BASE + line, env={"SECRET": "hunter2"}, status=2).stderr
    assert message in error
    assert "hunter2" not in error
    assert not calve.warehouse.exists()


@pytest.mark.parametrize("text", ["", "hunter2", "- a"])
def test_a_file_that_is_no_map(calve, text):
    assert "job.yaml must hold `key: value` lines" in run_job(calve, text, status=2).stderr


def test_a_file_that_cannot_be_read(calve):
    for name in ("absent.yaml", "."):
        assert f"cannot read the job file {name}" in calve.run("ingest", "--job", name, status=1).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(calve, encoding):
    run_job(calve, BASE.replace("\n", "\r\n").encode(encoding))
    assert calve.count("db.t") == 4
