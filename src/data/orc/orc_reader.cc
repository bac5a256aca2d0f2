#include "data/orc/orc_reader.h"

#include <algorithm>
#include <set>

#include "data/arrow_status.h"
#include "data/orc/from_vectors.h"
#include "data/orc/orc_file.h"
#include "data/orc/orc_statistics.h"
#include "data/projection.h"

namespace calve {
namespace {

class OrcReader final : public FileReader {
 public:
  OrcReader(const std::shared_ptr<ArrowInput>& input, int64_t record_count, ReadRequest request)
      : input_(input),
        file_(input),
        request_(std::move(request)),
        root_(DescribeOrcColumns(file_.reader().getType(), IsDeclaredInNanos)),
        projection_(root_.field->type()->fields(), request_) {
    CheckRecordCount(file_.rows(), record_count);
    for (const OrcColumn* leaf : LeavesOf(root_)) leaves_.push_back(leaf->type);
    for (const int leaf : projection_.leaves()) column_ids_.push_back(leaves_[leaf]->getColumnId());
    ReadTimesInRequestedUnits();
    batch_rows_ = file_.BatchRows(column_ids_);
  }

  std::optional<FileBatch> Next() override {
    return input_->Guard([&]() -> std::optional<FileBatch> {
      while (position_ == stripe_end_) {
        if (next_stripe_ == file_.stripes().size()) return std::nullopt;
        StartStripe(next_stripe_++);
      }
      const int64_t rows = std::min(batch_rows_, stripe_end_ - position_);
      FileBatch batch{.rows = projection_.Apply(ReadColumns(rows), rows), .first_position = position_};
      position_ += rows;
      if (request_.counts != nullptr) request_.counts->rows_read += rows;
      return batch;
    });
  }

 private:
  // ORC keeps seconds and nanoseconds apart, so neither unit can hold every value.
  void ReadTimesInRequestedUnits() {
    std::set<const orc::Type*> in_nanos;
    ForEachField(request_.projection.fields, [&](const Field& field) {
      if (field.type.id != TypeId::kTimestampNs && field.type.id != TypeId::kTimestampTzNs) return;
      if (const auto leaf = projection_.LeafOf(field.id)) in_nanos.insert(leaves_[*leaf]);
    });
    root_ = DescribeOrcColumns(*root_.type, [&](const orc::Type& type) { return in_nanos.contains(&type); });
  }

  void StartStripe(size_t index) {
    const OrcStripe& stripe = file_.stripes()[index];
    if (stripe.rows == 0 || stripe.offset < request_.split_begin || stripe.offset >= request_.split_end) return;
    const bool may_match = StripeMayMatch(index);
    if (request_.counts != nullptr) {
      ++request_.counts->groups;
      if (!may_match) ++request_.counts->groups_skipped_by_statistics;
    }
    if (!may_match) return;
    position_ = stripe.first_row;
    stripe_end_ = stripe.first_row + stripe.rows;
    if (column_ids_.empty()) return;
    rows_ = file_.OpenStripe(index, column_ids_);
    if (input_->is_remote()) PrefetchStripe(index);
    if (!vectors_) vectors_ = rows_->createRowBatch(batch_rows_);
  }

  void PrefetchStripe(size_t index) {
    constexpr uint64_t kMostStreams = 10'000;  // The library finds each by walking those before it.
    const auto stripe = file_.reader().getStripe(index);
    const std::vector<bool>& selected = rows_->getSelectedColumns();
    std::vector<arrow::io::ReadRange> ranges;
    for (uint64_t at = 0; at < std::min(stripe->getNumberOfStreams(), kMostStreams); ++at) {
      const auto stream = stripe->getStreamInformation(at);
      if (stream->getColumnId() >= selected.size() || !selected[stream->getColumnId()]) continue;
      ranges.push_back({static_cast<int64_t>(stream->getOffset()), static_cast<int64_t>(stream->getLength())});
    }
    Check(input_->WillNeed(ranges));
  }

  bool StripeMayMatch(size_t index) const {
    const orc::Reader& reader = file_.reader();
    if (request_.filter.op == Op::kTrue || reader.getNumberOfStripeStatistics() != file_.stripes().size()) return true;
    const auto statistics = reader.getStripeStatistics(index, /*includeRowIndex=*/false);
    return MayMatch(request_.filter, [&](FieldId id, const Type& type) {
      const auto leaf = projection_.LeafOf(id);
      if (!leaf) return ColumnRange();
      return RangeOfOrcColumn(reader, *statistics, file_.stripes()[index].rows, *leaves_[*leaf], type);
    });
  }

  std::vector<ColumnData> ReadColumns(int64_t rows) {
    if (column_ids_.empty()) return {};
    if (!rows_->next(*vectors_) || std::cmp_not_equal(vectors_->numElements, rows)) {
      Fail(ErrorKind::kInvalid, "stripe {} does not hold the rows that the footer claims", next_stripe_ - 1);
    }
    return FromOrcVectors(root_, rows_->getSelectedColumns(), *vectors_, rows)->child_data;
  }

  std::shared_ptr<ArrowInput> input_;
  OrcFile file_;
  ReadRequest request_;
  OrcColumn root_;
  Projection projection_;
  std::vector<const orc::Type*> leaves_;
  std::list<uint64_t> column_ids_;  // Of the leaves to read.
  int64_t batch_rows_ = 0;
  std::unique_ptr<orc::RowReader> rows_;
  std::unique_ptr<orc::ColumnVectorBatch> vectors_;
  size_t next_stripe_ = 0;
  int64_t stripe_end_ = 0;
  int64_t position_ = 0;
};

// Of a batch in which one leaf is selected.
const orc::ColumnVectorBatch* OnlyLeafOf(const orc::ColumnVectorBatch* vector) {
  if (const auto* parts = dynamic_cast<const orc::StructVectorBatch*>(vector)) return OnlyLeafOf(parts->fields.at(0));
  if (const auto* list = dynamic_cast<const orc::ListVectorBatch*>(vector)) return OnlyLeafOf(list->elements.get());
  if (const auto* map = dynamic_cast<const orc::MapVectorBatch*>(vector)) {
    return OnlyLeafOf((map->keys ? map->keys : map->elements).get());
  }
  return vector;
}

bool OrcColumnHasNanos(const OrcFile& file, const orc::Type& column) {
  const std::list<uint64_t> ids = {column.getColumnId()};
  const int64_t batch_rows = file.BatchRows(ids);
  for (size_t stripe = 0; stripe < file.stripes().size(); ++stripe) {
    const auto rows = file.OpenStripe(stripe, ids);
    for (const auto vectors = rows->createRowBatch(batch_rows); rows->next(*vectors);) {
      const auto& times = dynamic_cast<const orc::TimestampVectorBatch&>(*OnlyLeafOf(vectors.get()));
      for (uint64_t at = 0; at < times.numElements; ++at) {
        if ((!times.hasNulls || times.notNull[at] != 0) && times.nanoseconds[at] % 1000 != 0) return true;
      }
    }
  }
  return false;
}

}  // namespace

std::unique_ptr<FileReader> OpenOrcReader(std::unique_ptr<InputFile> file, int64_t record_count,
                                          const ReadRequest& request) {
  const auto input = std::make_shared<ArrowInput>(std::move(file));
  return input->Guard([&] { return std::make_unique<OrcReader>(input, record_count, request); });
}

StoredFile InspectOrc(std::unique_ptr<InputFile> file, TimeUnits units) {
  const auto input = std::make_shared<ArrowInput>(std::move(file));
  return input->Guard([&] {
    const OrcFile orc_file(input);
    const OrcColumn root = DescribeOrcColumns(orc_file.reader().getType(), [&](const orc::Type& type) {
      return units == TimeUnits::kAsNeeded ? OrcColumnHasNanos(orc_file, type) : IsDeclaredInNanos(type);
    });
    StoredFile stored{.fields = root.field->type()->fields(), .rows = orc_file.rows()};
    for (const OrcStripe& stripe : orc_file.stripes()) stored.split_offsets.push_back(stripe.offset);
    return stored;
  });
}

}  // namespace calve
