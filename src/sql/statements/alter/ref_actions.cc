// CREATE, REPLACE and DROP of a BRANCH or TAG.
#include <array>
#include <limits>
#include <optional>
#include <utility>

#include "base/error.h"
#include "sql/statements/alter/actions.h"
#include "table/change/file_changes.h"
#include "table/change/ref_changes.h"

namespace calve {
namespace {

struct RefRequest {
  std::string name;
  SnapshotRef ref;
  std::optional<SnapshotId> snapshot;  // By default, main's.
  bool creates = false;
  bool replaces = false;
  bool is_conditional = false;  // IF [NOT] EXISTS
};

const char* KindOfRef(bool is_tag) { return is_tag ? "tag" : "branch"; }

int64_t TakeAge(SqlTokens& tokens) {
  const int64_t count = tokens.TakeInteger("a number", 1, std::numeric_limits<int32_t>::max());
  constexpr auto kUnits =
      std::to_array<std::pair<const char*, int64_t>>({{"DAY", 86'400'000}, {"HOUR", 3'600'000}, {"MINUTE", 60'000}});
  for (const auto& [unit, millis] : kUnits) {
    if (tokens.TakeIf(unit) || tokens.TakeIf(Format("{}S", unit))) return count * millis;
  }
  tokens.FailAt(tokens.Peek(), "expected DAYS, HOURS or MINUTES");
}

void TakeRefClauses(SqlTokens& tokens, RefRequest& request) {
  if (tokens.TakeWords({"AS", "OF", "VERSION"})) {
    const SqlToken& id = tokens.Take();
    request.snapshot = ParseInteger(id.text);
    if (!request.snapshot) tokens.FailAt(id, "expected a snapshot id");
  }
  if (tokens.TakeIf("RETAIN")) request.ref.max_ref_age_ms = TakeAge(tokens);
  if (request.ref.is_tag || !tokens.TakeWords({"WITH", "SNAPSHOT", "RETENTION"})) return;
  if (tokens.Peek(1).Is("SNAPSHOTS")) {
    request.ref.min_snapshots_to_keep = tokens.TakeInteger("a number", 1, std::numeric_limits<int32_t>::max());
    tokens.Take();
    if (tokens.at_end()) return;
  }
  request.ref.max_snapshot_age_ms = TakeAge(tokens);
}

// Null if there is none. One of the other kind is an error.
const SnapshotRef* FindRefOfKind(const TableMetadata& table, const RefRequest& request) {
  const auto found = table.refs.find(request.name);
  if (found == table.refs.end()) return nullptr;
  if (found->second.is_tag != request.ref.is_tag) {
    Fail(ErrorKind::kUsage, "{} is a {}", Quote(request.name), KindOfRef(found->second.is_tag));
  }
  return &found->second;
}

void PutRef(Attempt& attempt, const RefRequest& request) {
  SnapshotRef ref = request.ref;
  const SnapshotRef* old = FindRefOfKind(attempt.metadata(), request);
  if (old != nullptr && request.is_conditional) return;
  const Snapshot* head = attempt.metadata().Head();
  if (!request.snapshot && head == nullptr) {
    if (ref.is_tag || old != nullptr || !request.creates) Fail(ErrorKind::kUsage, "the table has no snapshot yet");
    // As in Spark, a branch of an empty table starts at an empty snapshot.
    AppendFiles({}, {.branch = request.name})(attempt);
    SetRefRetention(request.name, ref)(attempt);
    return;
  }
  ref.snapshot_id = request.snapshot ? *request.snapshot : head->id;
  if (request.creates && (old == nullptr || !request.replaces)) {
    CreateRef(request.name, ref)(attempt);
    return;
  }
  if (old != nullptr) {
    if (!ref.max_ref_age_ms) ref.max_ref_age_ms = old->max_ref_age_ms;
    if (!ref.max_snapshot_age_ms) ref.max_snapshot_age_ms = old->max_snapshot_age_ms;
    if (!ref.min_snapshots_to_keep) ref.min_snapshots_to_keep = old->min_snapshots_to_keep;
  }
  MoveRef(request.name, ref.snapshot_id)(attempt);
  SetRefRetention(request.name, ref)(attempt);
}

}  // namespace

Change TakeRefAction(SqlTokens& tokens) {
  const size_t start = tokens.position();
  RefRequest request{.creates = tokens.TakeIf("CREATE")};
  request.replaces = request.creates ? tokens.TakeWords({"OR", "REPLACE"}) : tokens.TakeIf("REPLACE");
  const bool drops = tokens.position() == start && tokens.TakeIf("DROP");
  request.ref.is_tag = tokens.Peek().Is("TAG");
  // DROP tag alone drops a column.
  if (tokens.position() == start || (!request.ref.is_tag && !tokens.Peek().Is("BRANCH")) ||
      (drops && !tokens.Peek(1).is_name())) {
    tokens.Seek(start);
    return {};
  }
  tokens.Take();
  request.is_conditional =
      drops ? tokens.TakeWords({"IF", "EXISTS"}) : !request.replaces && tokens.TakeWords({"IF", "NOT", "EXISTS"});
  request.name = tokens.TakeName(Format("the {}'s name", KindOfRef(request.ref.is_tag)));
  if (drops) {
    return [request](Attempt& attempt) {
      if (FindRefOfKind(attempt.metadata(), request) != nullptr || !request.is_conditional)
        DropRef(request.name)(attempt);
    };
  }
  TakeRefClauses(tokens, request);
  return [request](Attempt& attempt) { PutRef(attempt, request); };
}

}  // namespace calve
