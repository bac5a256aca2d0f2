// The native methods of NativeReader.java and NativePins.java.
#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "flink/bridge.h"
#include "flink/source/split_reader.h"
#include "table/changelog/consumer_tags.h"

namespace calve::jni {
namespace {

// A batch as ArrowRows.java reads it: the number of rows and each array's offset, the change types, and then three
// buffers for each array, parents before children. These are the members of Arrow's C data interface, with each buffer
// in a ByteBuffer, whose bounds Java checks.
class LentRows {
 public:
  explicit LentRows(SourceRows rows) : rows_(std::move(rows)), numbers_{rows_.rows->num_rows()} {
    for (const auto& column : rows_.rows->column_data()) Add(*column);
  }

  const std::string& position() const { return rows_.position; }

  // Good for as long as this lives.
  jobjectArray ToJava(JNIEnv* env) {
    jobjectArray buffers =
        env->NewObjectArray(static_cast<jsize>(buffers_.size() + 2), env->FindClass("java/nio/ByteBuffer"), nullptr);
    CheckJava(env);
    jsize at = 0;
    const auto lend = [&](const void* bytes, int64_t size) {
      if (bytes != nullptr && size > 0) {
        jobject buffer = env->NewDirectByteBuffer(const_cast<void*>(bytes), std::min<int64_t>(size, INT32_MAX));
        CheckJava(env);
        env->SetObjectArrayElement(buffers, at, buffer);
        env->DeleteLocalRef(buffer);
      }
      ++at;
    };
    lend(numbers_.data(), std::ssize(numbers_) * int64_t{sizeof(int64_t)});
    lend(rows_.types.data(), std::ssize(rows_.types));
    for (const arrow::Buffer* buffer : buffers_) {
      lend(buffer != nullptr ? buffer->data() : nullptr, buffer != nullptr ? buffer->size() : 0);
    }
    return buffers;
  }

 private:
  void Add(const arrow::ArrayData& array) {
    numbers_.push_back(array.offset);
    for (size_t at = 0; at < 3; ++at) buffers_.push_back(at < array.buffers.size() ? array.buffers[at].get() : nullptr);
    for (const auto& child : array.child_data) Add(*child);
  }

  SourceRows rows_;
  std::vector<int64_t> numbers_;
  std::vector<const arrow::Buffer*> buffers_;
};

struct OpenReader {
  OpenReader(Table table, SourceRequest request) : splits(std::move(table), std::move(request)) {}

  SplitReader splits;
  std::unique_ptr<RowsCursor> cursor;
  std::optional<LentRows> lent;
};

}  // namespace

CALVE_JNI(jlong, NativeReader, open, jlong table, jstring request) {
  return Guarded(env, [&] {
    return NewHandle(
        std::make_shared<OpenReader>(*FromHandle<Table>(table), ParseSourceRequest(FromJava(env, request))));
  });
}

CALVE_JNI(jboolean, NativeReader, begin, jlong handle, jstring split, jstring position) {
  return Guarded(env, [&] {
    const auto reader = FromHandle<OpenReader>(handle);
    reader->cursor.reset();
    reader->cursor = reader->splits.Open(FromJava(env, split), FromJava(env, position));
    return static_cast<jboolean>(reader->cursor->is_endless());
  });
}

CALVE_JNI(jobjectArray, NativeReader, next, jlong handle) {
  return Guarded(env, [&]() -> jobjectArray {
    const auto reader = FromHandle<OpenReader>(handle);
    reader->lent.reset();
    std::optional<SourceRows> rows = reader->cursor ? reader->cursor->Next() : std::nullopt;
    return rows ? reader->lent.emplace(*std::move(rows)).ToJava(env) : nullptr;
  });
}

CALVE_JNI(jstring, NativeReader, position, jlong handle) {
  return Guarded(env, [&] { return ToJava(env, FromHandle<OpenReader>(handle)->lent.value().position()); });
}

CALVE_JNI(jlong, NativePins, open, jlong table, jstring name) {
  return Guarded(env, [&] {
    RetryPolicy retry = TagRetryPolicy(/*is_endless=*/false, [] { return false; });
    retry.total_timeout = std::chrono::seconds(30);  // Flink kills a TaskManager whose task takes minutes to cancel.
    return NewHandle(std::make_shared<CursorPins>(*FromHandle<Table>(table), FromJava(env, name), retry));
  });
}

CALVE_JNI(void, NativePins, pin, jlong pins, jstring cursor) {
  Guarded(env, [&] { FromHandle<CursorPins>(pins)->Hold(ParseCursor(FromJava(env, cursor))); });
}

CALVE_JNI(void, NativePins, noteCommitted, jlong pins, jstring cursor) {
  Guarded(env, [&] { FromHandle<CursorPins>(pins)->NoteCommitted(ParseCursor(FromJava(env, cursor))); });
}

CALVE_JNI(void, NativePins, tidy, jlong pins) {
  Guarded(env, [&] { FromHandle<CursorPins>(pins)->Tidy(); });
}

}  // namespace calve::jni
