#include "stream/routing/routed_tables.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <ranges>
#include <utility>

#include "base/log.h"

namespace calve {
namespace {

// More would each get too little memory for good files. Threads that are left over help within these.
constexpr size_t kMostWritingAtOnce = 4;

}  // namespace

RoutedTables::RoutedTables(const LowWaterMark& mark, std::shared_ptr<Storage> source_storage,
                           const IngestOptions& options, int64_t most_tables, IngestMonitor& monitor)
    : mark_(mark),
      source_storage_(std::move(source_storage)),
      options_(options),
      names_(options.table),
      most_tables_(most_tables),
      monitor_(monitor),
      writing_at_once_(std::min<size_t>(mark.table().runtime().executor->concurrency(), kMostWritingAtOnce)) {}

Feed& RoutedTables::FeedFor(const std::string& value) {
  if (const auto known = by_value_.find(value); known != by_value_.end()) return *known->second;
  const TableName name = names_.TableFor(value);
  const std::string label = ToString(name);
  if (const auto taken = by_name_.find(label); taken != by_name_.end()) {
    Fail(ErrorKind::kInvalid, "{} and {} would share the table {}", Quote(taken->second->value), Quote(value), label);
  }
  const auto is_unopened = [&](const auto& entry) { return !by_name_.contains(entry.first); };
  if (!mark_.counts().contains(label) &&
      std::ssize(by_name_) + std::ranges::count_if(mark_.counts(), is_unopened) >= most_tables_) {
    Fail(ErrorKind::kInvalid, "{} would need a table past the limit of {}, which --max-tables raises", Quote(value),
         Plural(most_tables_, "table"));
  }
  const Route& route = *by_name_.emplace(label, Open(value, name)).first->second;
  by_value_.emplace(value, route.feed);
  return *route.feed;
}

void RoutedTables::CheckAgainstMark(const Table& table, const StreamProgress& progress) const {
  const auto known = mark_.counts().find(table.Label());
  if (known != mark_.counts().end() && progress.records < known->second) {
    Fail(ErrorKind::kConflict,
         "{} had taken {} from this stream and now has {}: it was dropped, rolled back or reset. Run `{}` to go on "
         "without them; or, for Kafka, add `--to earliest`, and each table takes what follows its own offsets",
         table.Label(), Plural(known->second, "record"), FormatCount(progress.records),
         ResetCommand(mark_.table(), options_.stream));
  }
  if (mark_.exists()) return;
  const auto is_routed = [](const std::string& location) { return location.starts_with(kRoutedFilePrefix); };
  const FilePositions files = Ledger().All(table.storage(), progress);
  if (std::ranges::none_of(files | std::views::keys, is_routed)) return;
  // A rival may have committed it since this process began.
  if (TrustedProgress(table.PeekAtSibling(mark_.table().name()), options_.stream).committed_ms == 0) {
    Fail(ErrorKind::kConflict,
         "{} has rows from routed files, but {}, which knew those files, is gone. To load all files again beside "
         "these rows, give another --stream",
         table.Label(), mark_.table().Label());
  }
}

std::unique_ptr<RoutedTables::Route> RoutedTables::Open(const std::string& value, const TableName& name) {
  const Table table = mark_.table().Sibling(name);
  if (!table.exists() && !options_.create) {
    Fail(ErrorKind::kNotFound, "there is no table {} for {}, and --no-create is given", table.Label(), Quote(value));
  }
  const StreamProgress progress = TrustedProgress(table, options_.stream);
  CheckAgainstMark(table, progress);

  auto feed = std::make_unique<Feed>(source_storage_, options_.format);
  auto route = std::make_unique<Route>(Route{.value = value,
                                             .name = table.Label(),
                                             .options = options_,
                                             .monitor = &monitor_.ForTable(table.Label()),
                                             .earlier_records = progress.records,
                                             .feed = feed.get()});
  route->options.table = name;
  route->options.memory_limit = options_.memory_limit / 2 / static_cast<int64_t>(writing_at_once_);
  route->options.index_memory = [this, own = route.get()] {
    if (!std::exchange(own->is_keyed, true)) ++keyed_tables_;
    return own->index_bytes = IndexShare();
  };
  route->run = OpenSteppedRun(table, std::move(feed), route->options, *route->monitor);
  Log(LogLevel::kNotice, Format("Table:    {} for {}{}", table.Label(), Quote(value), table.exists() ? "" : " (new)"));
  return route;
}

int64_t RoutedTables::IndexShare() const { return options_.memory_limit / 8 / std::max<int64_t>(keyed_tables_, 1); }

void RoutedTables::ForEachFed(size_t at_once, const std::function<void(Route&)>& work) {
  std::vector<Route*> fed;
  for (const auto& route : by_name_ | std::views::values) {
    if (!route->feed->empty()) fed.push_back(route.get());
  }
  std::atomic<size_t> next = 0;
  mark_.table().runtime().executor->ParallelFor(std::min(at_once, fed.size()), [&](size_t /*lane*/) {
    for (size_t index = next++; index < fed.size(); index = next++) {
      try {
        work(*fed[index]);
      } catch (const Error& error) {
        next = fed.size();
        throw error.At(fed[index]->name);
      }
    }
  });
}

std::optional<RoutedTables::Fault> RoutedTables::Prepare() {
  std::mutex mutex;
  std::optional<Fault> first;
  ForEachFed(writing_at_once_, [&](Route& route) {
    const Round round = route.run->Prepare();
    route.why_unwritable = route.run->lacks_columns() ? round.error : std::nullopt;
    if (!round.error || route.why_unwritable) return;
    const int64_t rank = route.feed->RankOf(round.records).value_or(0);
    const std::scoped_lock lock(mutex);
    if (first && first->rank <= rank) return;
    first = {.rank = rank, .error = round.error->At(route.name), .is_bad_record = round.error_is_bad_record};
  });
  if (!first) return std::nullopt;
  ForEachFed(by_name_.size(), [](Route& route) {
    route.why_unwritable.reset();
    route.run->Abandon();
    route.feed->Clear();
  });
  return first;
}

void RoutedTables::RejectUnwritable(const std::function<void(const Letter&)>& reject) {
  for (const auto& route : by_name_ | std::views::values) {
    const std::optional<Error> why = std::exchange(route->why_unwritable, {});
    if (!why) continue;
    const std::string reason = why->At(route->name).what();
    Log(LogLevel::kWarning, Format("{}. Its records go to the dead letters of {}", reason, mark_.table().Label()));
    route->feed->ForEachAsLetter(reason, reject);
    route->run->Abandon();
    route->feed->Clear();
  }
}

void RoutedTables::Commit() {
  ForEachFed(by_name_.size(), [](Route& route) {
    while (!route.run->CommitPrepared()) {
      if (const Round round = route.run->Prepare(); round.error) throw Error(*round.error);
    }
    route.feed->Clear();
  });
  // An index shrinks only at its table's commits, so an idle table would keep the share that it had among fewer.
  for (const auto& route : by_name_ | std::views::values) {
    if (route->index_bytes <= 2 * IndexShare()) continue;
    route->run->ForgetIndex();
    route->index_bytes = 0;
  }
}

void RoutedTables::PokeUpkeep() {
  for (const auto& route : by_name_ | std::views::values) route->run->PokeUpkeep();
}

void RoutedTables::FinishUpkeep() {
  for (const auto& route : by_name_ | std::views::values) route->run->FinishUpkeep();
}

TableCounts RoutedTables::counts() const {
  TableCounts counts;
  for (const auto& [name, route] : by_name_) {
    if (const int64_t count = route->earlier_records + route->monitor->records; count > 0) counts[name] = count;
  }
  return counts;
}

}  // namespace calve
