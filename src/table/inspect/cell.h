#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "data/arrow_schema.h"

namespace calve {

// One value of any type. A nested one that is not null holds `true` and its parts: a struct's fields, a list's
// elements, or a map's keys and values by turns.
struct Cell {
  Value value;
  std::vector<Cell> parts;
};

inline Cell NestedCell(std::vector<Cell> parts) { return {.value = true, .parts = std::move(parts)}; }

template <typename T>
Cell CellOf(const std::optional<T>& value) {
  using Held = std::conditional_t<std::is_same_v<T, int32_t>, int64_t, T>;
  return value ? Cell{static_cast<Held>(*value)} : Cell{};
}

inline Cell CellUnlessEmpty(const std::string& bytes) { return bytes.empty() ? Cell{} : Cell{bytes}; }

// `column` builds the Arrow form of `type`. A value that does not fit the type is a kInvalid error.
void AppendCell(arrow::ArrayBuilder& column, const Type& type, const Cell& cell);

}  // namespace calve
