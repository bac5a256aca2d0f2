"""Spark with the Iceberg runtime, as a peer. It is installed into the cache folder on first use."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from pyiceberg.schema import Schema

from support.calve import ROOT, Row
from support.installs import cached, copy_jars
from support.json_form import to_json

PYSPARK = "pyspark==4.1.3"
POM = ROOT / "tests/interop/spark/pom.xml"


def install_spark(folder: Path) -> None:
    """Creates `folder`, with pyspark under `python` and the other jars under `jars`."""
    copy_jars(POM, folder)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-cache-dir", "--root-user-action=ignore"]
    subprocess.run([*pip, "--target", folder / "python", PYSPARK], check=True)


class Session:
    """One JVM, on loopback only. `changes` replace settings that suit small tests."""

    def __init__(self, scratch: Path, changes: Mapping[str, str] | None = None) -> None:
        folder = cached("spark", PYSPARK.encode() + POM.read_bytes(), install_spark)
        sys.path.append(str(folder / "python"))
        os.environ.update(
            SPARK_HOME=str(folder / "python/pyspark"), SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost"
        )
        from pyspark.sql import SparkSession

        settings = {
            "spark.master": "local[1]",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.extraClassPath": f"{folder}/jars/*",
            # With a hosts file, Java never asks DNS.
            "spark.driver.extraJavaOptions": "-Djdk.net.hosts.file=/etc/hosts -XX:TieredStopAtLevel=1",
            "spark.local.dir": str(scratch),
            "spark.sql.warehouse.dir": str(scratch / "warehouse"),
            "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.iceberg.vectorization.enabled": "true",
        }
        self.spark = SparkSession.builder.config(map={**settings, **(changes or {})}).getOrCreate()
        self.process = self.spark.sparkContext._gateway.proc

    def close(self) -> None:
        self.spark.stop()
        with self.process:
            self.process.kill()


class Spark:
    """The session on one warehouse."""

    def __init__(self, session: Session, warehouse: Path) -> None:
        warehouse.mkdir(exist_ok=True)
        # The JDBC catalog files its tables under its name, which must be "default". A new session forgets the last one.
        self._spark = session.spark.newSession()
        self._spark.conf.set("spark.sql.catalog.default", "org.apache.iceberg.spark.SparkCatalog")
        catalog = {
            "type": "jdbc",
            "uri": f"jdbc:sqlite:{warehouse}/catalog.db",
            "warehouse": f"file://{warehouse}",
            "cache-enabled": "false",
            "jdbc.schema-version": "V1",  # With views.
        }
        for key, value in catalog.items():
            self._spark.conf.set(f"spark.sql.catalog.default.{key}", value)
        self._spark.conf.set("spark.sql.defaultCatalog", "default")

    def sql(self, query: str) -> list[Row]:
        return self._spark.sql(query).toArrow().to_pylist()

    def collect(self, query: str) -> list:
        """Spark's own rows, for the types that it cannot turn into Arrow."""
        return self._spark.sql(query).collect()

    def rows(self, table: str, schema: Schema) -> list[Row]:
        """In the form of `calve scan --output json`."""
        columns = ", ".join(f"`{field.name}`" for field in schema.fields)
        return [to_json(schema.as_struct(), row) for row in self.sql(f"SELECT {columns} FROM {table}")]

    def is_vectorized(self, query: str) -> bool:
        return "ColumnarToRow" in self.collect(f"EXPLAIN {query}")[0][0]
