#pragma once

#include <arrow/api.h>
#include <arrow/json/from_string.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

#include "data/arrow_status.h"
#include "data/fanout_writer.h"
#include "data/file_reader.h"
#include "storage/local_storage.h"

namespace calve {

inline Field Optional(FieldId id, std::string name, Type type) {
  return {.id = id, .name = std::move(name), .type = std::move(type)};
}
inline Field Optional(FieldId id, std::string name, TypeId type) {
  return Optional(id, std::move(name), Primitive(type));
}

// Rows from a JSON array of arrays.
inline Batch Rows(const arrow::FieldVector& fields, const std::string& json) {
  return Unwrap(
      arrow::RecordBatch::FromStructArray(Unwrap(arrow::json::ArrayFromJSONString(arrow::struct_(fields), json))));
}
inline Batch Rows(const Schema& schema, const std::string& json) { return Rows(ToArrowSchema(schema)->fields(), json); }

template <typename RowText>
Batch Rows(const Schema& schema, int count, const RowText& row_text) {
  std::string json;
  for (int row = 0; row < count; ++row) json += Format("{}[{}]", row == 0 ? "" : ",", row_text(row));
  return Rows(schema, "[" + json + "]");
}

inline void ExpectSameRows(const Batch& actual, const Batch& expected) {
  EXPECT_TRUE(actual->Equals(*expected, arrow::EqualOptions().nans_equal(true))) << actual->ToString();
}

inline auto FailsWith(ErrorKind kind, const std::string& text) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::kind, kind), testing::Property(&Error::what, testing::HasSubstr(text))));
}

class DataTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  FanoutWriter Writer(const Schema& schema, int64_t memory = 64 << 20) {
    return {{storage, folder, properties, schema, spec}, Format("w{}", writers++), memory};
  }

  std::vector<DataFile> Write(const Schema& schema, const Batch& rows, int64_t memory = 64 << 20) {
    FanoutWriter writer = Writer(schema, memory);
    for (int64_t row = 0; row < rows->num_rows(); row += 3001) writer.Write(rows->Slice(row, 3001));
    return writer.Close();
  }

  Batch Read(const std::vector<DataFile>& files, const ReadRequest& request) {
    std::vector<Batch> batches;
    for (const DataFile& file : files) {
      const auto reader = OpenFileReader(*storage, file, request);
      for (int64_t position = 0; const auto batch = reader->Next(); position += batches.back()->num_rows()) {
        EXPECT_EQ(batch->first_position, position);
        Check(batch->rows->ValidateFull());
        EXPECT_TRUE(batch->rows->schema()->Equals(*ToArrowSchema(request.projection), /*check_metadata=*/true));
        batches.push_back(batch->rows);
      }
    }
    return Unwrap(arrow::ConcatenateRecordBatches(batches));
  }

  int64_t FilesOnDisk() const {
    return std::ranges::count_if(std::filesystem::recursive_directory_iterator(folder),
                                 [](const auto& entry) { return entry.is_regular_file(); });
  }

  std::string folder = testing::TempDir() + "calve-data-XXXXXX";
  std::shared_ptr<Storage> storage = LocalStorage();
  Properties properties;
  PartitionSpec spec;
  int writers = 0;
};

}  // namespace calve
