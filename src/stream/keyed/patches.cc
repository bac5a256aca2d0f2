#include "stream/keyed/patches.h"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/error.h"
#include "data/arrow_status.h"
#include "data/row_filter.h"
#include "spec/encryption.h"
#include "spec/position_set.h"
#include "table/scan/read_schema.h"

namespace calve {
namespace {

constexpr int64_t kAssumedCompression = 8;
constexpr size_t kMostRecipesAtOnce = size_t{1} << 16;

// Some cells of one file.
class SourceCells {
 public:
  void Want(size_t column, uint32_t row) {
    columns_.emplace(column, 0);
    positions_->Add(row);
  }

  void Read(const Table& table, const DataFile& file, const Schema& schema) {
    ReadRequest request{.name_mapping = NameMappingOf(table.metadata()), .positions = positions_};
    if (!file.partition.empty()) request.constants = IdentityConstants(table.metadata(), file);
    for (auto& [column, index] : columns_) {
      index = static_cast<int>(request.projection.fields.size());
      request.projection.fields.push_back(schema.fields[column]);
    }
    const auto reader = OpenFileReader(table.storage(), file, std::move(request));
    while (std::ssize(cells_) < positions_->size()) {
      const std::optional<FileBatch> batch = reader->Next();
      if (!batch) Fail(ErrorKind::kInvalid, "{} has fewer rows than the table records", file.location);
      Keep(*batch);
    }
  }

  void AppendTo(arrow::ArrayBuilder& builder, size_t column, uint32_t row) const {
    const RowPlace cell = cells_.at(row);
    Check(builder.AppendArraySlice(spans_[cell.file][columns_.at(column)], cell.row, 1));
  }

 private:
  void Keep(const FileBatch& batch) {
    std::vector<uint8_t> keep(batch.rows->num_rows());
    RowPlace next{.file = static_cast<uint32_t>(batches_.size())};
    for (const int64_t at : positions_->Between(batch.first_position, batch.first_position + std::ssize(keep))) {
      keep[at - batch.first_position] = 1;
      cells_.emplace(static_cast<uint32_t>(at), next);
      ++next.row;
    }
    if (next.row == 0) return;
    std::vector<arrow::ArraySpan>& spans = spans_.emplace_back();
    for (const auto& column : batches_.emplace_back(KeepRows(batch.rows, keep))->column_data())
      spans.emplace_back(*column);
  }

  std::map<size_t, int> columns_;  // From the row's to the batches'.
  std::shared_ptr<PositionSet> positions_ = std::make_shared<PositionSet>();
  std::vector<Batch> batches_;
  std::vector<std::vector<arrow::ArraySpan>> spans_;
  std::unordered_map<uint32_t, RowPlace> cells_;  // By position.
};

int64_t EstimateBytes(std::span<const DataFile* const> sources, const RowRecipe& recipe) {
  const auto row_bytes = [&](RowPlace place) -> int64_t {
    if (place.file == kNoFile) return 0;
    const DataFile& file = *sources[place.file];
    return 64 + (kAssumedCompression * file.file_size / std::max<int64_t>(file.record_count, 1));
  };
  int64_t most_borrowed = 0;
  for (const auto& [column, place] : recipe.borrowed) most_borrowed = std::max(most_borrowed, row_bytes(place));
  return row_bytes(recipe.row) + most_borrowed;
}

}  // namespace

RowPlace RowRecipe::SourceOf(FieldId column) const {
  const auto found = std::ranges::find(borrowed, column, &std::pair<FieldId, RowPlace>::first);
  return found != borrowed.end() ? found->second : row;
}

WriteTarget ScratchTarget(std::shared_ptr<Storage> storage, const Properties& of_table, const std::string& folder,
                          Schema schema) {
  Properties properties = EncryptionPropertiesOf(of_table);
  properties.emplace("write.data.path", folder);
  return {.storage = std::move(storage),
          .table_location = folder,
          .properties = std::move(properties),
          .schema = WithOptionalColumns(std::move(schema))};
}

Batch MakeRows(const Table& table, std::span<const DataFile* const> sources, std::span<const RowRecipe> recipes,
               const Schema& schema) {
  std::map<uint32_t, SourceCells> cells;
  for (const RowRecipe& recipe : recipes) {
    for (size_t column = 0; column < schema.fields.size(); ++column) {
      const RowPlace source = recipe.SourceOf(schema.fields[column].id);
      if (source.file != kNoFile) cells[source.file].Want(column, source.row);
    }
  }
  std::vector<uint32_t> files;
  files.reserve(cells.size());
  for (const auto& [file, wanted] : cells) files.push_back(file);
  const Schema optional = WithOptionalColumns(schema);
  table.runtime().executor->ParallelFor(
      files.size(), [&](size_t at) { cells.at(files[at]).Read(table, *sources[files[at]], optional); });

  arrow::ArrayVector columns;
  for (const Field& field : schema.fields) {
    const std::unique_ptr<arrow::ArrayBuilder> builder = Unwrap(arrow::MakeBuilder(ToArrowType(field.type)));
    for (const RowRecipe& recipe : recipes) {
      const RowPlace source = recipe.SourceOf(field.id);
      if (source.file != kNoFile && field.type.id != TypeId::kUnknown) {
        cells.at(source.file).AppendTo(*builder, columns.size(), source.row);
      } else if (field.required) {
        Fail(ErrorKind::kInvalid,
             "an update leaves the required column {} as it was, but the table has no earlier row with that key. Load "
             "the source's snapshot first, or make the column optional",
             Quote(field.name));
      } else {
        Check(builder->AppendNull());
      }
    }
    columns.push_back(Unwrap(builder->Finish()));
  }
  return arrow::RecordBatch::Make(ToArrowSchema(schema), std::ssize(recipes), std::move(columns));
}

std::vector<DataFile> WriteRecipes(const Table& table, std::span<const DataFile* const> sources,
                                   std::span<const RowRecipe> recipes, const WriteTarget& target,
                                   int64_t memory_bytes) {
  FanoutWriter writer(target, table.runtime().random->Uuid(), memory_bytes / 2);
  while (!recipes.empty()) {
    size_t count = 0;
    int64_t bytes = 0;
    do {
      bytes += EstimateBytes(sources, recipes[count]);
    } while (++count < std::min(recipes.size(), kMostRecipesAtOnce) && bytes < memory_bytes / 4);
    writer.Write(MakeRows(table, sources, recipes.first(count), target.schema));
    recipes = recipes.subspan(count);
  }
  return writer.Close();
}

}  // namespace calve
