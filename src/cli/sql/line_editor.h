#pragma once

#include <histedit.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace calve {

// Lines from the terminal, with editing, completion and a history that outlives the process.
class LineEditor {
 public:
  // From the line up to the cursor to the words that could replace its last.
  using Completion = std::function<std::vector<std::string>(const std::string& line)>;

  explicit LineEditor(Completion complete);
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;

  // With its line break. Nothing at the end of the input, or after a signal.
  std::optional<std::string> Read(std::string prompt);

  // The history file gets it without its secrets.
  void Remember(const std::string& entry);

 private:
  using HistoryHandle = std::unique_ptr<History, decltype(&history_end)>;

  static LineEditor& Of(EditLine* editor);
  HistoryHandle LoadHistory() const;
  unsigned char Complete();

  Completion complete_;
  std::string history_path_;
  std::string prompt_;
  HistoryHandle history_;
  std::unique_ptr<EditLine, decltype(&el_end)> editor_;
};

}  // namespace calve
