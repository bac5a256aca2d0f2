#pragma once

#include <list>
#include <memory>
#include <orc/Reader.hh>
#include <ostream>
#include <vector>

#include "data/arrow_io.h"
#include "data/orc/orc_library.h"

namespace calve {

struct OrcStripe {
  int64_t offset = 0;
  int64_t first_row = 0;
  int64_t rows = 0;
};

// An open ORC file whose stripes have been checked to lie in order within it. It holds at most Limits::block_bytes of
// the library's memory. Use it only inside the input's Guard().
class OrcFile {
 public:
  explicit OrcFile(const std::shared_ptr<ArrowInput>& input);

  const orc::Reader& reader() const { return *reader_; }
  const std::vector<OrcStripe>& stripes() const { return stripes_; }
  int64_t rows() const { return rows_; }

  // Of these columns and those that lead to them. It must not outlive the file.
  std::unique_ptr<orc::RowReader> OpenStripe(size_t index, const std::list<uint64_t>& column_ids) const;

  // How many rows of these columns make a batch of a handy size.
  int64_t BatchRows(const std::list<uint64_t>& column_ids) const;

 private:
  OrcMemory memory_;
  std::ostream unheard_{nullptr};  // For the library's warnings.
  std::unique_ptr<orc::Reader> reader_;
  std::vector<OrcStripe> stripes_;
  int64_t rows_ = 0;
};

}  // namespace calve
