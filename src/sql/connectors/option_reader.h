#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/runtime.h"
#include "sql/text/syntax.h"

namespace calve {

// Flink's spelling: "500ms", "10 s", "1min", "2 hours", or a bare number of milliseconds.
std::optional<Milliseconds> ParseFlinkDuration(std::string_view text);

// Hands out each option of a WITH clause or a hint once. Every fault is a kUsage error that points at the option.
class OptionReader {
 public:
  // Faults of options that are missing point at `offset`.
  OptionReader(Statement statement, size_t offset) : statement_(std::move(statement)), offset_(offset) {}

  // They take the place of earlier ones of the same key.
  void Add(const Statement& statement, const OptionList& options);

  std::optional<std::string> Take(const std::string& key);
  std::string Require(const std::string& key);
  std::optional<bool> TakeFlag(const std::string& key);
  std::optional<int64_t> TakeInteger(const std::string& key);
  std::optional<char> TakeCharacter(const std::string& key);
  std::optional<Milliseconds> TakeDuration(const std::string& key);

  // One of `choices`, whatever the case in which it was given.
  std::optional<std::string> TakeChoice(const std::string& key, std::initializer_list<std::string_view> choices);

  // By their keys without the prefix.
  Properties TakeAll(std::string_view prefix);

  // Refuses an option that has not been taken. `owner` is as in "the kafka connector".
  void Finish(std::string_view owner) const;

  [[noreturn]] void FailAt(const std::string& key, std::string_view problem) const;

 private:
  struct Entry {
    std::string value;
    Statement statement;
    size_t offset = 0;
    bool is_taken = false;
  };

  Statement statement_;
  size_t offset_;
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace calve
