#pragma once

// Included before every file of this layer. One of DuckDB's headers destroys a unique_ptr before its type is complete,
// which clang refuses in C++23. This deleter is not constexpr, so it is instantiated at the end of the unit.
#ifdef __clang__

#include <memory>

namespace duckdb {
struct ActiveTimer;
}

template <>
struct std::default_delete<duckdb::ActiveTimer> {
  template <typename T>
  void operator()(T* timer) const {
    delete timer;
  }
};

#endif
