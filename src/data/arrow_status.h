#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <utility>

#include "base/error.h"

// Arrow's statuses as Calve's errors.
namespace calve {

inline void Check(const arrow::Status& status) {
  if (!status.ok()) [[unlikely]] {
    throw Error(status.IsOutOfMemory() ? ErrorKind::kIo : ErrorKind::kInvalid, status.message());
  }
}

template <typename T>
T Unwrap(arrow::Result<T> result) {
  Check(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace calve
