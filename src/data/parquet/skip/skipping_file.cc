#include "data/parquet/skip/skipping_file.h"

#include <arrow/buffer.h>
#include <arrow/io/buffered.h>
#include <parquet/column_reader.h>

#include <deque>

#include "data/arrow_status.h"

namespace calve {
namespace {

// Some parts of a file, one after the other.
class PartsStream final : public arrow::io::InputStream {
 public:
  PartsStream(std::shared_ptr<arrow::io::RandomAccessFile> file, const Intervals& parts)
      : file_(std::move(file)), parts_(parts.begin(), parts.end()) {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> Tell() const override { return position_; }

  arrow::Result<int64_t> Read(int64_t length, void* out) override {
    int64_t done = 0;
    while (done < length && !parts_.empty()) {
      Interval& part = parts_.front();
      const int64_t wanted = std::min(length - done, part.size());
      ARROW_ASSIGN_OR_RAISE(const int64_t got, file_->ReadAt(part.begin, wanted, static_cast<char*>(out) + done));
      if (got != wanted) return arrow::Status::Invalid("a page lies outside the file");
      done += got;
      part.begin += got;
      if (part.size() == 0) parts_.pop_front();
    }
    position_ += done;
    return done;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t length) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::ResizableBuffer> buffer, arrow::AllocateResizableBuffer(length));
    ARROW_ASSIGN_OR_RAISE(const int64_t got, Read(length, buffer->mutable_data()));
    ARROW_RETURN_NOT_OK(buffer->Resize(got));
    return buffer;
  }

 private:
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::deque<Interval> parts_;
  int64_t position_ = 0;
};

// `wanted`, widened to rows at which every one of the chunks starts a page.
Intervals WidenToSharedBreaks(const std::vector<std::vector<PageExtent>>& chunks, const Intervals& wanted) {
  std::map<int64_t, size_t> sharers;
  for (const auto& pages : chunks) {
    for (const PageExtent& page : pages) ++sharers[page.rows.end];
  }
  std::erase_if(sharers, [&](const auto& entry) { return entry.second < chunks.size(); });
  sharers[0] = chunks.size();
  Intervals rows;
  for (const Interval& interval : wanted) {
    AddInterval(rows,
                {std::prev(sharers.upper_bound(interval.begin))->first, sharers.lower_bound(interval.end)->first});
  }
  return rows;
}

bool Covers(const Intervals& rows, int64_t row) {
  const auto found = std::ranges::upper_bound(rows, row, {}, &Interval::end);
  return found != rows.end() && found->begin <= row;
}

}  // namespace

class SkippingFile::Group final : public parquet::RowGroupReader::Contents {
 public:
  Group(SkippingFile& file, int group)
      : file_(&file), whole_(file.whole_->GetRowGroup(group)), is_cut_(group == file.indexed_group_) {}

  const parquet::RowGroupMetaData* metadata() const override { return whole_->metadata(); }
  const parquet::ReaderProperties* properties() const override { return &file_->properties_; }

  std::unique_ptr<parquet::PageReader> GetColumnPageReader(int leaf) override {
    const auto found = file_->cuts_.find(leaf);
    if (!is_cut_ || found == file_->cuts_.end()) return whole_->GetColumnPageReader(leaf);
    const CutChunk& cut = found->second;
    Intervals parts = {cut.dictionary};
    for (const PageExtent& page : cut.pages) AddInterval(parts, page.bytes);
    int64_t bytes = 0;
    for (const Interval& part : parts) bytes += part.size();
    const auto stream =
        Unwrap(arrow::io::BufferedInputStream::Create(properties()->buffer_size(), properties()->memory_pool(),
                                                      std::make_shared<PartsStream>(file_->input_, parts), bytes));
    const auto chunk = metadata()->ColumnChunk(leaf);
    const parquet::ColumnDescriptor& column = *metadata()->schema()->Column(leaf);
    auto pages = parquet::PageReader::Open(stream, chunk->num_values(), chunk->compression(), *properties(), column);
    if (column.max_repetition_level() > 0) return pages;
    // Positions rest on the index, so it is held to what the pages say of themselves.
    pages->set_data_page_filter([&column, expected = cut.pages, next = size_t{0}](const auto& page) mutable {
      const size_t number = next++;
      if (number < expected.size() && expected[number].rows.size() == page.num_values) return false;
      throw parquet::ParquetException("the page index of column ", Quote(column.name()), " is damaged");
    });
    return pages;
  }

 private:
  SkippingFile* file_;
  std::shared_ptr<parquet::RowGroupReader> whole_;
  bool is_cut_;
};

SkippingFile::SkippingFile(std::shared_ptr<arrow::io::RandomAccessFile> input,
                           const parquet::ReaderProperties& properties)
    : input_(std::move(input)), properties_(properties), whole_(Open(input_, properties)) {}

std::shared_ptr<parquet::RowGroupReader> SkippingFile::GetRowGroup(int group) {
  return std::make_shared<parquet::RowGroupReader>(std::make_unique<Group>(*this, group));
}

Intervals SkippingFile::KeepRows(int group, std::span<const int> leaves, const Intervals& wanted) {
  const auto metadata = whole_->metadata()->RowGroup(group);
  const Interval all = {0, metadata->num_rows()};
  for (const int leaf : leaves) cuts_.erase(leaf);
  // An encrypted page is bound to its number, which the library finds by counting.
  if (wanted.front() == all || properties_.file_decryption_properties()) return {all};
  if (std::exchange(indexed_group_, group) != group) index_ = GetPageIndexReader()->RowGroup(group);
  if (!index_) return {all};
  std::vector<std::vector<PageExtent>> chunks;
  for (const int leaf : leaves) {
    if (chunks.emplace_back(MapPages(*index_, *metadata, leaf)).empty()) return {all};
  }
  Intervals rows = WidenToSharedBreaks(chunks, wanted);
  for (size_t at = 0; at < leaves.size(); ++at) {
    const Interval dictionary = {FirstByteOf(*metadata->ColumnChunk(leaves[at])), chunks[at].front().bytes.begin};
    std::erase_if(chunks[at], [&](const PageExtent& page) { return !Covers(rows, page.rows.begin); });
    cuts_[leaves[at]] = {.dictionary = dictionary, .pages = std::move(chunks[at])};
  }
  return rows;
}

void SkippingFile::Prefetch(int group, std::span<const int> leaves) {
  const auto metadata = whole_->metadata()->RowGroup(group);
  std::vector<arrow::io::ReadRange> ranges;
  for (const int leaf : leaves) {
    if (const auto cut = cuts_.find(leaf); cut != cuts_.end() && group == indexed_group_) {
      Intervals parts = {cut->second.dictionary};
      for (const PageExtent& page : cut->second.pages) AddInterval(parts, page.bytes);
      for (const Interval& part : parts) ranges.push_back({part.begin, part.size()});
    } else {
      const auto chunk = metadata->ColumnChunk(leaf);
      ranges.push_back({FirstByteOf(*chunk), chunk->total_compressed_size()});
    }
  }
  Check(input_->WillNeed(ranges));
}

}  // namespace calve
