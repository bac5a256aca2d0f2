// The native methods of Procedures.java. Each returns the columns of its one row.
#include <initializer_list>

#include "base/error.h"
#include "flink/bridge.h"
#include "maintenance/compaction/compaction.h"
#include "maintenance/expiry/expiry.h"
#include "table/change/ref_changes.h"

namespace calve::jni {
namespace {

jlongArray NumbersToJava(JNIEnv* env, std::initializer_list<jlong> numbers) {
  jlongArray array = env->NewLongArray(static_cast<jsize>(numbers.size()));
  CheckJava(env);
  env->SetLongArrayRegion(array, 0, static_cast<jsize>(numbers.size()), numbers.begin());
  return array;
}

}  // namespace

CALVE_JNI(jlongArray, Procedures, rewrite, jlong handle, jstring where, jstring sort_order, jboolean all) {
  return Guarded(env, [&] {
    const auto table = FromHandle<Table>(handle);
    const CompactionOptions options{
        .sort_order = FromJava(env, sort_order), .where = FromJava(env, where), .rewrite_all = all == JNI_TRUE};
    RewriteCounts counts;
    RunCompaction(*table, PlanCompaction(*table, options), {}, counts);
    return NumbersToJava(env, {counts.removed_files, counts.added_files, counts.removed_bytes});
  });
}

// What is absent is negative.
CALVE_JNI(jlongArray, Procedures, expire, jlong handle, jlong older_than_ms, jint retain_last) {
  return Guarded(env, [&] {
    const auto table = FromHandle<Table>(handle);
    ExpiryOptions options;
    if (older_than_ms >= 0) options.older_than_ms = older_than_ms;
    if (retain_last >= 0) options.retain_last = retain_last;
    const ExpiryResult result = Expirer().Run(*table, options);
    if (!result.skipped.empty() && result.expired.empty()) {
      Fail(ErrorKind::kUsage, "cannot expire snapshots of {}: {}", table->Label(), result.skipped);
    }
    return NumbersToJava(env, {std::ssize(result.expired), result.deleted_files, result.waiting_files});
  });
}

CALVE_JNI(jlongArray, Procedures, rollBack, jlong handle, jlong snapshot_id) {
  return Guarded(env, [&] {
    SnapshotId previous = 0;
    Commit(*FromHandle<Table>(handle), [&](Attempt& attempt) {
      if (const Snapshot* head = attempt.metadata().Head()) previous = head->id;
      RollBack(snapshot_id)(attempt);
    });
    return NumbersToJava(env, {previous, snapshot_id});
  });
}

}  // namespace calve::jni
