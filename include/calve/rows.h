#pragma once

#include <cstdint>
#include <memory>
#include <string>

// Rows come and go through Arrow's C data interface. Arrow, nanoarrow and DuckDB each define these.
struct ArrowArrayStream;
struct ArrowSchema;

namespace calve::api {

struct RowsState;

// The result of a scan or a query. It can be read any number of times, by any thread, and always gives the same rows.
class [[gnu::visibility("default")]] Rows {
 public:
  explicit Rows(std::shared_ptr<const RowsState> state) : state_(std::move(state)) {}

  // The caller releases what these fill in. The stream holds a few batches at a time, and may outlive this object.
  void ExportSchema(ArrowSchema* out) const;
  void Export(ArrowArrayStream* out) const;

  // The same rows, read into memory now.
  Rows Load() const;

  // For a scan, from metadata alone where that is exact.
  int64_t Count() const;

  // JSON Lines, as `--output json` prints them.
  std::string Json() const;

 private:
  std::shared_ptr<const RowsState> state_;
};

}  // namespace calve::api
