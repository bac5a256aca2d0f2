// What is settled when a job is planned, for ReadRequest.java.
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "flink/bridge.h"
#include "flink/source/request.h"
#include "spec/codec/json.h"
#include "stream/query/history_source.h"
#include "table/changelog/consumer_tags.h"
#include "table/changelog/start_point.h"
#include "table/inspect/metadata_scan.h"

namespace calve::jni {
namespace {

std::optional<SnapshotId> IdOf(const Snapshot* snapshot) {
  return snapshot != nullptr ? std::optional(snapshot->id) : std::nullopt;
}

class ReadOptions {
 public:
  ReadOptions(const Table& table, const Properties& options) : table_(table), options_(options) {}

  std::optional<int64_t> Integer(std::string_view key) const {
    return options_.contains(key) ? std::optional(GetInteger(options_, key, 0)) : std::nullopt;
  }

  std::optional<SnapshotId> SnapshotBy(std::string_view id_key, std::string_view tag_key) const {
    if (!options_.contains(tag_key)) return Integer(id_key);
    if (options_.contains(id_key)) Fail(ErrorKind::kUsage, "give '{}' or '{}', not both", id_key, tag_key);
    return IdOf(ChooseSnapshot(table_, {.ref = GetString(options_, tag_key)}).snapshot);
  }

  SnapshotChoice Choice() const {
    const auto given = options_.count("snapshot-id") + options_.count("as-of-timestamp") + options_.count("tag");
    if (given + options_.count("branch") > 1) {
      Fail(ErrorKind::kUsage, "give only one of 'snapshot-id', 'as-of-timestamp', 'tag' and 'branch'");
    }
    SnapshotChoice choice{.snapshot_id = Integer("snapshot-id"), .as_of_ms = Integer("as-of-timestamp")};
    for (const char* key : {"tag", "branch"}) {
      if (options_.contains(key)) choice.ref = GetString(options_, key);
    }
    return choice;
  }

  // For a read of changes.
  void Start(const Snapshot* head, SourcePosition& position) const {
    const std::string strategy = ToUpper(GetString(options_, "starting-strategy"));
    const std::optional<SnapshotId> given = SnapshotBy("start-snapshot-id", "start-tag");
    const std::optional<int64_t> time_ms = Integer("start-snapshot-timestamp");
    if (given && (strategy.empty() || strategy == "INCREMENTAL_FROM_SNAPSHOT_ID") && !time_ms) {
      // One that has expired matters only to a job that has yet to start, which then fails to find it.
      const Snapshot* first = strategy.empty() ? nullptr : table_.metadata().FindSnapshot(*given);
      position.at = first != nullptr ? StartBefore(first) : given;
    } else if (time_ms && (strategy.empty() || strategy == "INCREMENTAL_FROM_SNAPSHOT_TIMESTAMP") && !given) {
      position.at = StartAtTime(table_.metadata(), head, *time_ms);
    } else if (given || time_ms || strategy.starts_with("INCREMENTAL_FROM_SNAPSHOT_")) {
      Fail(ErrorKind::kUsage,
           "give 'start-snapshot-id' with INCREMENTAL_FROM_SNAPSHOT_ID, or 'start-snapshot-timestamp' with "
           "INCREMENTAL_FROM_SNAPSHOT_TIMESTAMP, or either without a 'starting-strategy'");
    } else if (strategy.empty() || strategy == "TABLE_SCAN_THEN_INCREMENTAL") {
      position.at = IdOf(head);
      position.scans_first = head != nullptr;
    } else if (strategy == "INCREMENTAL_FROM_LATEST_SNAPSHOT") {
      position.at = StartBefore(head);
    } else if (strategy == "INCREMENTAL_FROM_LATEST_SNAPSHOT_EXCLUSIVE") {
      position.at = IdOf(head);
    } else if (strategy != "INCREMENTAL_FROM_EARLIEST_SNAPSHOT") {
      Fail(ErrorKind::kUsage, "there is no 'starting-strategy' {}", Quote(strategy));
    }
  }

  // By whole names, as the table's properties are among the options.
  bool HasStart() const {
    return options_.contains("starting-strategy") || options_.contains("start-snapshot-id") ||
           options_.contains("start-tag") || options_.contains("start-snapshot-timestamp");
  }

 private:
  const Table& table_;
  const Properties& options_;
};

int64_t SplitBytesOption(const Properties& options) {
  const std::string text = GetString(options, "split-size", "32MiB");
  const std::optional<int64_t> bytes = ParseByteSize(text);
  if (!bytes || *bytes <= 0) Fail(ErrorKind::kUsage, "'split-size' takes a size such as 32MiB, not {}", Quote(text));
  return *bytes;
}

// Settles the read options on the table as it is now. The result is the JSON of a request, without the members that a
// query adds (see ReadRequest.java), and with "start", its first position. kUsage for a bad option.
//
// With `has_own_schema`, an old snapshot is read under its own schema and not the table's.
std::string ResolveSource(const Table& table, const std::string& metadata_table, const Properties& options,
                          bool has_own_schema) {
  const ReadOptions reader(table, options);
  const SnapshotChoice choice = reader.Choice();
  const ChosenSnapshot chosen = ChooseSnapshot(table, choice);
  const bool is_streaming = GetBoolean(options, "streaming", false);
  const std::optional<SnapshotId> end = reader.SnapshotBy("end-snapshot-id", "end-tag");
  const bool reads_changes = is_streaming || end || reader.HasStart();
  const bool travels = choice.snapshot_id || choice.as_of_ms || options.contains("tag");
  if (reads_changes && !metadata_table.empty()) Fail(ErrorKind::kUsage, "a metadata table has no changes to read");
  if (reads_changes && travels) {
    Fail(ErrorKind::kUsage, "a read of changes starts by 'start-snapshot-id' or 'start-tag', not by time travel");
  }
  Schema schema = has_own_schema ? *chosen.schema : table.metadata().schema();
  if (!metadata_table.empty()) schema = MetadataScan(table, metadata_table, {.at = choice}).schema();
  const bool is_changelog = GetBoolean(options, "changelog", reads_changes && !schema.identifier_field_ids.empty());
  const std::string consumer = GetString(options, "consumer");
  if (!consumer.empty()) CheckConsumerName(consumer);
  if (!consumer.empty() && (!is_streaming || end)) Fail(ErrorKind::kUsage, "a 'consumer' is for a read without end");

  SourcePosition start{.table_uuid = table.metadata().uuid,
                       .is_bounded = !is_streaming || end,
                       .is_ordered = reads_changes && (is_changelog || !consumer.empty())};
  if (start.is_bounded) start.end = end ? end : IdOf(chosen.snapshot);
  if (!metadata_table.empty()) {
    start.metadata_location = table.version().metadata_location;
    if (travels || choice.ref) start.at = start.end;
  } else if (reads_changes) {
    reader.Start(end ? ChooseSnapshot(table, {.snapshot_id = end}).snapshot : chosen.snapshot, start);
  } else {
    start.at = start.end;
    start.scans_first = start.end.has_value();
  }

  JsonWriter out;
  out.BeginObject().Member("table", start.table_uuid).Member("metadata-table", metadata_table);
  out.Member("branch", GetString(options, "branch", kMainBranch)).Member("consumer", consumer);
  out.Member("split-bytes", SplitBytesOption(options)).Member("start", SerializeSourcePosition(start));
  out.Key("bounded").Bool(start.is_bounded).Key("ordered").Bool(start.is_ordered);
  out.Key("changelog").Bool(is_changelog && reads_changes);
  WriteSchemaJson(out.Key("schema"), schema);
  return out.EndObject().Finish();
}

}  // namespace

CALVE_JNI(jstring, NativePlanner, resolve, jlong table, jstring metadata_table, jobjectArray options, jboolean own) {
  return Guarded(env, [&] {
    return ToJava(env, ResolveSource(*FromHandle<Table>(table), FromJava(env, metadata_table),
                                     PropertiesFromJava(env, options), own == JNI_TRUE));
  });
}

CALVE_JNI(jobjectArray, NativePlanner, offsets, jlong table, jstring stream, jstring topic) {
  return Guarded(env, [&] {
    const TopicPosition position =
        OffsetsAtHead(*FromHandle<Table>(table), FromJava(env, stream), FromJava(env, topic));
    std::vector<std::string> offsets;
    offsets.reserve(position.partitions.size());
    for (const PartitionPosition& partition : position.partitions) offsets.push_back(std::to_string(partition.offset));
    return StringsToJava(env, offsets);
  });
}

}  // namespace calve::jni
