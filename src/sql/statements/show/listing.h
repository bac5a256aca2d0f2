#pragma once

#include <string>
#include <utility>
#include <vector>

#include "sql/result_sink.h"

namespace calve {

// The few rows that SHOW and DESCRIBE give.
class Listing {
 public:
  // The columns are strings, but for the booleans named in `flags`.
  explicit Listing(const std::vector<std::string>& columns, const std::vector<std::string>& flags = {});

  void Add(std::vector<Value> row) { rows_.push_back(std::move(row)); }
  void Send(ResultSink& sink) const;

 private:
  Schema schema_;
  std::vector<std::vector<Value>> rows_;
};

inline Value NullIfEmpty(const std::string& text) { return text.empty() ? Value() : Value(text); }

}  // namespace calve
