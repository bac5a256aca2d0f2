// Loads a file into a table, and queries it: load_and_query WAREHOUSE examples/events.jsonl
#include <calve/calve.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: load_and_query WAREHOUSE FILE\n";
    return 2;
  }
  try {
    calve::api::ConnectOptions options;
    options.warehouse = argv[1];
    const calve::api::Catalog catalog(options);

    // A second run finds nothing new, and loads nothing.
    const calve::api::IngestResult loaded = catalog.Ingest({argv[2]}, "demo.events", {{"partition-by", "day(ts)"}});
    std::cout << "loaded " << loaded.records << " records\n";

    const calve::api::Table table = catalog.OpenTable("demo.events");
    std::cout << "the table has " << table.Scan().Count() << " rows\n";
    std::cout << catalog.Sql("SELECT country, count(*) AS n FROM demo.events GROUP BY ALL ORDER BY ALL").Json();
  } catch (const calve::Error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return error.kind() == calve::ErrorKind::kUsage ? 2 : 1;
  }
}
