// One JSON scalar, as it was written, into its column. Each is false if the column cannot hold it or it is not JSON.
#pragma once

#include <cstring>
#include <string_view>

#include "stream/columns/column_builder.h"
#include "stream/format/cells.h"

namespace calve {

// As ==, but with the word's length known to the compiler, so that it makes no call.
[[gnu::always_inline]] inline bool IsWord(std::string_view token, std::string_view word) {
  return token.size() == word.size() && std::memcmp(token.data(), word.data(), word.size()) == 0;
}

// `token` is the value as it was written.
[[gnu::noinline]] inline bool AppendScalar(const Scalar& scalar, std::string_view token, ColumnBuilder& column) {
  if (!column.rule().json_text || scalar.kind == DatumKind::kNull) return column.Append(scalar);
  column.AppendBytes(token);
  return true;
}

// For a scalar token with no escape, in a padded text.
[[gnu::always_inline]] inline bool AppendToken(std::string_view token, ColumnBuilder& column) {
  const Shortcut shortcut = column.shortcut();
  if (token.front() == '"') {
    const std::string_view text(token.data() + 1, token.size() - 2);
    if (shortcut == Shortcut::kString) {
      column.AppendPaddedBytes(text);
      return true;
    }
    if (int32_t days = 0; shortcut == Shortcut::kDate && ParseUsualDate(text, days)) {
      column.AppendFixed(days);
      return true;
    }
    return (shortcut == Shortcut::kTimestamp && column.AppendTimestamp(text)) ||
           AppendScalar({.kind = DatumKind::kString, .text = text}, token, column);
  }
  if (int64_t integer = 0; shortcut == Shortcut::kLong && ParsePaddedInteger(token, integer)) {
    column.AppendFixed(integer);
    return true;
  }
  if (double real = 0; shortcut == Shortcut::kDouble && ParsePaddedDecimal(token, real)) {
    column.AppendFixed(real);
    return true;
  }
  if (IsWord(token, "null")) {
    column.AppendNulls(1);
    return !column.rule().field.required;
  }
  if (IsWord(token, "true") || IsWord(token, "false")) {
    if (shortcut != Shortcut::kBoolean)
      return AppendScalar({.kind = DatumKind::kBoolean, .text = token}, token, column);
    column.AppendFixed(token.front() == 't');
    return true;
  }
  return IsJsonNumber(token) && AppendScalar({.kind = DatumKind::kNumber, .text = token}, token, column);
}

}  // namespace calve
