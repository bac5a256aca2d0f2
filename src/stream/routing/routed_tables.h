#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "stream/routing/feed.h"
#include "stream/routing/low_water_mark.h"
#include "stream/routing/name_template.h"
#include "stream/stepped_run.h"

namespace calve {

// The tables of a routed stream, each opened at its first record and with an ingest of its own.
class RoutedTables {
 public:
  struct Fault {
    int64_t rank = 0;  // Of the record that its table refuses. All before it may be good.
    Error error;
    bool is_bad_record = false;
  };

  // `options.table` is the template. The mark, options and monitor outlive this.
  RoutedTables(const LowWaterMark& mark, std::shared_ptr<Storage> source_storage, const IngestOptions& options,
               int64_t most_tables, IngestMonitor& monitor);

  // Fails if the table cannot be opened, is one too many, or has lost records that the mark has passed.
  Feed& FeedFor(const std::string& value);

  // Writes the files for all that has been fed, and commits nothing. After a fault, all that is dropped.
  std::optional<Fault> Prepare();

  // Must come between Prepare() and Commit(). Takes back the records of each table that lacks the columns to take any,
  // as dead letters. Such a table does not move, so these may wait for the mark.
  void RejectUnwritable(const std::function<void(const Letter&)>& reject);

  // If it throws, some tables may have committed.
  void Commit();

  TableCounts counts() const;

  void PokeUpkeep();
  void FinishUpkeep();

 private:
  struct Route {
    std::string value;
    std::string name;
    IngestOptions options;
    IngestMonitor* monitor = nullptr;
    int64_t earlier_records = 0;  // Before this process.
    Feed* feed = nullptr;         // The run's source.
    bool is_keyed = false;
    int64_t index_bytes = 0;              // What its index was last allowed.
    std::optional<Error> why_unwritable;  // Of what is in the feed.
    std::unique_ptr<SteppedRun> run;
  };

  std::unique_ptr<Route> Open(const std::string& value, const TableName& name);
  void CheckAgainstMark(const Table& table, const StreamProgress& progress) const;
  int64_t IndexShare() const;
  void ForEachFed(size_t at_once, const std::function<void(Route&)>& work);

  const LowWaterMark& mark_;
  std::shared_ptr<Storage> source_storage_;
  const IngestOptions& options_;
  NameTemplate names_;
  int64_t most_tables_;
  IngestMonitor& monitor_;
  size_t writing_at_once_;
  std::atomic<int64_t> keyed_tables_ = 0;

  std::map<std::string, std::unique_ptr<Route>> by_name_;
  std::unordered_map<std::string, Feed*> by_value_;
};

}  // namespace calve
