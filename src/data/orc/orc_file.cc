#include "data/orc/orc_file.h"

#include <algorithm>
#include <orc/OrcFile.hh>

#include "base/limits.h"
#include "data/arrow_status.h"

namespace calve {
namespace {

class OrcInput final : public orc::InputStream {
 public:
  explicit OrcInput(std::shared_ptr<ArrowInput> input) : input_(std::move(input)) {}

  uint64_t getLength() const override { return Unwrap(input_->GetSize()); }
  uint64_t getNaturalReadSize() const override { return 256 << 10; }
  const std::string& getName() const override { return name_; }

  void read(void* out, uint64_t length, uint64_t offset) override {
    if (offset > getLength() || length > getLength() - offset)
      Fail(ErrorKind::kInvalid, "a part lies outside the file");
    Check(input_->Seek(static_cast<int64_t>(offset)));
    Unwrap(input_->Read(static_cast<int64_t>(length), out));
  }

 private:
  std::shared_ptr<ArrowInput> input_;
  std::string name_ = "the file";  // Guard() adds the location.
};

uint64_t TotalLength(const orc::ColumnStatistics& statistics) {
  if (const auto* text = dynamic_cast<const orc::StringColumnStatistics*>(&statistics)) {
    return text->hasTotalLength() ? text->getTotalLength() : 0;
  }
  const auto* binary = dynamic_cast<const orc::BinaryColumnStatistics*>(&statistics);
  return binary != nullptr && binary->hasTotalLength() ? binary->getTotalLength() : 0;
}

}  // namespace

OrcFile::OrcFile(const std::shared_ptr<ArrowInput>& input)
    : memory_(ProcessLimits().block_bytes),
      reader_(orc::createReader(std::make_unique<OrcInput>(input),
                                orc::ReaderOptions().setMemoryPool(memory_).setErrorStream(unheard_))) {
  const uint64_t size = reader_->getFileLength();
  for (uint64_t index = 0, end = 0; index < reader_->getNumberOfStripes(); ++index) {
    const auto stripe = reader_->getStripe(index);
    const uint64_t offset = stripe->getOffset();
    const uint64_t rows = stripe->getNumberOfRows();
    const uint64_t longest = std::max({stripe->getIndexLength(), stripe->getDataLength(), stripe->getFooterLength()});
    if (offset < end || offset > size || longest == 0 || longest > size || stripe->getLength() > size - offset ||
        rows > static_cast<uint64_t>(INT64_MAX - rows_)) {
      Fail(ErrorKind::kInvalid, "the footer's entry for stripe {} is damaged", index);
    }
    stripes_.push_back(
        {.offset = static_cast<int64_t>(offset), .first_row = rows_, .rows = static_cast<int64_t>(rows)});
    rows_ += stripes_.back().rows;
    end = offset + stripe->getLength();
  }
  if (std::cmp_not_equal(reader_->getNumberOfRows(), rows_)) {
    Fail(ErrorKind::kInvalid, "its stripes do not hold the rows that the footer claims");
  }
}

std::unique_ptr<orc::RowReader> OrcFile::OpenStripe(size_t index, const std::list<uint64_t>& column_ids) const {
  return reader_->createRowReader(
      orc::RowReaderOptions().includeTypes(column_ids).range(stripes_[index].offset, 1).setTimezoneName("GMT"));
}

int64_t OrcFile::BatchRows(const std::list<uint64_t>& column_ids) const {
  constexpr double kMostRows = 32'768;
  constexpr double kBatchBytes = 8 << 20;
  constexpr double kBytesPerValue = 16;
  const auto rows = static_cast<double>(rows_);
  const auto all = reader_->getStatistics();
  double bytes = 1;
  for (const uint64_t id : column_ids) {
    const orc::ColumnStatistics* column = id < all->getNumberOfColumns() ? all->getColumnStatistics(id) : nullptr;
    bytes += kBytesPerValue * std::max(rows, column != nullptr ? static_cast<double>(column->getNumberOfValues()) : 0);
    bytes += column != nullptr ? static_cast<double>(TotalLength(*column)) : 0;
  }
  return static_cast<int64_t>(std::clamp(std::min(kBatchBytes * rows / bytes, rows), 1.0, kMostRows));
}

}  // namespace calve
