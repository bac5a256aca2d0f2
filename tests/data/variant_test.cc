#include "data/variant.h"

#include <random>

#include "data/fixture.h"
#include "data/variant/shredded.h"

namespace calve {
namespace {

std::string VariantJson(std::string_view metadata, std::string_view value) {
  std::string json;
  AppendVariantAsJson(metadata, value, json);
  return json;
}

std::string ThroughVariant(std::string_view json) {
  const VariantBytes variant = VariantFromJson(json);
  return VariantJson(variant.metadata, variant.value);
}

std::string Unhex(std::string_view hex) { return FromHex(hex).value_or("not hex"); }

TEST(Variant, EncodesAsTheSpecLaysDown) {
  const VariantBytes variant = VariantFromJson(R"({"b": [true, null], "a": "hi"})");
  EXPECT_EQ(ToHex(variant.metadata), "01020001026261");
  EXPECT_EQ(ToHex(variant.value), "0202010007000a03020001020400096869");
  for (const auto& [json, hex] : std::map<std::string, std::string>{{"-128", "0c80"},
                                                                    {"128", "108000"},
                                                                    {"1e5", "14a0860100"},
                                                                    {"4294967296", "180000000001000000"},
                                                                    {"1.50", "200296000000"},
                                                                    {"1e-10", "240a0100000000000000"},
                                                                    {"-0.0", "1c0000000000000080"}}) {
    EXPECT_EQ(ToHex(VariantFromJson(json).value), hex) << json;
  }
}

TEST(Variant, JsonComesBackAsItWas) {
  std::string wide;
  for (int key = 1000; key < 1300; ++key) wide += Format(R"(,"{}":["{}"])", key, std::string(300, 'x'));
  for (const std::string& json : std::vector<std::string>{
           "null", "false", R"("")", "{}", "[]", R"({"":{"":[[],{}]},"z":"é\n\u0000","é":1})", "0.10",
           "-9223372036854775808", "18446744073709551616", std::string(38, '9'), "0." + std::string(38, '1'), "1e+300",
           "5e-324", "-0.0", "{" + wide.substr(1) + "}", std::string(100, '[') + std::string(100, ']')}) {
    EXPECT_EQ(ThroughVariant(json), json);
  }
  EXPECT_EQ(ThroughVariant(" 1.5" + std::string(50, '0') + "\n"), "1.5");
}

TEST(Variant, RefusesWhatItCannotKeep) {
  const auto refuses = [](const std::string& json, const std::string& cause) {
    EXPECT_THAT([&] { VariantFromJson(json); }, FailsWith(ErrorKind::kInvalid, cause)) << json;
  };
  for (const char* json : {"", "1,2", "1],[2", "[1,]", "{\"a\"}", "01", "1.", "-", "1e", "1x", "nul", "truer", "+1",
                           "\"\xff\"", "[1", R"("\x")", "{\"a\":1,}"}) {
    refuses(json, "not valid JSON");
  }
  for (const std::string& json : std::vector<std::string>{"1e999", "1e-999", std::string(39, '7')}) {
    refuses(json, "exactly");
  }
  refuses(R"({"a":1,"b":2,"\u0061":3})", "twice");
  refuses(std::string(101, '[') + std::string(101, ']'), "--max-nesting");
  EXPECT_EQ(ThroughVariant("[1]"), "[1]");
}

TEST(Variant, DamageIsAnErrorAndNeverACrash) {
  const std::string no_names = Unhex("010000");
  EXPECT_THAT([&] { VariantJson(no_names, Unhex("0303000000030c0100")); }, FailsWith(ErrorKind::kInvalid, "overlap"));
  EXPECT_THAT([&] { VariantJson(no_names, Unhex("fc")); }, FailsWith(ErrorKind::kInvalid, "type 63"));
  EXPECT_THAT([&] { VariantJson(Unhex("020000"), Unhex("00")); }, FailsWith(ErrorKind::kInvalid, "version 2"));
  const VariantBytes whole = VariantFromJson(R"({"a":[1,2.5,"x",{"b":1e99}],"c":{"d":null,"a":123456789012}})");
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    VariantBytes damaged = whole;
    std::string& part = round % 4 == 0 ? damaged.metadata : damaged.value;
    part[random() % part.size()] = static_cast<char>(random());
    try {
      VariantJson(damaged.metadata, damaged.value);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

std::shared_ptr<arrow::DataType> Shredded(const std::shared_ptr<arrow::DataType>& typed) {
  return arrow::struct_({{"value", arrow::binary()}, {"typed_value", typed}});
}

// The rows are [metadata, value, typed_value], where M stands for metadata with the names a, b and c.
std::vector<std::string> Rebuilt(const std::shared_ptr<arrow::DataType>& typed, const std::string& rows) {
  const auto type = arrow::struct_({{"metadata", arrow::binary()}, {"value", arrow::binary()}, {"typed_value", typed}});
  const std::string json = Join(Split(rows, 'M'), R"("\u0001\u0003\u0000\u0001\u0002\u0003abc")");
  const arrow::StructArray variants(
      RebuildVariants(Unwrap(arrow::json::ArrayFromJSONString(type, json))->Slice(1)->data()));
  Check(variants.ValidateFull());
  std::vector<std::string> texts;
  for (int64_t row = 0; row < variants.length(); ++row) {
    const auto part = [&](int index) { return CellBytes(*variants.field(index)->data())[row]; };
    texts.push_back(variants.IsNull(row) ? "none" : VariantJson(part(0), part(1)));
  }
  return texts;
}

TEST(Variant, ShreddedPartsArePutBack) {
  const auto object =
      arrow::struct_({{"c", Shredded(arrow::int8())}, {"a", Shredded(arrow::list(Shredded(arrow::utf8())))}});
  EXPECT_THAT(Rebuilt(object, R"([null, null, [M, null, null], [M, "\u0004", null],
      [M, null, [[null, null], [null, null]]],
      [M, null, [["\u0000", null], [null, [[null, "x"], ["\u0008", null], [null, null]]]]],
      [M, "\u0002\u0001\u0001\u0000\u0001\u0004", [[null, 7], [null, []]]]])"),
              testing::ElementsAre("none", "null", "true", "{}", R"({"a":["x",false,null],"c":null})",
                                   R"({"a":[],"b":true,"c":7})"));
}

TEST(Variant, ShreddingThatBreaksTheRulesIsRefused) {
  const auto refuses = [](const std::shared_ptr<arrow::DataType>& typed, const std::string& row, const char* cause) {
    EXPECT_THAT([&] { Rebuilt(typed, "[null, " + row + "]"); }, FailsWith(ErrorKind::kInvalid, cause));
  };
  const auto object = [](const char* name) { return arrow::struct_({{name, Shredded(arrow::int8())}}); };
  refuses(arrow::int8(), R"([M, "\u0004", 1])", "both a value and a typed value");
  refuses(arrow::uint32(), "[M, null, 1]", "cannot be stored as");
  refuses(object("a"), R"([M, "\u0004", [[null, 1]]])", "not an object");
  refuses(object("b"), R"([M, "\u0002\u0001\u0001\u0000\u0001\u0004", [[null, 1]]])", "twice");
  refuses(object("d"), "[M, null, [[null, 1]]]", "lacks the name");
}

}  // namespace
}  // namespace calve
