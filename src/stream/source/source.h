#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/runtime.h"
#include "stream/kafka/options.h"
#include "stream/monitor/ingest_monitor.h"
#include "stream/source/chunk.h"

namespace calve {

// Where a stream's records come from. It reads in passes: each gives what was there when the pass began. One thread
// calls it at a time.
class Source {
 public:
  virtual ~Source() = default;

  // Begins a pass. Every chunk handed out so far has been taken into `positions`, which the source may amend.
  virtual void BeginPass(PositionBook& positions) = 0;

  // Nothing at the end of the pass. While `stopping`, only what could not be read again is still handed out.
  virtual std::optional<Chunk> Next(bool stopping) = 0;

  // Whether no later pass can bring more.
  virtual bool ended() const = 0;

  // The records taken so far make up this checkpoint and those before it.
  virtual void Mark(int64_t /*checkpoint*/) {}

  // Checkpoints up to this one are in the table.
  virtual void Release(int64_t /*checkpoint*/) {}

  // The same news, for the source to pass on to the outside. Unlike the rest, this may come from any thread at any
  // time, and it should come again now and then while nothing is being read.
  virtual void NoteCommitted(int64_t /*checkpoint*/) {}

  // From now on, tells `monitor` of its lag and whether it can be reached, and waits for nothing once that says stop.
  virtual void ReportTo(IngestMonitor& /*monitor*/) {}

  // Abandons the pass. The next starts after the last released checkpoint.
  virtual void Rewind() = 0;

  // How many bytes the present pass holds, where that is known.
  virtual std::optional<int64_t> pass_bytes() const { return std::nullopt; }
};

struct SourceOptions {
  std::vector<std::string> names;  // Files, folders, globs, named pipes, "-", Kafka URLs or tables.
  FormatOptions format;
  bool follow = false;
  bool reload_rewritten = false;
  size_t chunk_bytes = size_t{1} << 20;
  std::string spill_folder;                 // Empty: the system's temporary folder.
  int64_t memory_limit = int64_t{1} << 30;  // Of the whole run. A source takes a small part.
  KafkaOptions kafka;

  std::string table_location;  // Never read as input.
  std::string reset_command;   // `calve stream reset` for this table and stream, for messages.

  // For names of the form table:NAMESPACE.NAME. Without it they are refused.
  std::function<std::unique_ptr<Source>(const std::string&)> open_table;
};

// Without `follow`, a name that matches nothing is a kNotFound error.
std::unique_ptr<Source> OpenSource(std::shared_ptr<Storage> storage, const SourceOptions& options,
                                   const Runtime& runtime);

}  // namespace calve
