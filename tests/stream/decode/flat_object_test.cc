#include "stream/decode/flat_object.h"

#include <arrow/record_batch.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/text.h"
#include "stream/decode/json_row_parser.h"
#include "stream/source/chunk.h"

namespace calve {
namespace {

struct SampleColumn {
  std::string name;
  TypeId type;
  std::vector<std::string> values;
};

const std::vector<SampleColumn> kSamples = {
    {"n", TypeId::kLong, {"0", "-7", "12345678", "123456789012", "null", "[1]"}},
    {"real", TypeId::kDouble, {"0.5", "-1234567.1234567", "1e3", "17"}},
    {"on", TypeId::kBoolean, {"true", "false"}},
    {"day", TypeId::kDate, {R"("2026-01-31")", R"("2024-02-29")"}},
    {"at", TypeId::kTimestampTz, {R"("2026-01-31T10:20:30.123Z")"}},
    {"s", TypeId::kString, {R"("")", R"("a,b:}")", "\"数据湖 é\"", R"("\"")", R"({"n":1})"}},
    {"a key longer than sixteen bytes", TypeId::kString, {'"' + std::string(61, 'x') + "ı\"", R"("é")"}},
};

class FlatObject : public testing::Test {
 protected:
  FlatObject() {
    layout.columns.push_back({.rule = {.field = {.id = -1, .type = {.id = TypeId::kStruct}}}});
    for (const SampleColumn& sample : kSamples) {
      const auto index = static_cast<int32_t>(layout.columns.size());
      layout.columns.push_back({.rule = {.field = {.id = index, .name = sample.name, .type = Primitive(sample.type)}}});
      layout.columns.front().by_name[sample.name] = index - 1;
      layout.columns.front().children.push_back(index);
    }
    layout.schema = std::make_shared<Schema>(Schema{.fields = ToField(layout.columns, 0).type.fields});
  }

  // Some of the columns in any order. Two records in three are then damaged.
  std::string RandomRecord() {
    std::vector<SampleColumn> columns = kSamples;
    std::ranges::shuffle(columns, random);
    columns.resize(1 + (random() % columns.size()));
    const std::string_view space = random() % 2 == 0 ? " " : "";
    std::string text = "{";
    for (const SampleColumn& column : columns) {
      if (text.size() > 1) text += Format(",{}", space);
      text += Format("\"{}\":{}{}", column.name, space, column.values[random() % column.values.size()]);
    }
    text += '}';
    constexpr std::string_view kTelling = "\"\",,::{}[] \t\\0-.e\xC3\xA9";
    for (uint64_t faults = random() % 3; faults > 0; --faults) {
      const size_t at = random() % text.size();
      const size_t removed = random() % 2;
      text.replace(at, removed, random() % 2, kTelling[random() % kTelling.size()]);
    }
    return text;
  }

  // The padding is of quotes, which must not be taken for the record's.
  static std::string Padded(const std::string& text) { return text + std::string(kChunkPadding, '"'); }

  std::optional<std::string> Row(const std::string& text) const {
    ColumnBuilder root(layout, 0);
    if (!JsonRowParser().Append({Padded(text).data(), text.size()}, root) || !root.EndStruct()) return std::nullopt;
    return root.FinishBatch()->ToString();
  }

  bool IsSplit(const std::string& text) const {
    ColumnBuilder root(layout, 0);
    ScalarTokens tokens;
    return SplitFlatObject({Padded(text).data(), text.size()}, root, tokens);
  }

  Layout layout;
  std::mt19937_64 random{1};  // NOLINT(*-random-generator-seed): a failure must replay
};

TEST_F(FlatObject, GivesWhatTheParserGives) {
  int split = 0;
  for (int round = 0; round < 20'000; ++round) {
    const std::string text = RandomRecord();
    if (!IsSplit(text)) continue;
    ++split;
    ASSERT_EQ(Row(text), Row(" " + text)) << text;  // The space leaves it to the parser.
  }
  EXPECT_GT(split, 4'000);
}

TEST_F(FlatObject, LeavesARecordOfVeryManyQuotesToTheParser) {
  for (size_t quotes = 200; quotes < 600; ++quotes) EXPECT_FALSE(IsSplit("{" + std::string(quotes, '"') + "}"));
}

TEST_F(FlatObject, LeavesARepeatedKeyToTheParser) {
  EXPECT_TRUE(IsSplit(R"({"n":1,"on":true})"));
  EXPECT_FALSE(IsSplit(R"({"n":1,"n":2})"));
}

}  // namespace
}  // namespace calve
