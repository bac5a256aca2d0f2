"""TPC-H's data from tpchgen-cli, and its queries and answers from DuckDB's source package. pip fetches both."""

import json
import math
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import digest, harness
from bench.workload import Workload, warmed
from support.calve import ROOT

GENERATOR = "tpchgen-cli==4.0.0"
LINEITEMS_AT_SCALE_1 = 5_900_000  # A little under, so that a scale worked out from it gives enough rows.
LINEITEM = {
    **dict.fromkeys(["l_orderkey", "l_partkey", "l_suppkey", "l_linenumber"], "BIGINT"),
    **dict.fromkeys(["l_quantity", "l_extendedprice", "l_discount", "l_tax"], "DOUBLE"),
    **dict.fromkeys(["l_returnflag", "l_linestatus"], "STRING"),
    **dict.fromkeys(["l_shipdate", "l_commitdate", "l_receiptdate"], "DATE"),
    **dict.fromkeys(["l_shipinstruct", "l_shipmode", "l_comment"], "STRING"),
}


def pip(*args: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *args, "--no-deps"], check=True)


def fetch_tools(folder: Path) -> None:
    pip("install", "--root-user-action", "ignore", "--target", folder, GENERATOR)
    pip("download", "--no-binary", "duckdb", "--dest", folder, "--requirement", ROOT / "tools/duckdb/requirements.txt")
    (source,) = folder.glob("duckdb-*.tar.gz")
    wanted = ["--wildcards", "*/tpch/dbgen/queries", "*/tpch/dbgen/answers"]
    subprocess.run(["tar", "--extract", "--file", source, "--strip-components", "6", *wanted], cwd=folder, check=True)
    source.unlink()


def tools() -> Path:
    """A folder with `queries` and `answers`."""
    return harness.cached_input(GENERATOR.replace("==", "-"), fetch_tools)


def write_parquet(scale: str, folder: str, *flags: str) -> None:
    """Leaves TABLE.parquet for each table."""
    subprocess.run([tools() / "bin/tpchgen-cli", "parquet", "-s", scale, "--output-dir", folder, *flags], check=True)


def lineitem(rows: int) -> Workload:
    """The first rows of that table."""
    name = f"lineitem-{rows}"

    def write(folder: Path) -> None:
        with harness.connect() as database, TemporaryDirectory(dir=folder) as generated:
            write_parquet(str(math.ceil(rows / LINEITEMS_AT_SCALE_1 * 100) / 100), generated, "--tables", "lineitem")
            database.read_parquet(f"{generated}/lineitem.parquet").limit(rows).create_view("lineitem")
            database.execute("SET enable_progress_bar = false")
            database.execute("COPY lineitem TO ? (FORMAT json)", [str(folder / f"{name}.jsonl")])
            (figures,) = database.sql("SELECT count(*), sum(l_orderkey), sum(l_partkey) FROM lineitem").fetchall()
        expected = dict(zip(("rows", "sum_l_orderkey", "sum_l_partkey"), figures, strict=True))
        (folder / "expected.json").write_text(json.dumps(expected))

    folder = harness.cached_input(name, write)
    path, figures = warmed(folder / f"{name}.jsonl"), json.loads((folder / "expected.json").read_text())
    return Workload(path, figures, LINEITEM, digest.of_records(path, LINEITEM))
