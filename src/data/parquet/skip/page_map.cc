#include "data/parquet/skip/page_map.h"

#include "base/error.h"

namespace calve {

int64_t FirstByteOf(const parquet::ColumnChunkMetaData& chunk) {
  const int64_t dictionary = chunk.has_dictionary_page() ? chunk.dictionary_page_offset() : 0;
  return dictionary > 0 ? std::min(dictionary, chunk.data_page_offset()) : chunk.data_page_offset();
}

std::vector<PageExtent> MapPages(parquet::RowGroupPageIndexReader& index, const parquet::RowGroupMetaData& group,
                                 int leaf) {
  const auto offsets = index.GetOffsetIndex(leaf);
  if (!offsets) return {};
  const auto chunk = group.ColumnChunk(leaf);
  const int64_t first_byte = FirstByteOf(*chunk);
  std::vector<PageExtent> pages;
  for (const parquet::PageLocation& page : offsets->page_locations()) {
    const bool follows = pages.empty()
                             ? page.first_row_index == 0 && first_byte >= 0 && page.offset >= first_byte
                             : page.first_row_index >= pages.back().rows.begin && page.offset >= pages.back().bytes.end;
    int64_t end = 0;
    if (!follows || page.first_row_index > group.num_rows() || page.compressed_page_size <= 0 ||
        __builtin_add_overflow(page.offset, page.compressed_page_size, &end) ||
        end - first_byte > chunk->total_compressed_size()) {
      Fail(ErrorKind::kInvalid, "the page index of column {} is damaged", Quote(group.schema()->Column(leaf)->name()));
    }
    if (!pages.empty()) pages.back().rows.end = page.first_row_index;
    pages.push_back({.rows = {page.first_row_index, group.num_rows()}, .bytes = {page.offset, end}});
  }
  // Some writers have put empty pages in the index. Its entries are then better left alone.
  if (std::ranges::any_of(pages, [](const PageExtent& page) { return page.rows.size() == 0; })) return {};
  return pages;
}

}  // namespace calve
