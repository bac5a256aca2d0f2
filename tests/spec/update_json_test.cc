#include "spec/codec/update_json.h"

#include <gmock/gmock.h>

#include <set>

#include "base/error.h"

namespace calve {
namespace {

// The members are in the order in which Calve writes them. Iceberg Java's server reads each kind in tests/catalog.
TEST(UpdateJson, EveryKindOfUpdateReadsAndWritesBack) {
  std::set<size_t> kinds;
  for (const std::string_view json : {
           R"({"action":"assign-uuid","uuid":"u"})",
           R"({"action":"upgrade-format-version","format-version":3})",
           R"({"action":"add-schema","schema":{"type":"struct","schema-id":2,"fields":[]}})",
           R"({"action":"set-current-schema","schema-id":-1})",
           R"({"action":"add-spec","spec":{"spec-id":1,"fields":[]}})",
           R"({"action":"set-default-spec","spec-id":1})",
           R"({"action":"add-sort-order","sort-order":{"order-id":0,"fields":[]}})",
           R"({"action":"set-default-sort-order","sort-order-id":0})",
           R"({"action":"add-snapshot","snapshot":{"snapshot-id":7,"timestamp-ms":1,"manifest-list":"m"}})",
           R"({"action":"set-snapshot-ref","ref-name":"r","snapshot-id":7,"type":"tag","max-ref-age-ms":5})",
           R"({"action":"remove-snapshots","snapshot-ids":[7,9223372036854775807]})",
           R"({"action":"remove-snapshot-ref","ref-name":"r"})",
           R"({"action":"set-location","location":"l"})",
           R"({"action":"set-properties","updates":{"a":"\"b"}})",
           R"({"action":"remove-properties","removals":["a"]})",
           // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): one update on two lines.
           R"({"action":"set-statistics","snapshot-id":7,"statistics":{"snapshot-id":7,"statistics-path":"s",)"
           R"("file-size-in-bytes":2,"file-footer-size-in-bytes":1,"blob-metadata":[]}})",
           R"({"action":"remove-statistics","snapshot-id":7})",
           R"({"action":"add-encryption-key","encryption-key":{"key-id":"k","encrypted-key-metadata":"AA=="}})",
           R"({"action":"remove-encryption-key","key-id":"k"})",
       }) {
    const Update update = ReadUpdateJson(JsonDocument(json).root());
    JsonWriter out;
    WriteUpdateJson(out, update);
    EXPECT_EQ(out.Finish(), json);
    kinds.insert(update.index());
  }
  EXPECT_EQ(kinds.size(), std::variant_size_v<Update>);
}

TEST(UpdateJson, EveryKindOfRequirementReadsAndWritesBack) {
  std::set<size_t> kinds;
  for (const std::string_view json : {
           R"({"type":"assert-create"})",
           R"({"type":"assert-table-uuid","uuid":"u"})",
           R"({"type":"assert-ref-snapshot-id","ref":"main","snapshot-id":7})",
           R"({"type":"assert-ref-snapshot-id","ref":"main","snapshot-id":null})",
           R"({"type":"assert-last-assigned-field-id","last-assigned-field-id":1})",
           R"({"type":"assert-current-schema-id","current-schema-id":2})",
           R"({"type":"assert-last-assigned-partition-id","last-assigned-partition-id":3})",
           R"({"type":"assert-default-spec-id","default-spec-id":4})",
           R"({"type":"assert-default-sort-order-id","default-sort-order-id":5})",
       }) {
    const Requirement requirement = ReadRequirementJson(JsonDocument(json).root());
    JsonWriter out;
    WriteRequirementJson(out, requirement);
    EXPECT_EQ(out.Finish(), json);
    kinds.insert(requirement.index());
  }
  EXPECT_EQ(kinds.size(), std::variant_size_v<Requirement>);
}

TEST(UpdateJson, WhatIsUnknownOrIncompleteIsRefused) {
  for (const std::string_view json : {R"({"action":"new"})", R"({"action":"set-properties"})", R"({"type":"new"})"}) {
    EXPECT_THROW(ReadUpdateJson(JsonDocument(json).root()), Error) << json;
    EXPECT_THROW(ReadRequirementJson(JsonDocument(json).root()), Error) << json;
  }
}

}  // namespace
}  // namespace calve
