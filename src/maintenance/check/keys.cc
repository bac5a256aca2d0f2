#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "data/arrow_columns.h"
#include "data/row_keys.h"
#include "maintenance/check/rules.h"
#include "spec/value_codec.h"
#include "table/scan/plan.h"
#include "table/scan/task_reader.h"

namespace calve {
namespace {

constexpr size_t kMostKeysShown = 20;

// Finds repeated keys by their hashes, 8 bytes each, in as many passes as the memory needs. A last pass compares the
// keys themselves.
class KeySearch {
 public:
  KeySearch(const Table& table, std::vector<FieldId> key)
      : table_(table), key_(std::move(key)), columns_(SelectFields(table.metadata().schema(), key_)) {}

  void Run(int64_t memory_limit, Findings& findings) {
    const int64_t capacity = std::max<int64_t>(memory_limit / 2 / int64_t{sizeof(size_t)}, 1024);
    Int128 rows = 0;
    ForEachTask([&](const FileTask& task) { rows += std::max<int64_t>(task.data.file.record_count, 0); });
    const auto passes = static_cast<size_t>((rows * 5 / 4 / capacity) + 1);
    for (size_t pass = 0; pass < passes && repeated_.size() < kMostKeysShown; ++pass) {
      std::vector<size_t> hashes;
      hashes.reserve(static_cast<size_t>(std::min<Int128>(rows, capacity)));
      ForEachKey([&](std::string_view key, const FileTask&, const Batch&, int64_t) {
        const size_t hash = std::hash<std::string_view>()(key);
        if (hash % passes != pass || repeated_.size() >= kMostKeysShown || repeated_.contains(hash)) return;
        hashes.push_back(hash);
        if (std::ssize(hashes) == capacity) TakeRepeats(hashes);  // Only repeats can fill it.
      });
      TakeRepeats(hashes);
    }
    if (!repeated_.empty()) Report(findings);
  }

 private:
  void ForEachTask(const std::function<void(const FileTask&)>& visit) const {
    PlanScan(table_, {.snapshot = table_.metadata().Head()}, [&](FileTask& task) {
      visit(task);
      return true;
    });
  }

  template <typename Visit>
  void ForEachKey(const Visit& visit) const {
    const TaskReader reader(table_, columns_);
    ForEachTask([&](const FileTask& task) {
      reader.Read(task, [&](const Batch& rows) {
        const RowKeys keys(columns_, key_, *rows);
        for (int64_t row = 0; row < rows->num_rows(); ++row) visit(keys[row], task, rows, row);
      });
    });
  }

  void TakeRepeats(std::vector<size_t>& hashes) {
    std::ranges::sort(hashes);
    for (size_t at = 1; at < hashes.size() && repeated_.size() < kMostKeysShown; ++at) {
      if (hashes[at] == hashes[at - 1]) repeated_.insert(hashes[at]);
    }
    hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
  }

  std::string KeyText(const Batch& rows, int64_t row) const {
    std::vector<std::string> parts;
    for (const FieldId id : key_) {
      const Value value = ValueAt(*ColumnAt(*rows, *FindColumnPath(columns_, id)), row);
      parts.push_back(Format("{} = {}", columns_.NameOf(id), Quote(ToText(columns_.FindField(id)->type, value))));
    }
    return Join(parts, ", ");
  }

  void Report(Findings& findings) const {
    struct Seen {
      std::string file;
      bool is_reported = false;
    };
    std::map<std::string, Seen> seen;
    ForEachKey([&](std::string_view key, const FileTask& task, const Batch& rows, int64_t row) {
      if (!repeated_.contains(std::hash<std::string_view>()(key))) return;
      const auto [first, is_new] = seen.try_emplace(std::string(key), Seen{.file = task.data.file.location});
      if (is_new || std::exchange(first->second.is_reported, true)) return;
      Suspect{&findings, task.data.file.location, table_.metadata().Head()->id}.Damage(
          "key-unique", Format("the key {} is also in a live row of {}", KeyText(rows, row), first->second.file));
    });
  }

  const Table& table_;
  std::vector<FieldId> key_;
  Schema columns_;
  std::set<size_t> repeated_;
};

}  // namespace

void CheckKeys(const Table& table, const std::vector<FieldId>& key, int64_t memory_limit, Findings& findings) {
  const Schema& schema = table.metadata().schema();
  const auto is_usable = [&](FieldId id) {
    return FindColumnPath(schema, id) && CanTransform({}, schema.FindField(id)->type);
  };
  if (!std::ranges::all_of(key, is_usable)) return;  // The schema's rule reports that.
  try {
    KeySearch(table, key).Run(memory_limit, findings);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnavailable) throw;
    Suspect{.findings = &findings, .file = table.version().metadata_location}.Damage(
        "key-unique", Format("the keys cannot be read: {}", error.what()));
  }
}

}  // namespace calve
