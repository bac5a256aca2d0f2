"""Bloom filters and page indexes, both ways with Iceberg Java."""

from support.samples import PRIMITIVES, ingest_sample, sample_rows, sample_schema

FILTERED = [column for column in PRIMITIVES if column.name != "boolean"]
BLOOMS = {f"write.parquet.bloom-filter-enabled.column.{column.name}": "true" for column in FILTERED}


def flags(properties):
    return [f"--property={key}={value}" for key, value in properties.items()]


def skipped(calve, where):
    levels = calve.json("scan", "db.t", "--where", where, "--explain")
    return {level["skipped_by"]: level["skipped"] for level in levels}


def literal(column, value):
    text = str(value).replace("'", "''")
    return f"X'{text}'" if column.name in ("fixed", "binary") else f"'{text}'"


def test_java_finds_every_value_in_our_bloom_filters(calve, java):
    ingest_sample(calve, "db.t", FILTERED, *flags(BLOOMS))
    for column in FILTERED:
        for value in column.values:
            if value not in ("NaN", "Infinity", "-Infinity"):
                assert java.bloom_filter_passes("db.t", (column.name, "eq", value)) == [True], (column.name, value)
    absent = {"long": 5, "double": 0.2, "decimal38": "2.0000000000", "string": "b", "date": "2000-01-01"}
    for name, value in absent.items():
        assert java.bloom_filter_passes("db.t", (name, "eq", value)) == [False], name


def test_we_find_every_value_in_javas_bloom_filters(calve, java):
    # Java writes no bloom filter for a chunk that a dictionary covers.
    java.create_table("db.t", sample_schema(FILTERED), properties=BLOOMS | {"write.parquet.dict-size-bytes": "1"})
    java.append("db.t", sample_rows(FILTERED))
    for column in FILTERED:
        for value in column.values:
            where = f"`{column.name}` = {literal(column, value)}"
            assert calve.count("db.t", "--where", where) == 1, where
    assert skipped(calve, "long = 5 OR string = 'b' OR decimal38 = 2")["bloom filter"] == 1


def test_we_skip_javas_pages(calve, java):
    columns = [column for column in PRIMITIVES if column.name == "string"]
    java.create_table("db.t", sample_schema(columns), properties={"write.parquet.page-row-limit": "100"})
    rows = [{"id": n, "string": f"{n:05}" + "é" * 100} for n in range(2000)]
    java.append("db.t", rows)
    where = "id = 150 OR string LIKE '01999%'"
    assert calve.rows("db.t", "--where", where) == [rows[150], rows[1999]]
    assert skipped(calve, where)["page index"] >= 1600
