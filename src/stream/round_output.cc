#include "stream/round_output.h"

#include <arrow/record_batch.h>

#include <functional>
#include <limits>
#include <utility>

#include "data/arrow_columns.h"
#include "stream/query/stream_query.h"
#include "table/locations.h"

namespace calve {
namespace {

// Of the memory limit, for one checkpoint's deltas. One is read, one waits, and one is merged.
constexpr int64_t kDeltaShare = 32;

}  // namespace

// Open files get half of the memory; the rest is for chunks, decoded pieces and the program itself.
RoundOutput::RoundOutput(const Table& table, const IngestOptions& options, const std::string& private_folder)
    : options_(options),
      writers_(table.runtime(), options.memory_limit / 2),
      keyed_writer_(table.version().storage, table.runtime(),
                    {.scratch_folder = JoinLocation(private_folder, kPendingFolder),
                     .memory_limit = options.memory_limit,
                     .equality_deletes = options.equality_deletes}),
      letters_(table.version().storage, table.exists() ? table.metadata().properties : options.properties,
               JoinLocation(private_folder, kStagedLettersFolder), options.stream, table.runtime()) {}

RoundPlan RoundOutput::Plan() {
  RoundPlan plan{.records = std::numeric_limits<int64_t>::max(),
                 .write = [this](const auto& target, const Batch& batch) { writers_.Write(target, batch); },
                 .admit = std::bind_front(&KeyedWriter::Admit, &keyed_writer_)};
  if (options_.on_error == OnError::kDeadLetter) plan.reject = [this](const Letter& letter) { letters_.Add(letter); };
  if (options_.query && options_.query->merge) {
    plan.gather = [this](const Batch& deltas) { delta_bytes_ += MemoryOf(*deltas_.emplace_back(deltas)); };
    plan.is_heavy = [this] { return delta_bytes_ > options_.memory_limit / kDeltaShare; };
  }
  return plan;
}

void RoundOutput::HandOver(Checkpoint& checkpoint) {
  checkpoint.files = writers_.Close();
  checkpoint.keys = keyed_writer_.Close(checkpoint.files);
  checkpoint.deltas = std::exchange(deltas_, {});
  delta_bytes_ = 0;
  checkpoint.letters = letters_.Close();
}

}  // namespace calve
