"""View metadata, exchanged with Iceberg Java's ViewMetadataParser."""

import gzip
import json

import pytest

from support.driver import DriverError


def version(timestamp, sql, columns=("id",), dialects=("spark",)):
    return {
        "timestamp": timestamp,
        "columns": ", ".join(f"{name} BIGINT" for name in columns),
        "queries": [[dialect, sql] for dialect in dialects],
    }


def for_java(given):
    names = [column.split()[0] for column in given["columns"].split(",")]
    fields = [{"id": i, "name": name, "required": False, "type": "long"} for i, name in enumerate(names, 1)]
    queries = [{"type": "sql", "dialect": dialect, "sql": sql} for dialect, sql in given["queries"]]
    rest = {"summary": {}, "default-namespace": ["db"], "representations": queries}
    return {
        "schema": {"type": "struct", "fields": fields},
        "version": {"version-id": 1, "schema-id": 0, "timestamp-ms": given["timestamp"], **rest},
    }


def content(path):
    view = json.loads(gzip.decompress(path.read_bytes()) if ".gz." in path.name else path.read_bytes())
    return view | {"versions": sorted(view["versions"], key=lambda version: version["version-id"])}


@pytest.fixture
def view(calve, driver):
    path = calve.folder / "first.metadata.json"
    first = version(1, 'SELECT "é"\n', dialects=("spark", "trino"))
    driver.rewrite_view("", create=True, to=str(path), versions=[first], properties={"comment": "c"})
    return path


@pytest.mark.parametrize("suffix", [".metadata.json", ".gz.metadata.json"])
@pytest.mark.parametrize("kept", [{}, {"version.history.num-entries": "2"}])
def test_both_add_versions_alike_and_read_each_other(calve, driver, jvm, view, suffix, kept):
    base, ours, theirs, copy = (calve.folder / f"{name}{suffix}" for name in ("base", "ours", "theirs", "copy"))
    driver.rewrite_view(str(view), to=str(base), properties={"replace.drop-dialect.allowed": "true", **kept})
    versions = [version(i, f"SELECT {i}", ("id", "n")[: 1 + i % 2]) for i in range(2, 14)]
    versions.append(versions[-1] | {"timestamp": 99})
    driver.rewrite_view(str(base), to=str(ours), versions=versions)
    jvm.call("rewrite_view", to=str(theirs), versions=list(map(for_java, versions)), **{"from": str(base)})
    assert content(ours) == content(theirs)
    assert len(content(ours)["versions"]) == (2 if kept else 10)

    driver.rewrite_view(str(theirs), to=str(copy))
    assert content(copy) == content(ours)
    jvm.call("rewrite_view", to=str(copy), versions=[], **{"from": str(ours)})
    assert content(copy) == content(ours)


def test_an_earlier_version_comes_back_and_unknown_forms_are_kept(driver, view):
    edited = content(view)
    edited["versions"][0]["representations"].append({"type": "substrait", "plan": [1, {"a": None}]})
    edited["versions"][0] |= {"default-catalog": "prod", "summary": {"engine-name": "x"}}
    view.write_text(json.dumps(edited))
    added = [version(time, sql, dialects=("spark", "trino")) for time, sql in ((2, "a"), (3, "b"), (4, "a"))]
    driver.rewrite_view(str(view), to=str(view), versions=added)
    after = content(view)
    assert after["versions"][0] == edited["versions"][0]
    assert [(entry["timestamp-ms"], entry["version-id"]) for entry in after["version-log"]] == [
        (1, 1),
        (2, 2),
        (3, 3),
        (4, 2),
    ]


@pytest.mark.parametrize(
    ("edit", "dialects", "message"),
    [
        ({"format-version": 2}, (), "first.metadata.json: it has view format version 2"),
        ({"current-version-id": 5}, (), "no version 5"),
        ({"schemas": []}, (), "no schema 0"),
        ({"view-uuid": None}, (), "view-uuid"),
        ({}, ("spark",), "lose its query in the dialect .trino"),
        ({}, ("spark", "trino", "Spark"), "two queries in the dialect"),
        ({"properties": {"version.history.num-entries": "0"}}, ("spark", "trino"), "must be at least 1"),
    ],
)
def test_refusals(driver, view, edit, dialects, message):
    view.write_text(json.dumps(content(view) | edit))
    with pytest.raises(DriverError, match=f"invalid: .*{message}"):
        driver.rewrite_view(str(view), to=str(view), versions=[version(2, "SELECT 2", dialects=dialects)])
