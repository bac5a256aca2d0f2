#include "stream/decode/flat_object.h"

#include <arrow/record_batch.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "base/text.h"
#include "stream/decode/record_reader.h"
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
    {"a key too long for its lead to be kept", TypeId::kString, {'"' + std::string(61, 'x') + "ı\"", R"("é")"}},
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

  // Some of the columns, half of the time in order. Two records in three are then damaged.
  std::string RandomRecord() {
    std::vector<SampleColumn> columns = kSamples;
    if (random() % 2 == 0) std::ranges::shuffle(columns, random);
    columns.resize(1 + (random() % columns.size()));
    const std::string_view space = random() % 8 == 0 ? " " : "";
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

  // What follows a record must not be taken for its end.
  static std::string Padded(const std::string& text) { return text + "\"}" + std::string(kChunkPadding - 2, '}'); }

  static bool AppendFlat(const std::string& text, ColumnBuilder& root) {
    return AppendFlatObject({Padded(text).data(), text.size()}, root);
  }

  static bool AppendParsed(const std::string& text, ColumnBuilder& root) {
    const std::string spaced = " " + text;  // The space leaves it to the parser.
    const std::string padded = Padded(spaced);
    Chunk chunk{.origin = std::make_shared<Origin>(Origin{.format = std::make_shared<InputFormat>()})};
    chunk.text = {padded.data(), spaced.size()};
    // Not JsonRowParser itself: simdjson lays its types out otherwise in unoptimised code, such as this.
    const std::unique_ptr<RecordReader> reader = MakeJsonReader();
    reader->Open(chunk, 0);
    return reader->Next() && reader->Append(root);
  }

  Layout layout;
  std::mt19937_64 random{1};  // NOLINT(*-random-generator-seed): a failure must replay
};

TEST_F(FlatObject, GivesWhatTheParserGivesOrLeavesNothing) {
  ColumnBuilder quick(layout, 0);
  ColumnBuilder parsed(layout, 0);
  int taken = 0;
  for (int round = 0; round < 30'000; ++round) {
    const std::string text = RandomRecord();
    if (AppendFlat(text, quick)) {
      ++taken;
      ASSERT_TRUE(AppendParsed(text, parsed)) << text;
    }
    quick.EndStruct();
    parsed.EndStruct();
    if (round % 3 == 0) {
      ASSERT_TRUE(quick.FinishBatch()->Equals(*parsed.FinishBatch())) << "at or just before " << text;
    }
  }
  EXPECT_GT(taken, 4'000);
}

TEST_F(FlatObject, SkipsOnlyAWholeValue) {
  int skipped = 0;
  for (int round = 0; round < 30'000; ++round) {
    const std::string text = RandomRecord() + ",";
    const size_t size = SkipFlatValue({Padded(text).data(), text.size()});
    if (size == 0) continue;
    ++skipped;
    std::string value = text.substr(0, size);  // With each escape made a valid one.
    for (size_t at = value.find('\\'); at != std::string::npos; at = value.find('\\', at)) value.replace(at, 2, "n");
    try {
      std::ignore = nlohmann::json::parse(value);
    } catch (const nlohmann::json::exception& error) {
      ASSERT_EQ(error.id, 406) << text;  // A number past any double is still JSON.
    }
  }
  EXPECT_GT(skipped, 5'000);
}

// Four bytes from the edges of each range that UTF-8 knows, at places on both sides of a vector's end.
TEST_F(FlatObject, TakesExactlyTheValidUtf8) {
  constexpr std::string_view kEdges = "a\x80\x8F\x90\x9F\xA0\xBF\xC0\xC1\xC2\xDF\xE0\xE1\xEC\xED\xEF\xF0\xF4\xF5\xFF";
  const size_t edges = kEdges.size();
  for (size_t choice = 0; choice < edges * edges * edges * edges; ++choice) {
    std::string value(choice % 3 == 0 ? 26 + (choice % 7) : 0, 'x');
    for (size_t rest = choice, i = 0; i < 4; ++i, rest /= edges) value += kEdges[rest % edges];
    const std::string text = '"' + value + "\",\xA9";
    ASSERT_EQ(SkipFlatValue({Padded(text).data(), text.size()}) > 0, IsUtf8(value)) << testing::PrintToString(value);
  }
}

TEST_F(FlatObject, KeepsWhatTheRowHadBefore) {
  ColumnBuilder root(layout, 0);
  ASSERT_TRUE(AppendFlat(R"({"n":1})", root));
  EXPECT_FALSE(AppendFlat(R"({"on":true,"n":2})", root));
  EXPECT_FALSE(AppendFlat(R"({"on":true,"real":1,"on":true})", root));
  EXPECT_EQ(std::tuple(root.child(0).length(), root.child(1).length(), root.child(2).length()), std::tuple(1, 0, 0));
}

}  // namespace
}  // namespace calve
