// Expiry, orphan removal and the rewrite of manifests.
#include "driver/driver.h"
#include "maintenance/expiry/expiry.h"
#include "maintenance/expiry/manifest_rewrite.h"
#include "maintenance/orphans/orphans.h"

namespace calve::driver {
namespace {

std::optional<Milliseconds> DurationOf(const Request& request, const std::string& name) {
  return request.Optional<int64_t>(name).transform([](int64_t count) { return Milliseconds(count); });
}

// With "remember", one expirer serves all such requests, as it does beside a stream.
Json Expire(const Request& request) {
  static Expirer remembering;
  Expirer fresh;
  Table table = request.LoadTable();
  const ExpiryResult result = (request.Get("remember", false) ? remembering : fresh)
                                  .Run(table, {.older_than_ms = request.Optional<int64_t>("older_than_ms"),
                                               .retain_last = request.Optional<int64_t>("retain_last"),
                                               .snapshot_ids = request.Get<std::vector<SnapshotId>>("snapshots"),
                                               .file_grace = DurationOf(request, "grace_ms"),
                                               .batched = request.Get("batched", false),
                                               .dry_run = request.Get("dry_run", false)});
  Json stale = Json::array();
  for (const StaleConsumer& consumer : result.stale_consumers) stale.push_back(consumer.name);
  return {{"skipped", result.skipped},           {"expired", result.expired},
          {"removed_refs", result.removed_refs}, {"stale", stale},
          {"released", result.released.total()}, {"deleted", result.deleted_files},
          {"waiting", result.waiting_files}};
}

Json Orphans(const Request& request) {
  Table table = request.LoadTable();
  const OrphanResult result = RemoveOrphans(table, {.min_age = DurationOf(request, "age_ms"),
                                                    .force = request.Get("force", false),
                                                    .location = request.Get<std::string>("location"),
                                                    .dry_run = request.Get("dry_run", false)});
  Json files = Json::array();
  for (const FileInfo& file : result.orphans) files.push_back(file.location);
  return {{"skipped", result.skipped}, {"files", files}};
}

Json PackManifests(const Request& request) {
  Table table = request.LoadTable();
  const ManifestRewriteResult result =
      RewriteManifests(table, {.all = request.Get("all", false), .dry_run = request.Get("dry_run", false)});
  return {{"rewritten", result.rewritten}, {"added", result.added}};
}

const Handlers kExpiryHandlers = {
    {"expire", Expire}, {"remove_orphans", Orphans}, {"rewrite_manifests", PackManifests}};

}  // namespace
}  // namespace calve::driver
