// Flink's and Spark's literals and constructors.
#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "sql/dialect/rewriter.h"

namespace calve {
namespace {

constexpr auto kNumberSuffixes = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"BD", ""}, {"L", "BIGINT"}, {"S", "SMALLINT"}, {"Y", "TINYINT"}, {"D", "DOUBLE"}, {"F", "FLOAT"}});

// DuckDB would read 1L as 1 under the name L, and 0x1F as 0.
size_t RewriteSuffixedNumber(Rewriter& rewriter, size_t at) {
  const std::string text = ToUpper(rewriter.At(at).text);
  if (rewriter.At(at - 1).Is(".") || rewriter.At(at - 1).Is("INTERVAL")) return at;
  if (text.starts_with("0X") || (text.starts_with("0B") && text != "0BD")) {
    rewriter.Write(Format("CAST({} AS BIGINT)", SqlString(ToLower(text))), at);
    return at + 1;
  }
  for (const auto& [suffix, type] : kNumberSuffixes) {
    if (!text.ends_with(suffix)) continue;
    const std::string number = text.substr(0, text.size() - suffix.size());
    if (number.find_first_not_of(type.ends_with("INT") ? "0123456789" : "0123456789.E+-") != std::string::npos) break;
    rewriter.Write(type.empty() ? number : Format("CAST({} AS {})", number, type), at);
    return at + 1;
  }
  return at;
}

bool IsConstantKey(const Rewriter& rewriter, TokenRange item) {
  const SqlToken::Kind kind = rewriter.At(item.begin).kind;
  return item.size() == 1 && (kind == SqlToken::Kind::kString || kind == SqlToken::Kind::kNumber);
}

void EmitEvery(Rewriter& rewriter, std::span<const TokenRange> items, size_t first, size_t step) {
  for (size_t i = first; i < items.size(); i += step) {
    if (i > first) rewriter.Write(",", items[i].begin);
    rewriter.Emit(items[i]);
  }
}

// DuckDB's own map(keys, values) takes two lists, and map[key] may be a look-up in a column of that name.
bool RewriteMap(Rewriter& rewriter, size_t at, std::span<const TokenRange> items) {
  if (items.empty() || items.size() % 2 != 0) return false;
  if (rewriter.At(at + 1).Is("(") && items.size() == 2 && !IsConstantKey(rewriter, items[0])) return false;
  rewriter.Write("map([", at);
  EmitEvery(rewriter, items, 0, 2);
  rewriter.Write("], [", at);
  EmitEvery(rewriter, items, 1, 2);
  rewriter.Write("])", at);
  return true;
}

void RewriteNamedStruct(Rewriter& rewriter, size_t at, std::span<const TokenRange> items) {
  if (items.empty() || items.size() % 2 != 0) rewriter.FailAt(at, "named_struct takes names and values by turns");
  for (size_t i = 0; i < items.size(); i += 2) {
    const SqlToken& name = rewriter.At(items[i].begin);
    if (items[i].size() != 1 || name.kind != SqlToken::Kind::kString) {
      rewriter.FailAt(items[i].begin, "expected a field's name in single quotes");
    }
    rewriter.Write(Format("{} {} :=", i == 0 ? "struct_pack(" : ",", EngineName(name.text)), items[i].begin);
    rewriter.Emit(items[i + 1]);
  }
  rewriter.Write(")", at);
}

// struct(a, 1 AS b) has the fields a and b. Unless all have names, they go by position.
void RewriteStruct(Rewriter& rewriter, size_t at, std::vector<TokenRange> items) {
  std::vector<std::string> names;
  for (TokenRange& item : items) {
    const SqlToken& last = rewriter.At(item.end - 1);
    const bool has_alias = item.size() > 2 && rewriter.At(item.end - 2).Is("AS");
    const bool is_column = item.size() == 1 || (item.size() == 3 && rewriter.At(item.end - 2).Is("."));
    if (last.is_name() && (has_alias || (is_column && !IsAmong(last, " NULL TRUE FALSE ")))) names.push_back(last.text);
    if (has_alias) item.end -= 2;
  }
  const bool is_named = names.size() == items.size();
  rewriter.Write(is_named ? "struct_pack(" : "row(", at);
  for (size_t i = 0; i < items.size(); ++i) {
    rewriter.Write((i > 0 ? "," : "") + (is_named ? EngineName(names[i]) + " :=" : ""), items[i].begin);
    rewriter.Emit(items[i]);
  }
  rewriter.Write(")", at);
}

}  // namespace

size_t RewriteLiteral(Rewriter& rewriter, size_t at) {
  if (rewriter.At(at).kind == SqlToken::Kind::kNumber) return RewriteSuffixedNumber(rewriter, at);
  const SqlToken& digits = rewriter.At(at + 1);
  if (!rewriter.At(at).Is("X") || digits.kind != SqlToken::Kind::kString || digits.offset != rewriter.At(at).end) {
    return at;
  }
  if (!FromHex(digits.text)) rewriter.FailAt(at + 1, "expected pairs of hexadecimal digits");
  rewriter.Write(Format("from_hex('{}')", digits.text), at);
  return at + 2;
}

size_t RewriteConstructor(Rewriter& rewriter, size_t at) {
  const SqlToken& word = rewriter.At(at);
  const size_t close = rewriter.CloseOf(at + 1);
  if (close == 0 || !IsAmong(word, " MAP ARRAY NAMED_STRUCT STRUCT ")) return at;
  const bool is_square_map = word.Is("MAP") && rewriter.At(at + 1).Is("[") && !rewriter.At(at - 1).Is(".");
  if (!is_square_map && !IsCall(rewriter, at)) return at;
  const std::vector<TokenRange> items = rewriter.ItemsIn(at + 1);
  if (word.Is("MAP")) return RewriteMap(rewriter, at, items) ? close + 1 : at;
  if (word.Is("ARRAY")) {
    size_t first = at + 2;
    while (rewriter.At(first).Is("(") && items.size() == 1) ++first;
    if (IsAmong(rewriter.At(first), " SELECT WITH FROM VALUES ")) return at;
    rewriter.Write("list_value(", at);
    EmitEvery(rewriter, items, 0, 1);
    rewriter.Write(")", at);
  } else if (word.Is("STRUCT")) {
    RewriteStruct(rewriter, at, items);
  } else {
    RewriteNamedStruct(rewriter, at, items);
  }
  return close + 1;
}

}  // namespace calve
