"""The warning for a column that Spark cannot read."""


def warnings(result):
    return [line for line in result.stderr.splitlines() if "Spark" in line]


def test_warns_once_when_the_column_is_created(calve):
    rows = [{"id": n, "shift": {"starts": "08:00:00"}} for n in range(3)]
    flags = ("db.t", "--schema", "shift ROW<starts TIME>", "--checkpoint-rows", "1")
    [warning] = warnings(calve.run("ingest", calve.write("a.jsonl", rows), *flags))
    assert "column 'shift.starts' of db.t has the type time" in warning
    assert warnings(calve.run("ingest", calve.write("b.jsonl", [{"id": 3, "more": 1}]), *flags)) == []
