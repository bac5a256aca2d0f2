// The native methods of NativeWriter and NativeCommitter.
#include <arrow/c/abi.h>
#include <arrow/memory_pool.h>
#include <malloc.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "flink/bridge.h"
#include "flink/sink/sink_committer.h"
#include "flink/sink/sink_writer.h"

namespace calve::jni {
namespace {

// As TableColumn.parse() reads it.
void DescribeColumn(const std::string& name, const Type& type, std::vector<std::string>& words) {
  words.insert(words.end(), {name, std::string(ToString(type.id)), std::to_string(type.precision + type.length),
                             std::to_string(type.scale), std::to_string(type.fields.size())});
  for (const Field& field : type.fields) DescribeColumn(field.name, field.type, words);
}

}  // namespace

CALVE_JNI(jobjectArray, NativeWriter, identifiers, jlong table) {
  return Guarded(env,
                 [&] { return StringsToJava(env, FromHandle<Table>(table)->metadata().schema().IdentifierNames()); });
}

CALVE_JNI(jlong, NativeWriter, open, jlong table, jobjectArray columns, jobjectArray key, jlong memory_bytes) {
  return Guarded(env, [&] {
    const SinkWriter::Options options{
        .columns = StringsFromJava(env, columns), .key = StringsFromJava(env, key), .memory_bytes = memory_bytes};
    return NewHandle(std::make_shared<SinkWriter>(*FromHandle<Table>(table), options));
  });
}

CALVE_JNI(jobjectArray, NativeWriter, describe, jlong writer) {
  return Guarded(env, [&] {
    std::vector<std::string> words;
    DescribeColumn("", StructType(FromHandle<SinkWriter>(writer)->input().fields), words);
    return StringsToJava(env, words);
  });
}

CALVE_JNI(void, NativeWriter, write, jlong writer, jlong rows, jbyteArray deletes) {
  Guarded(env, [&] {
    const std::string flags = FromJava(env, deletes);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): Java has no pointers.
    FromHandle<SinkWriter>(writer)->Write(*reinterpret_cast<ArrowArray*>(rows),
                                          {reinterpret_cast<const uint8_t*>(flags.data()), flags.size()});
  });
}

CALVE_JNI(jbyteArray, NativeWriter, finish, jlong writer) {
  return Guarded(env, [&] {
    const std::optional<std::string> result = FromHandle<SinkWriter>(writer)->Finish();
    return result ? BytesToJava(env, *result) : nullptr;
  });
}

CALVE_JNI(void, NativeWriter, returnMemory) {
  Guarded(env, [] {
    arrow::default_memory_pool()->ReleaseUnused();
    malloc_trim(0);
  });
}

CALVE_JNI(jlong, NativeWriter, batchBytes) {
  return Guarded(env, [] { return static_cast<jlong>(arrow::default_memory_pool()->bytes_allocated()); });
}

CALVE_JNI(jlong, NativeCommitter, open, jlong table, jstring sink, jbyteArray restored, jobjectArray key,
          jboolean overwrites, jlong memory_bytes, jstring spill_folder) {
  return Guarded(env, [&] {
    SinkCommitter::Options options{.sink = FromJava(env, sink),
                                   .key = StringsFromJava(env, key),
                                   .overwrites = overwrites == JNI_TRUE,
                                   .memory_bytes = memory_bytes,
                                   .spill_folder = FromJava(env, spill_folder)};
    if (restored != nullptr) options.restored = FromJava(env, restored);
    return NewHandle(std::make_shared<SinkCommitter>(*FromHandle<Table>(table), std::move(options)));
  });
}

CALVE_JNI(void, NativeCommitter, add, jlong committer, jbyteArray result) {
  Guarded(env, [&] { FromHandle<SinkCommitter>(committer)->Add(FromJava(env, result)); });
}

CALVE_JNI(jbyteArray, NativeCommitter, snapshot, jlong committer, jlong checkpoint) {
  return Guarded(env, [&] { return BytesToJava(env, FromHandle<SinkCommitter>(committer)->Snapshot(checkpoint)); });
}

CALVE_JNI(void, NativeCommitter, complete, jlong committer, jlong checkpoint) {
  Guarded(env, [&] { FromHandle<SinkCommitter>(committer)->Complete(checkpoint); });
}

CALVE_JNI(void, NativeCommitter, endInput, jlong committer) {
  Guarded(env, [&] { FromHandle<SinkCommitter>(committer)->EndInput(); });
}

CALVE_JNI(jboolean, NativeCommitter, awaitCommits, jlong committer, jlong millis) {
  return Guarded(env, [&] {
    return static_cast<jboolean>(FromHandle<SinkCommitter>(committer)->AwaitCommits(Milliseconds(millis)));
  });
}

CALVE_JNI(void, NativeCommitter, finish, jlong committer) {
  Guarded(env, [&] { FromHandle<SinkCommitter>(committer)->Finish(); });
}

// `figure` is an ordinal of NativeCommitter.Figure.
CALVE_JNI(jlong, NativeCommitter, figure, jlong committer, jint figure) {
  return Guarded(env, [&] {
    const SinkCommitter::Status status = FromHandle<SinkCommitter>(committer)->status();
    const CommitTotals& totals = status.totals;
    const std::array figures = {status.pending, status.failed_commits, status.last_commit_ms, totals.last_checkpoint,
                                totals.records, totals.files,          totals.file_bytes};
    return static_cast<jlong>(figures.at(figure));
  });
}

}  // namespace calve::jni
