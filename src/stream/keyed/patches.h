#pragma once

#include <span>
#include <utility>
#include <vector>

#include "data/fanout_writer.h"
#include "data/row_place.h"
#include "table/table.h"

namespace calve {

inline constexpr uint32_t kNoFile = (uint32_t{1} << 31) - 1;

// A row that is made of others: of a change's own row, and of older ones for the columns that it left as they were.
struct RowRecipe {
  RowPlace row;
  std::vector<std::pair<FieldId, RowPlace>> borrowed;  // A place in kNoFile stands for null.

  RowPlace SourceOf(FieldId column) const;
};

// Where rows of `schema` wait outside the table. Any of their columns may be null.
WriteTarget ScratchTarget(std::shared_ptr<Storage> storage, const Properties& of_table, const std::string& folder,
                          Schema schema);

// Reads of `sources` only the pages that the rows need.
Batch MakeRows(const Table& table, std::span<const DataFile* const> sources, std::span<const RowRecipe> recipes,
               const Schema& schema);

// Makes the rows and writes them to `target`. The files belong to the caller.
std::vector<DataFile> WriteRecipes(const Table& table, std::span<const DataFile* const> sources,
                                   std::span<const RowRecipe> recipes, const WriteTarget& target, int64_t memory_bytes);

}  // namespace calve
