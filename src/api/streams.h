#pragma once

#include <arrow/c/abi.h>

#include <memory>

#include "api/state.h"

// Arrow's C streams, in and out.
namespace calve::api {

// Owns a stream of the caller's, and reads it on the caller's thread, as some producers need.
class InputStream {
 public:
  // Cannot fail, so that the stream is released whatever follows.
  explicit InputStream(ArrowArrayStream* stream);

  const arrow::Schema& schema();

  // All of it, in the Arrow form of `as`.
  void Read(const Schema& as, Interrupts& interrupts, const RowsState::Consume& consume);
  std::vector<Batch> ReadAll(const Schema& as, Interrupts& interrupts);

 private:
  arrow::RecordBatchReader& Reader();

  std::shared_ptr<ArrowArrayStream> stream_;
  std::shared_ptr<arrow::RecordBatchReader> reader_;
};

void ExportRows(std::shared_ptr<const RowsState> rows, ArrowArrayStream* out);

}  // namespace calve::api
