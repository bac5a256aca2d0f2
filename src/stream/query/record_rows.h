#pragma once

#include <deque>
#include <memory>

#include "stream/reading.h"

namespace calve {

// A source's records up to its present end, for a reader that keeps no position.
class RecordRows {
 public:
  // `open` is given a table that does not exist, for OpenSourcesFor(). Rows have the columns of `options.query->input`.
  using Opener = std::function<std::unique_ptr<Source>(const IngestOptions&, const Table&)>;
  RecordRows(IngestOptions options, const Opener& open, const Runtime& runtime, std::function<bool()> stopping);

  // In source order; null at the end. Bad records are errors, unless the options would make dead letters of them.
  Batch Next();

 private:
  IngestOptions options_;
  std::function<bool()> stopping_;
  IngestMonitor monitor_;
  Table nowhere_;
  Reading reading_;
  std::deque<Batch> ready_;
  bool ended_ = false;
  int64_t bad_records_ = 0;
};

}  // namespace calve
