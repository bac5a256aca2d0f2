#pragma once

#include <vector>

#include "avro/decoder.h"
#include "data/arrow_columns.h"
#include "data/avro/avro_columns.h"

namespace calve {

// Decodes Avro records into the Arrow columns that a Projection takes, skipping the rest. Faults are kInvalid errors.
class AvroRecordDecoder {
 public:
  // `columns` must outlive it.
  AvroRecordDecoder(const std::vector<AvroColumn>& columns, const std::vector<int>& leaves);
  ~AvroRecordDecoder();

  void Decode(avro::Decoder& in);

  // About how much memory the records since the last Finish() take.
  int64_t bytes() const { return bytes_; }

  std::vector<ColumnData> Finish();

 private:
  struct Cells;

  static Cells Plan(const AvroColumn& column, const std::vector<int>& leaves, int& next_leaf);
  void DecodeCell(Cells& cells, avro::Decoder& in);
  void DecodeValue(Cells& cells, avro::Decoder& in);
  void Charge(int64_t bytes);

  std::vector<Cells> columns_;
  int64_t bytes_ = 0;
};

}  // namespace calve
