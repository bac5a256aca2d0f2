#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/output/row_writer.h"

namespace calve {

// The text with an escape in place of each byte or character that could break a line or steer a terminal.
std::string Printable(std::string_view text);

// Columns aligned by the width that a terminal gives them. Rows go out a page at a time, and a later page may widen a
// column. A very long cell pushes its line out and is never cut.
class TextTable {
 public:
  struct Column {
    std::string title;
    bool align_right = false;
  };

  TextTable(std::vector<Column> columns, ByteSink sink);

  void AddRow(std::vector<std::string> cells);
  void Finish();

 private:
  void AppendHeading();
  void AppendLine(const std::vector<std::string>& cells);
  void Flush();

  std::vector<Column> columns_;
  ByteSink sink_;
  std::vector<size_t> widths_;  // Empty until the heading is out.
  std::vector<std::vector<std::string>> held_;
  size_t held_bytes_ = 0;
  std::string text_;
};

}  // namespace calve
