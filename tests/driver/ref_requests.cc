// Branches, tags and moves through history.
#include "driver/driver.h"
#include "table/change/ref_changes.h"

namespace calve::driver {
namespace {

SnapshotRef RefOf(const Request& request) {
  return {.snapshot_id = request.Get<SnapshotId>("snapshot"),
          .is_tag = request.Get("tag", false),
          .min_snapshots_to_keep = request.Optional<int32_t>("min_snapshots_to_keep"),
          .max_snapshot_age_ms = request.Optional<int64_t>("max_snapshot_age_ms"),
          .max_ref_age_ms = request.Optional<int64_t>("max_ref_age_ms")};
}

// `plan` gets the request and its "ref", which is main unless given.
Handler OnRef(const std::function<Change(const Request&, const std::string&)>& plan) {
  return Submitting([plan](const Request& request, const Table& /*table*/) {
    return plan(request, request.Get("ref", std::string(kMainBranch)));
  });
}

const Handlers kRefHandlers = {
    {"create_ref", OnRef([](auto& request, auto& ref) { return CreateRef(ref, RefOf(request)); })},
    {"move_ref", OnRef([](auto& request, auto& ref) { return MoveRef(ref, request["snapshot"]); })},
    {"set_retention", OnRef([](auto& request, auto& ref) { return SetRefRetention(ref, RefOf(request)); })},
    {"drop_ref", OnRef([](auto& /*request*/, auto& ref) { return DropRef(ref); })},
    {"roll_back", OnRef([](auto& request, auto& ref) { return RollBack(request["snapshot"], ref); })},
    {"roll_back_to_time", OnRef([](auto& request, auto& ref) { return RollBackToTime(request["time_ms"], ref); })},
    {"fast_forward", OnRef([](auto& request, auto& ref) { return FastForward(ref, request["to"]); })},
    {"cherry_pick", OnRef([](auto& request, auto& ref) { return CherryPick(request["snapshot"], ref); })},
    {"publish", OnRef([](auto& request, auto& ref) { return PublishStaged(request["wap_id"], ref); })}};

}  // namespace
}  // namespace calve::driver
