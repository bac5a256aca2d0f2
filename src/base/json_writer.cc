#include "base/json_writer.h"

#include "base/error.h"

namespace calve {
namespace {

bool NeedsJsonEscape(uint8_t byte) { return byte < 0x20 || byte == '"' || byte == '\\'; }

// Without an early exit, so that the loop is vectorised.
bool IsPlainAscii(std::string_view text) {
  uint8_t special = 0;
  for (const char c : text) special |= static_cast<uint8_t>(NeedsJsonEscape(c)) | (static_cast<uint8_t>(c) & 0x80U);
  return special == 0;
}

void AppendJsonEscaped(std::string& out, std::string_view text) {
  if (!IsUtf8(text)) Fail(ErrorKind::kInvalid, "cannot store {}: it is not UTF-8 text", Quote(text));
  for (const char c : text) {
    if (static_cast<uint8_t>(c) < 0x20) {
      out += Format("\\u{:04x}", static_cast<int>(c));
      continue;
    }
    if (NeedsJsonEscape(c)) out += '\\';
    out += c;
  }
}

}  // namespace

JsonWriter& JsonWriter::Key(std::string_view key) {
  String(key);
  text_ += ':';
  after_value_ = false;
  return *this;
}

JsonWriter& JsonWriter::String(std::string_view text) {
  StartValue();
  text_ += '"';
  if (IsPlainAscii(text)) {
    text_ += text;
  } else {
    AppendJsonEscaped(text_, text);
  }
  text_ += '"';
  return *this;
}

JsonWriter& JsonWriter::Long(int64_t number) {
  const fmt::format_int digits(number);
  return Raw({digits.data(), digits.size()});
}

JsonWriter& JsonWriter::Raw(std::string_view json) {
  StartValue();
  text_ += json;
  return *this;
}

JsonWriter& JsonWriter::Open(char bracket) {
  StartValue();
  text_ += bracket;
  after_value_ = false;
  return *this;
}

JsonWriter& JsonWriter::Close(char bracket) {
  text_ += bracket;
  after_value_ = true;
  return *this;
}

}  // namespace calve
