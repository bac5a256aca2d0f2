#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace calve {

// Writes compact JSON straight into a string, placing the commas. The caller keeps it well formed.
class JsonWriter {
 public:
  JsonWriter& BeginObject() { return Open('{'); }
  JsonWriter& EndObject() { return Close('}'); }
  JsonWriter& BeginArray() { return Open('['); }
  JsonWriter& EndArray() { return Close(']'); }

  // Text that is not UTF-8 is a kInvalid error: nothing could read the document.
  JsonWriter& Key(std::string_view key);
  JsonWriter& String(std::string_view text);

  JsonWriter& Long(int64_t number);
  JsonWriter& Bool(bool flag) { return Raw(flag ? "true" : "false"); }
  JsonWriter& Raw(std::string_view json);

  JsonWriter& Member(std::string_view key, std::string_view text) { return Key(key).String(text); }
  JsonWriter& Member(std::string_view key, int64_t number) { return Key(key).Long(number); }

  // Each writes nothing for a value that is empty.
  JsonWriter& MemberIfAny(std::string_view key, std::string_view text) {
    return text.empty() ? *this : Member(key, text);
  }
  JsonWriter& MemberIfAny(std::string_view key, std::optional<int64_t> number) {
    return number ? Member(key, *number) : *this;
  }

  // A member that is an array; `write(*this, item)` writes each item.
  template <typename Items, typename Write>
  JsonWriter& ArrayMember(std::string_view key, const Items& items, const Write& write) {
    Key(key).BeginArray();
    for (const auto& item : items) write(*this, item);
    return EndArray();
  }

  void Reserve(size_t bytes) { text_.reserve(bytes); }
  std::string Finish() { return std::move(text_); }

 private:
  void StartValue() {
    if (std::exchange(after_value_, true)) text_ += ',';
  }
  JsonWriter& Open(char bracket);
  JsonWriter& Close(char bracket);

  std::string text_;
  bool after_value_ = false;
};

}  // namespace calve
