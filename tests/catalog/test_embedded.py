"""The catalog.db of a warehouse."""

import sqlite3
from contextlib import closing

# As the first release makes it, for one table.
FIRST_RELEASE = """
CREATE TABLE iceberg_tables (
  catalog_name VARCHAR(255) NOT NULL,
  table_namespace VARCHAR(255) NOT NULL,
  table_name VARCHAR(255) NOT NULL,
  metadata_location VARCHAR(1000),
  previous_metadata_location VARCHAR(1000),
  iceberg_type VARCHAR(5),
  PRIMARY KEY (catalog_name, table_namespace, table_name));
CREATE TABLE iceberg_namespace_properties (
  catalog_name VARCHAR(255) NOT NULL,
  namespace VARCHAR(255) NOT NULL,
  property_key VARCHAR(255),
  property_value VARCHAR(1000),
  PRIMARY KEY (catalog_name, namespace, property_key));
INSERT INTO iceberg_namespace_properties VALUES ('default', 'db', 'exists', 'true');
INSERT INTO iceberg_tables VALUES ('default', 'db', 't', '{file}', NULL, 'TABLE');
"""


def test_that_of_the_first_release_takes_commits_and_views_as_it_is(calve, sqlite_lake, connect):
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), "db.t")
    file = connect(sqlite_lake.properties).load_table("db.t")["file"]
    (calve.warehouse / "catalog.db").unlink()
    with closing(sqlite3.connect(calve.warehouse / "catalog.db")) as database:
        database.executescript(FIRST_RELEASE.format(file=file))
        schema = database.execute("SELECT * FROM sqlite_master").fetchall()
        calve.run("ingest", calve.write("in.jsonl", [{"id": 2}], append=True), "db.t")
        catalog = connect(sqlite_lake.properties)
        catalog.put_view("db.v", sql="SELECT 1")
        assert (catalog.list_tables("db"), catalog.list_views("db")) == (["t"], ["v"])
        assert sorted(row["id"] for row in calve.rows("db.t")) == [1, 2]
        assert database.execute("SELECT * FROM sqlite_master").fetchall() == schema
