// Turns snapshots into splits, for NativePlanner.java.
#include <algorithm>
#include <deque>
#include <utility>

#include "base/error.h"
#include "flink/bridge.h"
#include "flink/source/request.h"
#include "flink/source/split.h"
#include "table/changelog/change_cursor.h"
#include "table/changelog/file_diff.h"
#include "table/scan/time_travel.h"

namespace calve::jni {
namespace {

// Each split's work and first position, in turn.
using SplitTexts = std::vector<std::string>;

// Cuts large files and gathers small ones, to about the size that the request asks for.
class SplitPacker {
 public:
  SplitPacker(const SourceRequest& request, SnapshotId snapshot_id, SplitTexts& out)
      : request_(request), work_{.snapshot_id = snapshot_id}, out_(out) {}

  void Add(const FileTask& task) {
    constexpr int64_t kOpeningBytes = int64_t{1} << 20;
    const int64_t size = task.data.file.file_size;
    int64_t begin = 0;
    for (const FileSplit& part : SplitsOf(task.data.file)) {
      const int64_t bytes = std::min(part.end, size) - begin;
      if (part.end < size && bytes_ + bytes < request_.split_bytes) continue;
      work_.pieces.push_back({.task = task, .range = {.begin = std::exchange(begin, part.end), .end = part.end}});
      bytes_ += std::max(bytes, kOpeningBytes);
      if (bytes_ >= request_.split_bytes) Flush();
    }
  }

  void Flush() {
    if (work_.pieces.empty()) return;
    out_.insert(out_.end(), {SerializeSplit({request_.table_uuid, work_}), "0:0"});
    work_.pieces.clear();
    bytes_ = 0;
  }

 private:
  const SourceRequest& request_;
  FilesWork work_;
  int64_t bytes_ = 0;
  SplitTexts& out_;
};

class SplitPlanner {
 public:
  SplitPlanner(Table table, SourceRequest request) : table_(std::move(table)), request_(std::move(request)) {}

  // Plans what the table has after `position`, and moves that. False if nothing will ever follow.
  bool Plan(SourcePosition& position, SplitTexts& out) {
    table_.Refresh();
    RequireSameTable(table_, position.table_uuid);
    if (request_.is_ordered && !position.is_ordered) {
      Fail(ErrorKind::kUsage, "the state of this read of {} was saved without 'changelog' and 'consumer'",
           table_.Label());
    }
    if (!position.is_bounded) RequireEndlessRequest(table_, request_);
    if (!position.metadata_location.empty()) {
      out.insert(out.end(), {SplitOf(InspectionWork{position.metadata_location, position.at}), "0"});
      return false;
    }
    if (position.is_ordered) {
      if (position.is_bounded && !position.end) return false;
      AddChanges(position.scans_first ? std::nullopt : position.at, {position.end, position.scans_first}, out);
      return false;
    }
    if (std::exchange(position.scans_first, false)) AddScan(Require(position.at.value()), out);
    const Snapshot* end = position.end ? &Require(*position.end) : table_.metadata().Head(request_.branch);
    if (position.is_bounded && !position.end) return false;
    for (const Snapshot* step : StepsTo(end, position.at)) {
      AddStep(position.at, *step, out);
      position.at = step->id;
    }
    return !position.is_bounded;
  }

 private:
  const Snapshot& Require(SnapshotId id) const { return *ChooseSnapshot(table_, {.snapshot_id = id}).snapshot; }

  template <typename Work>
  std::string SplitOf(Work work) const {
    return SerializeSplit({request_.table_uuid, std::move(work)});
  }

  // Where no chain of commits leads from `from`, one step crosses the gap.
  std::deque<const Snapshot*> StepsTo(const Snapshot* end, std::optional<SnapshotId> from) const {
    const TableMetadata& table = table_.metadata();
    std::deque<const Snapshot*> steps;
    for (const Snapshot* at = end; at != nullptr && at->id != from && steps.size() < table.snapshots.size();
         at = table.ParentOf(*at)) {
      steps.push_front(at);
    }
    if (!from || steps.empty()) return steps;
    if (table.FindSnapshot(*from) == nullptr) {
      Fail(ErrorKind::kNotFound,
           "cannot go on from snapshot {} of {}, which it does not have. It may have expired: a read with the option "
           "'consumer' keeps its snapshot",
           *from, table_.Label());
    }
    return steps.front()->parent_id == from ? steps : std::deque{end};
  }

  void AddScan(const Snapshot& snapshot, SplitTexts& out) const {
    RequireRequestedColumns(table_, request_, snapshot);
    SplitPacker packer(request_, snapshot.id, out);
    int64_t wanted = request_.limit;
    PlanScan(table_, {.snapshot = &snapshot, .filter = request_.filter}, [&](const FileTask& task) {
      packer.Add(task);
      if (task.deletes.empty()) wanted -= task.data.file.record_count;
      return wanted > 0;
    });
    packer.Flush();
  }

  void AddChanges(std::optional<SnapshotId> from, ChangesWork work, SplitTexts& out) const {
    out.insert(out.end(), {SplitOf(work), SerializeCursor({.table_uuid = request_.table_uuid, .from = from})});
  }

  // Only the rows can tell what a commit that removes files amounts to.
  void AddStep(std::optional<SnapshotId> from, const Snapshot& to, SplitTexts& out) {
    if (!from) {
      AddScan(to, out);
      return;
    }
    if (to.parent_id == from && to.operation == Operation::kReplace) return;
    const std::vector<ChangedFile> files = differ_.Diff(table_, &Require(*from), to);
    if (std::ranges::any_of(files, [](const ChangedFile& file) { return file.before.has_value(); })) {
      AddChanges(from, {.to = to.id}, out);
      return;
    }
    RequireRequestedColumns(table_, request_, to);
    SplitPacker packer(request_, to.id, out);
    for (const ChangedFile& file : files) {
      const DataFile& data = file.after.value().data.file;
      if (FileFilter(request_.filter, table_.metadata().SpecById(data.spec_id)).MayMatch(data)) packer.Add(*file.after);
    }
    packer.Flush();
  }

  Table table_;
  SourceRequest request_;
  FileDiffer differ_;
};

}  // namespace

CALVE_JNI(jlong, NativePlanner, open, jlong table, jstring request) {
  return Guarded(env, [&] {
    return NewHandle(
        std::make_shared<SplitPlanner>(*FromHandle<Table>(table), ParseSourceRequest(FromJava(env, request))));
  });
}

// The splits, and last the next position, which is empty at the end.
CALVE_JNI(jobjectArray, NativePlanner, plan, jlong planner, jstring from) {
  return Guarded(env, [&] {
    SourcePosition position = ParseSourcePosition(FromJava(env, from));
    SplitTexts texts;
    const bool goes_on = FromHandle<SplitPlanner>(planner)->Plan(position, texts);
    texts.push_back(goes_on ? SerializeSourcePosition(position) : "");
    return StringsToJava(env, texts);
  });
}

}  // namespace calve::jni
